//! The paper's two neural networks, which are set beside the response surface.

mod mlp;
mod rbf;
mod scg;

use rand::RngExt;
use rand_pcg::Pcg64;

pub use self::mlp::Mlp;
pub use self::rbf::Rbf;
use crate::{Factor, Runs, Value, mean, scatter};

/// Of more runs, a network learns from about this many, which is plenty for so few weights.
const MAX_EXAMPLES: usize = 3000;

/// A setting as inputs and a standardised response.
type Example = (Vec<f64>, f64);

/// Maps settings to a network's inputs, and its output back to the response's units.
#[derive(Clone, Debug)]
struct Scaling {
    /// Each with its place in a setting.
    factors: Vec<(usize, Factor)>,
    mean: f64,
    deviation: f64,
}

impl Scaling {
    fn of(runs: &Runs) -> Self {
        let responses = runs.responses();
        let deviation = (scatter(&responses) / responses.len() as f64).sqrt();
        Self {
            factors: runs
                .by_name()
                .into_iter()
                .map(|at| (at, runs.factors[at].clone()))
                .collect(),
            mean: mean(&responses),
            deviation: deviation.max(f64::MIN_POSITIVE),
        }
    }

    /// Numbers from -1 to 1, and an indicator for each level, which is `level` when it is on.
    fn inputs(&self, setting: &[Value], level: f64) -> Vec<f64> {
        let mut inputs = Vec::new();
        for (place, factor) in &self.factors {
            let value = setting[*place];
            match value {
                Value::Number(_) => inputs.push(factor.code(value, 0)),
                Value::Level(on) => {
                    inputs.extend((0..factor.levels.count()).map(|at| level * f64::from(at == on)))
                }
            }
        }
        inputs
    }

    /// With replicates next to each other.
    fn examples(&self, runs: &Runs, level: f64, rng: &mut Pcg64) -> Vec<Example> {
        let mut places = runs.replicates().concat();
        if places.len() > MAX_EXAMPLES {
            let share = MAX_EXAMPLES as f64 / places.len() as f64;
            places.retain(|_| rng.random_bool(share));
        }
        let ordered = places.into_iter().map(|place| &runs.runs[place]);
        ordered
            .map(|run| {
                (
                    self.inputs(&run.setting, level),
                    (run.response - self.mean) / self.deviation,
                )
            })
            .collect()
    }

    fn response(&self, output: f64) -> f64 {
        self.mean + self.deviation * output
    }
}
