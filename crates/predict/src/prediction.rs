//! The predictor's answer: a distribution, what it rests on, and whether to act on it.

use std::fmt;
use std::marker::PhantomData;

use foretime_job::{Bytes, Class, Name, Seconds, State};
use serde::{Deserialize, Serialize};

/// Something that can be predicted.
pub trait Amount: Copy {
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

impl Amount for Seconds {
    fn from_f64(value: f64) -> Self {
        Self(value.round() as u32)
    }

    fn to_f64(self) -> f64 {
        self.as_f64()
    }
}

impl Amount for Bytes {
    fn from_f64(value: f64) -> Self {
        Self(value.round() as u64)
    }

    fn to_f64(self) -> f64 {
        self.0 as f64
    }
}

/// Whose jobs an answer rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    User,
    Account,
    Site,
    /// Nobody's: the answer is a guess from the request.
    None,
}

impl Basis {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Account => "account",
            Self::Site => "site",
            Self::None => "none",
        }
    }
}

/// Why a prediction is not to be acted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    NoHistory,
    FewLikeJobs,
    Disagreement,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoHistory => "the user has no finished job to learn from",
            Self::FewLikeJobs => "fewer than five like jobs have finished",
            Self::Disagreement => "like jobs disagree too much",
        })
    }
}

/// A past or running job behind an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neighbour {
    pub id: Name,
    pub user: Name,
    pub name: Option<Name>,
    /// Its share of the answer, from 0 to 1.
    pub weight: f32,
    /// The time so far, if it is running.
    pub run: Seconds,
    pub state: State,
}

/// What a job is expected to take: by default, its run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction<A = Seconds> {
    pub(crate) steps: Vec<(f32, f32)>,
    pub(crate) amount: PhantomData<A>,
    pub basis: Basis,
    /// The chance, from 0 to 1, that the outcome is within a factor of two of the median.
    pub confidence: f32,
    /// `None` if the prediction is reliable enough to act on.
    pub doubt: Option<Doubt>,
    /// The vote of the neighbours whose class was measured.
    pub class: Option<Class>,
}

impl<A: Amount> Prediction<A> {
    /// The amount that a share `q` of such jobs stays within. A run time is at least a second, and
    /// never above the job's limit.
    pub fn quantile(&self, q: f64) -> A {
        let step = self.steps.iter().find(|step| f64::from(step.1) >= q);
        A::from_f64(step.or(self.steps.last()).map_or(1.0, |s| s.0.into()))
    }

    /// The chance that the job needs more than `amount`. At the job's limit, this is the chance
    /// that it times out.
    pub fn chance_over(&self, amount: A) -> f64 {
        let within = self
            .steps
            .iter()
            .rfind(|s| f64::from(s.0) < amount.to_f64());
        1.0 - within.map_or(0.0, |step| f64::from(step.1))
    }

    pub fn is_reliable(&self) -> bool {
        self.doubt.is_none()
    }
}
