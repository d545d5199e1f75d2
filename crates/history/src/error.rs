//! Why a whole history is refused. A single bad row is only skipped, and counted in the summary.

use std::io;

use foretime_job::Printable;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", Printable(.origin))]
pub struct Error {
    /// The file's name, or whatever else names the source.
    pub origin: String,
    pub problem: Problem,
}

impl Error {
    pub(crate) fn new(origin: &str, problem: Problem) -> Self {
        let origin = origin.to_owned();
        Self { origin, problem }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "not a history that foretime knows: it reads SWF, sacct's output, Slurm's jobcomp text, \
         and PBS and Torque accounting logs"
    )]
    UnknownFormat,
    #[error("line {line} is longer than {} MiB, which no scheduler writes", crate::text::LONGEST_RECORD >> 20)]
    TooLong { line: u64 },
}
