//! Weeks as the unit of evidence. Jobs that wait together are not independent, so an interval
//! drawn from single jobs would be far too narrow.

use std::collections::BTreeMap;

use foretime_job::{Job, UnixTime};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const WEEK_S: i64 = 7 * 86_400;
const RESAMPLES: usize = 2000;
/// Fewer weeks than this have too few resamples that differ.
pub(super) const FEWEST_JUDGED: usize = 4;
/// A week is thin if the mean week has over this many times its jobs.
const THIN: usize = 20;

/// The weeks of a history, but for thin ones, whose jobs go with the week before. A log that is cut
/// by when jobs ended begins with a few that were submitted long before the rest.
pub(super) struct Weeks {
    starts: Vec<UnixTime>,
}

impl Weeks {
    /// There must be a job.
    pub fn of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Self {
        let mut times: Vec<_> = jobs.map(|job| job.submission.at).collect();
        times.sort_unstable();
        // Nor may those few say on which day a week begins, or six weeks could straddle seven.
        let first = full_weeks(&times)[0];
        times.retain(|&at| at >= first);
        let starts = full_weeks(&times);
        Self { starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    pub fn judged(&self) -> usize {
        self.count().div_ceil(2)
    }

    /// Whether any week comes before the judged ones.
    pub fn can_choose(&self) -> bool {
        self.count() > self.judged()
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

/// The starts of the weeks that are not thin, counted from the first of the sorted `times`.
fn full_weeks(times: &[UnixTime]) -> Vec<UnixTime> {
    let mut weeks = BTreeMap::<_, usize>::new();
    for at in times {
        let start = UnixTime(at.0 - at.0.saturating_sub(times[0].0) % WEEK_S);
        *weeks.entry(start).or_default() += 1;
    }
    let fewest = times.len().div_ceil(THIN * weeks.len());
    weeks.retain(|_, jobs| *jobs >= fewest);
    weeks.into_keys().collect()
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
