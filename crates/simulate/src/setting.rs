//! The server's way from a prediction to an estimate, as far as a history lets it be followed.

use foretime_job::{Job, Seconds};
use foretime_predict::Prediction;
use serde::Serialize;

use crate::replay::limit;

/// The keys of the server's `[estimates]` section that decide what the scheduler is told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Setting {
    pub quantile: f64,
    pub min_confidence: f64,
    /// A job with a longer limit gets no estimate.
    #[serde(rename = "max_limit_s")]
    pub max_limit: Option<Seconds>,
}

impl Setting {
    /// The server's defaults.
    pub const DEFAULT: Self = Self {
        quantile: 0.6,
        min_confidence: 0.3,
        max_limit: None,
    };

    pub(crate) fn covers(self, limit: Seconds) -> bool {
        self.max_limit.is_none_or(|most| limit <= most)
    }

    pub(crate) fn estimate(self, limit: Seconds, prediction: &Prediction) -> Option<Seconds> {
        let estimate = Seconds::from_minutes(prediction.quantile(self.quantile).minutes());
        let trusted = prediction.doubt_at(self.min_confidence).is_none();
        (trusted && estimate < limit).then_some(estimate)
    }
}

/// Why the server would leave a job alone, whatever the prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    Array,
    Heterogeneous,
    NoLimit,
}

impl Guard {
    pub fn of(job: &Job) -> Option<Self> {
        if job.array.is_some() {
            Some(Self::Array)
        } else if job.id.contains('+') {
            Some(Self::Heterogeneous)
        } else {
            limit(job).is_none().then_some(Self::NoLimit)
        }
    }
}
