//! How the estimates made at submission compare with what the jobs then took.

use std::collections::BTreeMap;

use foretime_job::{Job, Seconds};
use foretime_protocol::{Estimate, Record, Withheld};
use serde::Serialize;

use crate::share;

/// The histograms reach this many doublings to either side of the truth.
pub const DOUBLINGS: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub struct Estimates {
    /// The median estimate, however doubtful, of every job that has one and has ended.
    pub foretime: Option<Score>,
    /// The time limit of those same jobs, where they have one.
    pub request: Option<Score>,
    pub calibration: Vec<Calibration>,
    pub soft_limits_set: u64,
    /// Of the jobs with a soft limit that have ended, the share that ran past it.
    pub soft_limits_outlived: Option<f64>,
    pub withheld: BTreeMap<Withheld, u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub jobs: u64,
    /// The mean of min(estimate, run) / max(estimate, run).
    pub accuracy: f64,
    /// The mean absolute error, in percent of the mean run time.
    pub error_pct: f64,
    pub within_factor_two: f64,
    /// Jobs by estimate / run, to the nearest doubling: from 1/64 or less to 64 or more.
    pub by_ratio: [u64; 2 * DOUBLINGS + 1],
}

#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    pub quantile: f64,
    /// The share of jobs that ended within that quantile, which ought to equal it.
    pub held: f64,
}

#[derive(Default)]
pub struct EstimateTally {
    foretime: ScoreTally,
    request: ScoreTally,
    p50: Bound,
    p90: Bound,
    soft: Bound,
    set: u64,
    withheld: BTreeMap<Withheld, u64>,
}

impl EstimateTally {
    pub fn add(&mut self, record: &Record) {
        let (Some(estimate), job) = (&record.estimate, &record.job) else {
            return;
        };
        match (estimate.soft_limit_s, estimate.withheld) {
            (Some(_), _) => self.set += 1,
            (None, Some(reason)) => *self.withheld.entry(reason).or_default() += 1,
            (None, None) => {}
        }
        if let Some(run) = job.run.filter(|_| job.state.has_ended()) {
            self.score(estimate, job, run);
        }
    }

    fn score(&mut self, estimate: &Estimate, job: &Job, run: Seconds) {
        let limit = job.submission.limit.seconds();
        // A job that is stopped at its limit takes a little longer to die, which is no miss.
        let needed = run.min(limit.unwrap_or(run));
        self.p50.add(estimate.p50_s, needed);
        self.p90.add(estimate.p90_s, needed);
        self.soft.add(estimate.soft_limit_s, needed);
        if let Some(median) = estimate.p50_s {
            self.foretime.add(median, run);
            if let Some(limit) = limit {
                self.request.add(limit, run);
            }
        }
    }

    pub fn finish(self) -> Estimates {
        let calibration = |(quantile, bound): (f64, Bound)| {
            Some(Calibration {
                quantile,
                held: bound.held()?,
            })
        };
        Estimates {
            foretime: self.foretime.finish(),
            request: self.request.finish(),
            calibration: [(0.5, self.p50), (0.9, self.p90)]
                .into_iter()
                .filter_map(calibration)
                .collect(),
            soft_limits_set: self.set,
            soft_limits_outlived: self.soft.held().map(|held| 1.0 - held),
            withheld: self.withheld,
        }
    }
}

#[derive(Default)]
struct Bound {
    jobs: f64,
    held: f64,
}

impl Bound {
    fn add(&mut self, bound: Option<Seconds>, run: Seconds) {
        if let Some(bound) = bound {
            self.jobs += 1.0;
            self.held += f64::from(run <= bound);
        }
    }

    fn held(&self) -> Option<f64> {
        share(self.held, self.jobs)
    }
}

#[derive(Default)]
struct ScoreTally {
    accuracy: f64,
    error_s: f64,
    run_s: f64,
    near: f64,
    by_ratio: [u64; 2 * DOUBLINGS + 1],
}

impl ScoreTally {
    fn add(&mut self, estimate: Seconds, run: Seconds) {
        let [estimate, run] = [estimate, run].map(|time| time.as_f64().max(1.0));
        let accuracy = estimate.min(run) / estimate.max(run);
        self.accuracy += accuracy;
        self.error_s += (estimate - run).abs();
        self.run_s += run;
        self.near += f64::from(accuracy >= 0.5);
        let place = (estimate / run).log2().round() + DOUBLINGS as f64;
        self.by_ratio[(place as usize).min(2 * DOUBLINGS)] += 1;
    }

    fn finish(self) -> Option<Score> {
        let jobs = self.by_ratio.iter().sum();
        Some(Score {
            jobs,
            accuracy: share(self.accuracy, jobs as f64)?,
            error_pct: 100.0 * self.error_s / self.run_s,
            within_factor_two: self.near / jobs as f64,
            by_ratio: self.by_ratio,
        })
    }
}
