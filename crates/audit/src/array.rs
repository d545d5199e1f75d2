//! An array's tasks, taken together.

use foretime_job::{Class, Name, Seconds, State};
use foretime_protocol::Record;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Serialize)]
pub struct Array {
    /// The runs that have a record of their own.
    pub runs: usize,
    /// Ranges of tasks that Slurm still keeps as one record, such as `12_[5-900]`.
    pub unsplit: Vec<Name>,
    #[serde(serialize_with = "as_map")]
    pub states: Vec<(State, usize)>,
    #[serde(serialize_with = "as_map")]
    pub predicted_classes: Vec<(Class, usize)>,
    #[serde(serialize_with = "as_map")]
    pub classes: Vec<(Class, usize)>,
    /// Runs that started and were not measured.
    pub not_measured: usize,
    pub limit_s: Option<Spread>,
    pub estimate_s: Option<Spread>,
    /// Of the runs that have ended.
    pub run_s: Option<Spread>,
    pub core_hours: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub min: Seconds,
    pub median: Seconds,
    pub max: Seconds,
}

impl Array {
    pub fn of(records: &[&Record]) -> Self {
        let (unsplit, runs): (Vec<&Record>, Vec<_>) = records
            .iter()
            .partition(|record| record.job.id.contains("_["));
        let jobs = || runs.iter().map(|record| &record.job);
        let estimates = || records.iter().filter_map(|record| record.estimate.as_ref());
        let unmeasured = runs.iter().filter(|record| record.measured.is_none());
        Self {
            runs: runs.len(),
            unsplit: unsplit.iter().map(|record| record.job.id.clone()).collect(),
            states: tally(State::ALL, jobs().map(|job| job.state)),
            predicted_classes: tally(
                Class::ALL,
                runs.iter()
                    .filter_map(|record| record.estimate.as_ref()?.class),
            ),
            classes: tally(Class::ALL, runs.iter().filter_map(|record| record.class())),
            not_measured: unmeasured.filter(|record| record.job.run.is_some()).count(),
            limit_s: Spread::of(
                records
                    .iter()
                    .filter_map(|record| record.job.submission.limit.seconds()),
            ),
            estimate_s: Spread::of(estimates().filter_map(|estimate| estimate.estimate_s)),
            run_s: Spread::of(
                jobs()
                    .filter(|job| job.state.has_ended())
                    .filter_map(|job| job.run),
            ),
            core_hours: jobs()
                .filter_map(|job| job.core_hours())
                .reduce(|a, b| a + b),
        }
    }
}

impl Spread {
    fn of(times: impl Iterator<Item = Seconds>) -> Option<Self> {
        let mut times: Vec<_> = times.collect();
        times.sort_unstable();
        Some(Self {
            min: *times.first()?,
            median: times[times.len() / 2],
            max: *times.last()?,
        })
    }
}

/// The kinds that occur, each with how often.
fn tally<T: PartialEq, const N: usize>(
    kinds: [T; N],
    values: impl Iterator<Item = T>,
) -> Vec<(T, usize)> {
    let values: Vec<_> = values.collect();
    let count = |kind: T| {
        let count = values.iter().filter(|value| **value == kind).count();
        (count > 0).then_some((kind, count))
    };
    kinds.into_iter().filter_map(count).collect()
}

fn as_map<T: Serialize, S: Serializer>(counts: &[(T, usize)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(counts.iter().map(|(kind, count)| (kind, count)))
}
