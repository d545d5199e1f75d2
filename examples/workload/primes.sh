#!/bin/sh
#SBATCH --time=10
# Counts primes by trial division. The tasks take blocks of a hundred numbers in turn.
# The argument is the work, in about as many processor seconds.
srun awk -v work="$1" 'BEGIN {
    blocks = int(2500 * work ^ 0.7) + 1
    tasks = ENVIRON["SLURM_NTASKS"] + 0
    for (block = ENVIRON["SLURM_PROCID"] + 0; block < blocks; block += tasks)
        for (n = 100 * block; n < 100 * (block + 1); n++) {
            for (d = 2; d * d <= n && n % d; d++);
            count += n > 1 && d * d > n
        }
    print count + 0, 100 * blocks
}' | awk '{ count += $1; end = $2 }
    END { print count, "primes below", end; exit NR != ENVIRON["SLURM_NTASKS"] }'
