//! Weeks as the unit of evidence. Jobs that wait together are not independent, so an interval
//! drawn from single jobs would be far too narrow.

use std::collections::BTreeSet;

use foretime_job::{Job, UnixTime};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const WEEK_S: i64 = 7 * 86_400;
const RESAMPLES: usize = 2000;
/// Fewer weeks than this have too few resamples that differ.
pub(super) const FEWEST_JUDGED: usize = 4;

/// The weeks in which any job was submitted, counted from the first submission.
pub(super) struct Weeks {
    starts: Vec<UnixTime>,
}

impl Weeks {
    /// There must be a job.
    pub fn of<'a>(jobs: impl Iterator<Item = &'a Job> + Clone) -> Self {
        let times = jobs.map(|job| job.submission.at.0);
        let first = times.clone().min().unwrap_or_default();
        let starts: BTreeSet<_> = times
            .map(|at| UnixTime(at - at.saturating_sub(first) % WEEK_S))
            .collect();
        let starts = starts.into_iter().collect();
        Self { starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    pub fn judged(&self) -> usize {
        self.count().div_ceil(2)
    }

    /// Where the choosing weeks end and the judged ones begin.
    pub fn middle(&self) -> UnixTime {
        self.starts[self.count() / 2]
    }

    /// Which of the judged weeks an instant is in.
    pub fn judged_index(&self, at: UnixTime) -> Option<usize> {
        let judged = &self.starts[self.count() / 2..];
        judged.partition_point(|&start| start <= at).checked_sub(1)
    }
}

/// A 95% interval for the relative change in total wait, from each week's total before and after.
pub(super) fn interval(weeks: &[(f64, f64)]) -> Option<[f64; 2]> {
    if weeks.len() < FEWEST_JUDGED {
        return None;
    }
    let mut random = Pcg64::seed_from_u64(0);
    let mut resample = || {
        let drawn = weeks
            .iter()
            .map(|_| weeks[random.random_range(0..weeks.len())]);
        let (before, after) = drawn.fold((0.0, 0.0), |sum, week| (sum.0 + week.0, sum.1 + week.1));
        change(before, after)
    };
    let mut changes: Vec<_> = (0..RESAMPLES).map(|_| resample()).collect();
    changes.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    Some([changes[tail], changes[RESAMPLES - 1 - tail]])
}

/// The relative change in a wait, which stays finite where there was none before.
pub(super) fn change(before_s: f64, after_s: f64) -> f64 {
    (after_s - before_s) / before_s.max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_in_every_week_has_an_interval_below_zero() {
        let weeks = [(100.0, 70.0), (200.0, 180.0), (50.0, 40.0), (90.0, 70.0)];
        let [low, high] = interval(&weeks).unwrap();
        assert!(-0.3 <= low && low < high && high <= -0.1, "{low} {high}");
    }

    #[test]
    fn a_gain_that_one_week_makes_has_an_interval_around_zero() {
        let mut weeks = [(100.0, 105.0); 10];
        weeks[3] = (1000.0, 100.0);
        let [low, high] = interval(&weeks).unwrap();
        assert!(low < 0.0 && 0.0 < high, "{low} {high}");
    }
}
