//! The surface, the MLP and the RBF network, scored on runs that they were not fitted to.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use serde::Serialize;

use crate::{Error, Mlp, Model, Rbf, Run, Surface, mean, scatter};

const FOLDS: usize = 6;
/// With more settings than this, one fold is evidence enough.
const MANY_SETTINGS: usize = 600;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Score {
    /// `None` if the responses are all the same.
    pub r2: Option<f64>,
    pub rmse: f64,
    /// The mean of |error| / |response|. `None` if some response is zero.
    pub mean_deviation_pct: Option<f64>,
}

impl Score {
    pub fn of(observed: &[f64], predicted: &[f64]) -> Self {
        let pairs = || observed.iter().zip(predicted);
        let residual: f64 = pairs().map(|(y, guess)| (y - guess).powi(2)).sum();
        let deviations: Vec<_> = pairs().map(|(y, guess)| ((y - guess) / y).abs()).collect();
        let finite = |value: f64| value.is_finite().then_some(value);
        Self {
            r2: finite(1.0 - residual / scatter(observed)),
            rmse: (residual / observed.len() as f64).sqrt(),
            mean_deviation_pct: finite(100.0 * mean(&deviations)),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// `validation` or `cross-validation`.
    pub method: &'static str,
    pub held_out_runs: usize,
    pub surface: Score,
    pub mlp: Score,
    pub rbf: Score,
}

/// For each held-out run: its response, and what the surface, the MLP and the RBF predicted.
#[derive(Default)]
struct Tally {
    observed: Vec<f64>,
    predicted: [Vec<f64>; 3],
}

impl Tally {
    fn add(&mut self, models: [&dyn Model; 3], held_out: &[Run]) {
        self.observed
            .extend(held_out.iter().map(|run| run.response));
        for (model, predicted) in models.iter().zip(&mut self.predicted) {
            predicted.extend(held_out.iter().map(|run| model.predict(&run.setting)));
        }
    }

    fn compare(self, method: &'static str) -> Comparison {
        let [surface, mlp, rbf] = self
            .predicted
            .map(|predicted| Score::of(&self.observed, &predicted));
        let held_out_runs = self.observed.len();
        Comparison {
            method,
            held_out_runs,
            surface,
            mlp,
            rbf,
        }
    }
}

impl Comparison {
    /// Scores fitted models on other runs.
    pub fn validate(surface: &Surface, mlp: &Mlp, rbf: &Rbf, held_out: &[Run]) -> Self {
        let mut tally = Tally::default();
        tally.add([surface, mlp, rbf], held_out);
        tally.compare("validation")
    }

    /// Holds out a sixth of the settings at a time and fits all three anew. A setting's replicates
    /// are held out with it, or a model could score by recalling them.
    pub fn cross_validate(surface: &Surface, seed: u64) -> Result<Self, Error> {
        let runs = surface.runs();
        let mut groups = runs.replicates();
        groups.shuffle(&mut Pcg64::seed_from_u64(seed));
        let folds = if groups.len() > MANY_SETTINGS {
            1
        } else {
            FOLDS.min(groups.len())
        };
        let mut tally = Tally::default();
        for fold in 0..folds {
            let part = |held: bool| {
                let chosen = groups
                    .iter()
                    .enumerate()
                    .filter(|(place, _)| (place % FOLDS == fold) == held);
                runs.subset(chosen.flat_map(|(_, group)| group.iter().copied()))
            };
            let training = part(false);
            let (mlp, rbf) = (Mlp::train(&training, seed), Rbf::train(&training, seed));
            tally.add([&surface.refit(&training)?, &mlp, &rbf], &part(true).runs);
        }
        Ok(tally.compare("cross-validation"))
    }
}
