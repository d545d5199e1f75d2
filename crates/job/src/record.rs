//! One run of a job, as a scheduler accounts for it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Bytes, Cpus, Name, Seconds, Submission, UnixTime};

/// A job, an array's task or one run of a requeued job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// Empty where the source does not say.
    pub cluster: Name,
    /// The id as the source prints it: `12`, `12_3`, `12+1` or `12[3].server`.
    pub id: Name,
    /// Slurm's own number for this record; the same as `id` where there is no such thing.
    pub raw_id: Name,
    /// The id of the array that this is a task of.
    pub array: Option<Name>,
    pub submission: Submission,
    pub state: State,
    pub start: Option<UnixTime>,
    pub end: Option<UnixTime>,
    /// The time spent running, so far if the job has not ended. Suspension does not count, so this
    /// can be less than `end - start`. `None` for a job that never ran.
    pub run: Option<Seconds>,
    pub exit_code: Option<i32>,
    pub allocated_cpus: Option<Cpus>,
    /// The nodes that it ran on, as a Slurm host list: `n[1-4],gpu7`.
    pub node_list: Option<Name>,
    pub usage: Usage,
    /// The text that may carry foretime's tag: a comment in Slurm, a resource in PBS.
    pub comment: Option<Name>,
}

/// What the scheduler's own accounting says that a job used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// User and system time, summed over all processors.
    pub cpu_s: Option<f64>,
    pub peak_memory: Option<Bytes>,
    /// Slurm's `gres/gpuutil`, in percent of one GPU.
    pub gpu_percent: Option<f32>,
}

/// Ids wrap around and requeued jobs keep theirs, so only these three together name one run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobKey {
    pub cluster: Name,
    pub raw_id: Name,
    pub submit: UnixTime,
}

impl Job {
    pub fn key(&self) -> JobKey {
        JobKey {
            cluster: self.cluster.clone(),
            raw_id: self.raw_id.clone(),
            submit: self.submission.at,
        }
    }

    /// The time from submission to start.
    pub fn wait(&self) -> Option<Seconds> {
        Some(self.start?.since(self.submission.at))
    }

    /// The processors that the job held or, if it has not started, asks for.
    pub fn cpus(&self) -> Option<Cpus> {
        self.allocated_cpus.or(self.submission.cpus)
    }

    pub fn core_hours(&self) -> Option<f64> {
        Some(f64::from(self.cpus()?.0) * self.run?.as_f64() / 3600.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Completed,
    Failed,
    Timeout,
    Cancelled,
    OutOfMemory,
    NodeFailure,
    Preempted,
    Requeued,
    Running,
    Pending,
    /// Over, in a way that the source does not tell.
    #[default]
    Unknown,
}

impl State {
    pub const ALL: [Self; 11] = [
        Self::Completed,
        Self::Failed,
        Self::Timeout,
        Self::Cancelled,
        Self::OutOfMemory,
        Self::NodeFailure,
        Self::Preempted,
        Self::Requeued,
        Self::Running,
        Self::Pending,
        Self::Unknown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::OutOfMemory => "out-of-memory",
            Self::NodeFailure => "node-failure",
            Self::Preempted => "preempted",
            Self::Requeued => "requeued",
            Self::Running => "running",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Pending)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|state| state.as_str().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::as_str).join(", ");
                format!("{text:?} is not a state; the states are {known}")
            })
    }
}
