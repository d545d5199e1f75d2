//! The only caller of Slurm's commands.

mod command;

pub use command::{Error, Slurm};
