#!/bin/sh
#SBATCH --time=10
# The product of two square matrices. Each task computes every so many rows, and their sum.
# The argument is the work, in about as many processor seconds.
srun awk -v work="$1" 'BEGIN {
    n = int((work * 4e6) ^ (1 / 3)) + 1
    tasks = ENVIRON["SLURM_NTASKS"] + 0
    for (k = 0; k < n * n; k++) b[k] = k % 5
    for (i = ENVIRON["SLURM_PROCID"] + 0; i < n; i += tasks) {
        for (k = 0; k < n; k++) row[k] = (i + k) % 7
        for (j = 0; j < n; j++) {
            cell = 0
            for (k = 0; k < n; k++) cell += row[k] * b[k * n + j]
            sum += cell
        }
    }
    printf "%.0f %d\n", sum, n
}' | awk '{ sum += $1; n = $2 }
    END { printf "product of order %d sums to %.0f\n", n, sum; exit NR != ENVIRON["SLURM_NTASKS"] }'
