#!/bin/sh
# Writes to the disk.
end=$(($(date +%s) + 8))
while [ "$(date +%s)" -lt "$end" ]; do
    dd if=/dev/zero of="data.$SLURM_JOB_ID" bs=1M count=128 conv=fsync status=none
done
rm "data.$SLURM_JOB_ID"
