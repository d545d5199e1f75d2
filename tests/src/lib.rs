//! Whole-system tests on real Slurm.
