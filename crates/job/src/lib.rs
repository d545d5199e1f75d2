//! The vocabulary that every part of foretime shares: what was submitted, what came of it, and
//! the units that both are told in. Sentinels of Slurm, PBS and SWF never get this far.

mod class;
mod fingerprint;
mod printable;
mod record;
pub mod script;
mod stem;
mod submission;
mod time;
mod units;

pub use class::Class;
pub use fingerprint::Fingerprint;
pub use printable::Printable;
pub use record::{Job, JobKey, State, Usage};
pub use stem::fold_digits;
pub use submission::Submission;
pub use time::{Limit, ParseTimeError, Seconds, UnixTime};
pub use units::{Bytes, Cpus, ParseBytesError};

/// A short text such as a login or a partition. It is cheap to clone, and up to 23 bytes it needs
/// no allocation, which counts over millions of jobs.
pub type Name = smol_str::SmolStr;
