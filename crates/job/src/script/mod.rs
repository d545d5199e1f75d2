//! What a batch script and its submission's options say about a job.

mod fingerprints;
mod pbs_resources;

pub use fingerprints::{arguments_fingerprint, folder_fingerprint, script_fingerprint};
pub use pbs_resources::PbsResources;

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
}
