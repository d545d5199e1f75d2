#!/bin/sh
#SBATCH --time=10
# Compresses a made-up grey image as JPEG does: each block of 8 by 8 pixels is cosine-transformed
# and quantised. The tasks take the blocks in turn, and count the coefficients that are left.
# The argument is the work, in about as many processor seconds.
srun awk -v work="$1" 'BEGIN {
    blocks = int(work * 7000) + 1
    tasks = ENVIRON["SLURM_NTASKS"] + 0
    for (u = 0; u < 8; u++)
        for (x = 0; x < 8; x++)
            wave[8 * u + x] = cos((2 * x + 1) * u * atan2(0, -1) / 16) * (u ? 0.5 : sqrt(0.125))
    for (block = ENVIRON["SLURM_PROCID"] + 0; block < blocks; block += tasks) {
        for (p = 0; p < 64; p++) pixel[p] = int(127 * sin(block + p % 8 / 3) * cos(int(p / 8) / 4))
        transform(pixel, half)
        transform(half, spectrum)
        for (p = 0; p < 64; p++) kept += int(spectrum[p] / (8 + 4 * (p % 8 + int(p / 8)))) != 0
    }
    print kept + 0, 64 * blocks
}
# Transforms each row and writes it as a column, so that twice does both directions.
function transform(from, to,    row, u, x, sum) {
    for (row = 0; row < 8; row++)
        for (u = 0; u < 8; u++) {
            sum = 0
            for (x = 0; x < 8; x++) sum += from[8 * row + x] * wave[8 * u + x]
            to[8 * u + row] = sum
        }
}' | awk '{ kept += $1; pixels = $2 }
    END { print pixels, "pixels need", kept, "coefficients"; exit NR != ENVIRON["SLURM_NTASKS"] }'
