//! What the surface expects at a setting, how sure it is, and whether the runs cover that setting.

use serde::Serialize;

use super::distribution::t_reach;
use super::{Surface, leverage};
use crate::{Model, Value, dot, extent};

/// A setting with this many times the leverage of any run is outside the design. Even a good design
/// leaves some settings a little less certain than those that it ran.
const REMOTE: f64 = 2.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    pub predicted: f64,
    /// For the mean of many runs.
    pub confidence_interval: Interval,
    /// For one new run.
    pub prediction_interval: Interval,
    /// How the setting lies outside the design, if it does.
    pub outside: Option<String>,
}

impl Model for Surface {
    fn predict(&self, setting: &[Value]) -> f64 {
        let row = self.basis.row(setting);
        self.recipe
            .restore(dot(&row, self.solution.coefficients.as_slice()))
    }
}

impl Surface {
    /// Predicts with two-sided intervals that hold `confidence`, which is between 0 and 1.
    pub fn predictor(&self, confidence: f64) -> impl Fn(&[Value]) -> Prediction {
        let reach = t_reach(confidence, self.freedom()) * self.variance().sqrt();
        let (_, most_leverage) = extent(self.leverages.iter().copied());
        move |setting| {
            let row = self.basis.row(setting);
            let centre = dot(&row, self.solution.coefficients.as_slice());
            let leverage = leverage(&self.solution, &row);
            let interval = |variance: f64| {
                let ends = [-reach, reach]
                    .map(|side| self.recipe.restore(centre + side * variance.sqrt()));
                let (low, high) = extent(ends);
                Interval { low, high }
            };
            // Factors that rose together leave corners unexplored inside all of their ranges.
            let remote = leverage > REMOTE * most_leverage;
            let remote = remote
                .then(|| "no run had a combination of settings as extreme as this".to_owned());
            Prediction {
                predicted: self.recipe.restore(centre),
                confidence_interval: interval(leverage),
                prediction_interval: interval(1.0 + leverage),
                outside: self.beyond_range(setting).or(remote),
            }
        }
    }

    /// The response with the factors in `held` at those values, every other numeric factor at its
    /// middle, and every other categorical one averaged over its levels.
    pub fn typical(&self, held: &[(usize, Value)]) -> f64 {
        let row = self
            .basis
            .row_with(|factor| Some(held.iter().find(|held| held.0 == factor)?.1));
        self.recipe
            .restore(dot(&row, self.solution.coefficients.as_slice()))
    }

    fn beyond_range(&self, setting: &[Value]) -> Option<String> {
        self.basis
            .factors
            .iter()
            .zip(setting)
            .find_map(|(factor, value)| {
                let ((low, high), name) = (factor.range()?, &factor.name);
                let beyond = !(low..=high).contains(&value.as_f64());
                beyond.then(|| format!("{name:?} was studied only from {low} to {high}"))
            })
    }
}
