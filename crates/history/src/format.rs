//! Tells the form of a history from its first lines.

use std::fmt;

use serde::Serialize;

use crate::slurm::{jobcomp, json, table};
use crate::text::Text;
use crate::{Options, pbs, swf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// The Standard Workload Format of the Parallel Workloads Archive.
    Swf,
    /// An accounting log of PBS Pro, OpenPBS or Torque.
    Pbs,
    /// sacct's table, delimited or in a fixed width.
    Sacct,
    SacctJson,
    /// The text that Slurm's `jobcomp/filetxt` writes.
    Jobcomp,
}

impl Format {
    /// The first line that is recognised decides, so a title or a torn line above it does no harm.
    pub(crate) fn detect(text: &Text, options: &Options) -> Option<Self> {
        if json::start(text.head()).is_some() {
            return Some(Self::SacctJson);
        }
        let recognised = text.first_lines().find_map(|line| {
            if swf::recognises(line) {
                Some(Self::Swf)
            } else if pbs::recognises(line) {
                Some(Self::Pbs)
            } else if jobcomp::recognises(line) {
                Some(Self::Jobcomp)
            } else {
                // SWF's comments can list its fields.
                (!line.starts_with("; ") && table::is_header(line)).then_some(Self::Sacct)
            }
        });
        let is_bare_table =
            || options.columns.is_some() || text.first_lines().take(3).any(table::is_row);
        recognised.or_else(|| is_bare_table().then_some(Self::Sacct))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Swf => "SWF",
            Self::Pbs => "PBS accounting log",
            Self::Sacct => "sacct",
            Self::SacctJson => "sacct --json",
            Self::Jobcomp => "Slurm jobcomp",
        })
    }
}
