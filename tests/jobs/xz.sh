#!/bin/sh
# Computes, on data that comes from a file and goes to one.
head -c 20M /dev/urandom | base64 >"text.$SLURM_JOB_ID"
timeout 8 xz -9 --threads=1 "text.$SLURM_JOB_ID"
rm -f "text.$SLURM_JOB_ID"*
