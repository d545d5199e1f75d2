//! What a job spends its time on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The kind of phase that holds more than half of a job's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    CpuBound,
    IoBound,
    Communication,
    Idle,
    /// No kind holds more than half.
    Mixed,
    /// Measured, but too little was seen to tell.
    Unknown,
}

impl Class {
    pub const ALL: [Self; 6] = [
        Self::CpuBound,
        Self::IoBound,
        Self::Communication,
        Self::Idle,
        Self::Mixed,
        Self::Unknown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::CpuBound => "cpu-bound",
            Self::IoBound => "io-bound",
            Self::Communication => "communication",
            Self::Idle => "idle",
            Self::Mixed => "mixed",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Class {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|class| class.as_str().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::as_str).join(", ");
                format!("{text:?} is not a class; the classes are {known}")
            })
    }
}
