//! Chooses a setting. The predictor runs once, beside a scheduler that ignores it, and every
//! candidate is then replayed with those predictions, which is some fifty times cheaper.

use foretime_job::{Seconds, UnixTime};
use rayon::prelude::*;

use crate::closed_loop::Learner;
use crate::{Estimator, Policy, Replay, Rule, Schedule, Setting};

/// The defaults come first, and so win a tie.
const QUANTILES: [f64; 4] = [Setting::DEFAULT.quantile, 0.3, 0.45, 0.8];
const MAX_LIMITS: [Option<Seconds>; 3] = [
    Setting::DEFAULT.max_limit,
    Some(Seconds::from_minutes(12 * 60)),
    Some(Seconds::from_minutes(4 * 60)),
];
/// Low estimates can buy a short mean wait by starving wide jobs. A setting that makes those wait
/// more than this many times as long loses to any that does not.
const MOST_WIDE_GROWTH: f64 = 1.5;

/// A pool's choosing weeks, with what foretime would have said in them.
pub(super) struct Rehearsal<'a> {
    replay: Replay<'a>,
    /// For each task, at each of the quantiles.
    estimates: Vec<[Option<Seconds>; QUANTILES.len()]>,
    with_requests: TotalWait,
}

impl<'a> Rehearsal<'a> {
    pub fn new(replay: Replay<'a>) -> Self {
        let mut observer = Observer {
            replay: &replay,
            learner: Learner::new(&replay),
            estimates: Vec::new(),
        };
        let schedule = (replay.workload()).schedule_with(Policy::Easy, Rule::Limit, &mut observer);
        Self {
            with_requests: TotalWait::of(&schedule),
            estimates: observer.estimates,
            replay,
        }
    }

    fn wait_under(&self, rule: Rule, quantile: usize, setting: Setting) -> TotalWait {
        let workload = self.replay.workload();
        let mut estimator = |task: usize| {
            let covered = setting.covers(workload.tasks()[task].limit);
            self.estimates[task][quantile].filter(|_| covered)
        };
        TotalWait::of(&workload.schedule_with(Policy::Easy, rule, &mut estimator))
    }
}

/// The candidate with the least waiting over all pools.
pub(super) fn best(pools: &[Rehearsal], rule: Rule) -> Setting {
    let wide_before: u64 = pools.iter().map(|pool| pool.with_requests.wide_s).sum();
    let cost = |&(quantile, setting): &(usize, Setting)| {
        let waits = pools
            .iter()
            .map(|pool| pool.wait_under(rule, quantile, setting));
        let (all, wide) = waits.fold((0, 0), |sum, w| (sum.0 + w.all_s, sum.1 + w.wide_s));
        (wide as f64 > MOST_WIDE_GROWTH * wide_before as f64, all)
    };
    let candidates: Vec<_> = candidates().collect();
    let costs: Vec<_> = candidates.par_iter().map(cost).collect();
    let cheapest = candidates.iter().zip(costs).min_by_key(|&(_, cost)| cost);
    cheapest.map_or(Setting::DEFAULT, |(&(_, setting), _)| setting)
}

/// Each setting, after the place of its quantile in [`QUANTILES`].
fn candidates() -> impl Iterator<Item = (usize, Setting)> {
    QUANTILES
        .into_iter()
        .enumerate()
        .flat_map(|(place, quantile)| {
            MAX_LIMITS.map(|max_limit| {
                (
                    place,
                    Setting {
                        max_limit,
                        ..at(quantile)
                    },
                )
            })
        })
}

fn at(quantile: f64) -> Setting {
    Setting {
        quantile,
        ..Setting::DEFAULT
    }
}

struct TotalWait {
    all_s: u64,
    wide_s: u64,
}

impl TotalWait {
    fn of(schedule: &Schedule) -> Self {
        let wide = schedule.workload().wide_from();
        let total_from = |cpus| {
            let slots = schedule.slots().filter(|slot| slot.task.cpus.0 >= cpus);
            slots.map(|slot| u64::from(slot.wait().0)).sum()
        };
        Self {
            all_s: total_from(0),
            wide_s: total_from(wide.0),
        }
    }
}

/// Notes estimates and gives the scheduler none.
struct Observer<'a> {
    replay: &'a Replay<'a>,
    learner: Learner<'a>,
    estimates: Vec<[Option<Seconds>; QUANTILES.len()]>,
}

impl Estimator for Observer<'_> {
    fn submitted(&mut self, task: usize, now: UnixTime) -> Option<Seconds> {
        let limit = self.replay.workload().tasks()[task].limit;
        let prediction = self.learner.predict(task, now);
        let estimate = |quantile| at(quantile).estimate(limit, prediction.as_ref()?);
        self.estimates.push(QUANTILES.map(estimate));
        None
    }

    fn started(&mut self, task: usize, now: UnixTime) {
        self.learner.started(task, now);
    }

    fn ended(&mut self, task: usize, now: UnixTime) {
        self.learner.ended(task, now);
    }
}
