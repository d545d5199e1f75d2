#!/bin/sh
#SBATCH --time=10
# A square matrix times a vector. Each task computes every so many elements, and their squares.
# The argument is the work, in about as many processor seconds.
srun awk -v work="$1" 'BEGIN {
    n = int(sqrt(work * 1e7)) + 1
    tasks = ENVIRON["SLURM_NTASKS"] + 0
    for (j = 0; j < n; j++) vector[j] = j % 5
    for (i = ENVIRON["SLURM_PROCID"] + 0; i < n; i += tasks) {
        element = 0
        for (j = 0; j < n; j++) element += (i + j) % 7 * vector[j]
        squares += element * element
    }
    printf "%.0f %d\n", squares, n
}' | awk '{ squares += $1; n = $2 }
    END { printf "vector of %d has length %.3f\n", n, sqrt(squares); exit NR != ENVIRON["SLURM_NTASKS"] }'
