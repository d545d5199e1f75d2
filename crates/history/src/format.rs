//! Tells the form of a history from its first lines.

use std::fmt;

use serde::Serialize;

use crate::{pbs, swf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// The Standard Workload Format of the Parallel Workloads Archive.
    Swf,
    /// An accounting log of PBS Pro, OpenPBS or Torque.
    Pbs,
}

impl Format {
    /// The first line that is recognised decides, so a title or a torn line above it does no harm.
    pub(crate) fn detect(head: &str) -> Option<Self> {
        head.split(['\n', '\r']).find_map(|line| {
            if swf::recognises(line) {
                Some(Self::Swf)
            } else if pbs::recognises(line) {
                Some(Self::Pbs)
            } else {
                None
            }
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Swf => "SWF",
            Self::Pbs => "PBS accounting log",
        })
    }
}
