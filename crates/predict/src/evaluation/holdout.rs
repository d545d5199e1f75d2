//! The protocol of the paper's Table 8. It predicts jobs from others that came later, so its figures
//! reproduce the paper's and are not what a site would get.

use foretime_job::{Job, State};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use serde::Serialize;

use super::Target;
use super::comparison::{Comparison, interval, mean};
use super::paper::{self, Attributes, Experience};

const SETS: usize = 60;
/// A short history is cut into fewer sets, and a long one into more, as the work is quadratic in
/// their size.
const SMALLEST_SET: usize = 15;
const LARGEST_SET: usize = 5000;
pub const FEWEST_JOBS: usize = 2 * SMALLEST_SET;

const KS: [usize; 4] = [5, 10, 25, 50];
const VARIANCES: [f64; 5] = [0.125, 0.25, 0.5, 1.0, 2.0];

/// The result for one K and σ².
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cell {
    pub k: usize,
    pub variance: f64,
    /// The mean over the sets of the mean absolute error, as a percentage of the mean outcome.
    pub error_pct: f64,
    /// Half the width of its 95% interval.
    pub interval_pct: f64,
    /// The same mean in seconds or bytes.
    pub mean_error: f64,
    /// Whether Tukey's test finds it worse than the best cell.
    pub is_worse: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Holdout {
    pub jobs: usize,
    pub sets: usize,
    /// The cell that the paper reports.
    #[serde(flatten)]
    pub chosen: Cell,
    pub grid: Vec<Cell>,
    pub anova: Comparison,
}

/// Cuts the completed jobs into consecutive sets, and predicts a random third of each from the rest.
/// `None` with fewer than [`FEWEST_JOBS`].
pub fn run(jobs: &[Job], target: Target, seed: u64) -> Option<Holdout> {
    let completed = jobs.iter().filter(|job| job.state == State::Completed);
    let experience = |job: &Job| {
        Some((
            Attributes::of(&job.submission, job.cpus()),
            target.outcome(job)?,
        ))
    };
    let mut all: Vec<_> = completed.filter_map(experience).collect();
    let jobs = Some(all.len()).filter(|&jobs| jobs >= FEWEST_JOBS)?;
    let sets = SETS
        .min(jobs / SMALLEST_SET)
        .max(jobs.div_ceil(LARGEST_SET));
    let mut random = Pcg64::seed_from_u64(seed);
    let trials: Vec<_> = (0..sets)
        .map(|set| {
            trial(
                &mut all[jobs * set / sets..jobs * (set + 1) / sets],
                &mut random,
            )
        })
        .collect();
    let percentages = |cell: usize| {
        let percentage = |trial: &Trial| 100.0 * trial.errors[cell] / trial.mean_outcome;
        trials.iter().map(percentage).collect::<Vec<_>>()
    };
    let groups: Vec<_> = (0..settings().count()).map(percentages).collect();
    let anova = Comparison::of(&groups)?;
    let best = groups
        .iter()
        .map(|group| mean(group))
        .fold(f64::MAX, f64::min);
    let cell = |(cell, (k, variance))| {
        let group: &Vec<f64> = &groups[cell];
        Some(Cell {
            k,
            variance,
            error_pct: mean(group),
            interval_pct: interval(group)?,
            mean_error: trials.iter().map(|trial| trial.errors[cell]).sum::<f64>() / sets as f64,
            is_worse: mean(group) - best > anova.tukey_difference,
        })
    };
    let grid: Vec<_> = settings().enumerate().map(cell).collect::<Option<_>>()?;
    let chosen = *grid
        .iter()
        .find(|cell| (cell.k, cell.variance) == (paper::K, paper::VARIANCE))?;
    Some(Holdout {
        jobs,
        sets,
        chosen,
        grid,
        anova,
    })
}

fn settings() -> impl Iterator<Item = (usize, f64)> {
    KS.into_iter()
        .flat_map(|k| VARIANCES.map(|variance| (k, variance)))
}

/// One set's means: of the absolute error under each setting, and of the outcome.
struct Trial {
    errors: Vec<f64>,
    mean_outcome: f64,
}

fn trial(set: &mut [Experience], random: &mut Pcg64) -> Trial {
    let range = paper::range(set.iter());
    set.shuffle(random);
    let (tests, base) = set.split_at(set.len() / 3);
    let mut errors = vec![0.0; settings().count()];
    for (new, outcome) in tests {
        let nearest = paper::nearest(new, base.iter(), range, KS[KS.len() - 1]);
        for (error, (k, variance)) in errors.iter_mut().zip(settings()) {
            let estimate = paper::weighted_mean(&nearest[..k.min(nearest.len())], variance);
            *error += (estimate.unwrap_or(0.0) - outcome).abs() / tests.len() as f64;
        }
    }
    let mean_outcome = tests.iter().map(|test| test.1).sum::<f64>() / tests.len() as f64;
    Trial {
        errors,
        mean_outcome,
    }
}
