//! The ways to estimate, behind one interface, and the things that they can estimate.

use foretime_job::{Job, Seconds, Submission};

use super::paper::Paper;
use super::rules::{Cesnet, LastTwo, Request};
use crate::{Amount, Prediction, Predictor, Quantiles, Query};

/// Amounts of it are seconds or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    RunTime,
    Memory,
    CpuTime,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::RunTime, Self::Memory, Self::CpuTime];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::RunTime => "run-time",
            Self::Memory => "memory",
            Self::CpuTime => "cpu-time",
        }
    }

    /// What a finished job took. Zero counts as not recorded.
    pub fn outcome(self, job: &Job) -> Option<f64> {
        let amount = match self {
            Self::RunTime => job.run.map(Seconds::as_f64),
            Self::Memory => job.usage.peak_memory.map(Amount::to_f64),
            Self::CpuTime => job.usage.cpu_s,
        };
        amount.filter(|&amount| amount > 0.0 && job.state.has_ended())
    }

    pub fn request(self, submission: &Submission) -> Option<f64> {
        let limit = submission.limit.seconds().map(Seconds::as_f64);
        let amount = match self {
            Self::RunTime => limit,
            Self::Memory => submission.memory.map(Amount::to_f64),
            Self::CpuTime => Some(limit? * f64::from(submission.cpus?.0)),
        };
        amount.filter(|&amount| amount > 0.0)
    }
}

/// Something that learns from jobs as they come. A [`Query`] holds no outcome to peek at.
pub trait Estimator {
    /// A method that gives one figure gives it for both quantiles.
    fn estimate(&self, query: &Query) -> Option<Quantiles<f64>>;
    fn started(&mut self, _job: &Job) {}
    fn finished(&mut self, _job: &Job) {}
}

pub(super) fn point(amount: f64) -> Quantiles<f64> {
    Quantiles {
        p50: amount,
        p90: amount,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Request,
    Cesnet,
    LastTwo,
    Paper,
    Foretime,
}

impl Method {
    pub const ALL: [Self; 5] = [
        Self::Request,
        Self::Cesnet,
        Self::LastTwo,
        Self::Paper,
        Self::Foretime,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Cesnet => "cesnet",
            Self::LastTwo => "last-two",
            Self::Paper => "paper",
            Self::Foretime => "foretime",
        }
    }

    /// `None` where the method says nothing of the target.
    pub fn estimator(self, target: Target) -> Option<Box<dyn Estimator>> {
        Some(match self {
            Self::Request => Box::new(Request(target)),
            Self::Cesnet if target == Target::RunTime => Box::new(Cesnet::default()),
            Self::Cesnet => return None,
            Self::LastTwo => Box::new(LastTwo::new(target)),
            Self::Paper => Box::new(Paper::new(target, Paper::WINDOW)),
            Self::Foretime => Box::new(Foretime(Predictor::default(), target)),
        })
    }
}

/// The server's own predictor.
pub struct Foretime(pub Predictor, pub Target);

impl Estimator for Foretime {
    fn estimate(&self, query: &Query) -> Option<Quantiles<f64>> {
        fn amounts(prediction: Prediction<impl Amount>) -> Quantiles<f64> {
            let Quantiles { p50, p90 } = prediction.quantiles();
            Quantiles {
                p50: p50.to_f64(),
                p90: p90.to_f64(),
            }
        }
        match self.1 {
            Target::RunTime => Some(amounts(self.0.run_time(query))),
            Target::Memory => self.0.peak_memory(query).map(amounts),
            Target::CpuTime => self.0.cpu_time(query).map(amounts),
        }
    }

    fn started(&mut self, job: &Job) {
        self.0.started(job);
    }

    fn finished(&mut self, job: &Job) {
        self.0.finished(job);
    }
}
