//! The only caller of Slurm's commands.
