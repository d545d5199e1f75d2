//! What a batch script and its submission's options say about a job.

mod batch;
mod directives;
mod fingerprints;
mod getopt;
mod pbs_resources;
mod qsub;
mod sbatch;
mod submit_line;
#[cfg(test)]
mod tests;

pub use batch::{Batch, Described};
pub use fingerprints::{arguments_fingerprint, folder_fingerprint, script_fingerprint};
pub use pbs_resources::PbsResources;
pub use sbatch::gres_gpus;
pub use submit_line::fingerprint_submit_line;

/// Why the scheduler would refuse a script or its options too.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ScriptError {
    #[error("line {line}: a quote is not closed")]
    OpenQuote { line: usize },
    #[error("{place}: --{option} needs a value")]
    NoValue { place: String, option: &'static str },
    #[error("{place}: {bad}")]
    BadValue { place: String, bad: BadValue },
}

/// An option or resource whose value cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{option} {value:?} is not {expected}")]
pub struct BadValue {
    option: String,
    value: String,
    expected: &'static str,
}

impl BadValue {
    fn new(option: &str, value: &str, expected: &'static str) -> Self {
        let (option, value) = (option.to_owned(), value.to_owned());
        Self {
            option,
            value,
            expected,
        }
    }

    fn at(self, place: &str) -> ScriptError {
        ScriptError::BadValue {
            place: place.to_owned(),
            bad: self,
        }
    }
}
