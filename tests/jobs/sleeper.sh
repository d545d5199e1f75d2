#!/bin/sh
# Waits, and logs a line a second.
for second in 1 2 3 4 5 6 7 8; do
    echo "waiting for $second s"
    sleep 1
done
