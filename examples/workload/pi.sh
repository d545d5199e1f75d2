#!/bin/sh
#SBATCH --time=10
# Pi, as the integral of 4 / (1 + x^2) from 0 to 1. Each task sums every so many strips.
# The argument is the work, in about as many processor seconds.
srun awk -v work="$1" 'BEGIN {
    strips = int(work * 1e7) + 1
    tasks = ENVIRON["SLURM_NTASKS"] + 0
    for (i = ENVIRON["SLURM_PROCID"] + 0; i < strips; i += tasks) {
        x = (i + 0.5) / strips
        sum += 4 / (1 + x * x)
    }
    printf "%.17g\n", sum / strips
}' | awk '{ pi += $1 } END { printf "pi %.8f\n", pi; exit NR != ENVIRON["SLURM_NTASKS"] }'
