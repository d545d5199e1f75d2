//! A fitted model's coefficients, and the figures that say how good it is.

use serde::Serialize;

use super::Surface;
use crate::{Score, extent, mean};

/// A run with more leverage than this decides its own fitted value.
pub(super) const FULL_LEVERAGE: f64 = 1.0 - 1e-8;

#[derive(Clone, Debug, Serialize)]
pub struct Coefficient {
    pub term: String,
    /// In coded units.
    pub coefficient: f64,
    pub std_error: f64,
}

/// All but the mean deviation are of the response as fitted, that is after any power.
#[derive(Clone, Debug, Serialize)]
pub struct Statistics {
    pub r2: f64,
    pub adjusted_r2: f64,
    /// From predicting each run without it. `None` if some run cannot be spared.
    pub predicted_r2: Option<f64>,
    /// √(SSE/n).
    pub rmse: f64,
    /// √(SSE/df), the estimate of the noise.
    pub std_dev: f64,
    pub cv_pct: Option<f64>,
    pub mean_deviation_pct: Option<f64>,
    /// The range of the fitted values over their mean standard error. Over 4 is adequate.
    pub adequate_precision: Option<f64>,
}

impl Surface {
    pub fn coefficients(&self) -> Vec<Coefficient> {
        let describe = |(place, column): (usize, &Vec<_>)| Coefficient {
            term: self.basis.column_name(column),
            coefficient: self.solution.coefficients[place],
            std_error: (self.variance() * self.solution.inverse[(place, place)]).sqrt(),
        };
        self.basis
            .columns
            .iter()
            .enumerate()
            .map(describe)
            .collect()
    }

    pub fn statistics(&self) -> Statistics {
        let (count, total) = (self.observed.len() as f64, self.squares.total);
        let (low, high) = extent(self.fitted.iter().copied());
        let error = (self.basis.columns.len() as f64 * self.variance() / count).sqrt();
        let restored: Vec<_> = self
            .fitted
            .iter()
            .map(|&value| self.recipe.restore(value))
            .collect();
        let finite = |value: f64| value.is_finite().then_some(value);
        Statistics {
            r2: 1.0 - self.solution.residual / total,
            adjusted_r2: 1.0 - self.variance() / (total / (count - 1.0)),
            predicted_r2: self.press().map(|press| 1.0 - press / total),
            rmse: (self.solution.residual / count).sqrt(),
            std_dev: self.variance().sqrt(),
            cv_pct: finite(100.0 * self.variance().sqrt() / mean(&self.observed).abs()),
            mean_deviation_pct: Score::of(&self.runs.responses(), &restored).mean_deviation_pct,
            adequate_precision: finite((high - low) / error),
        }
    }

    /// The sum of squared errors in predicting each run from the others.
    fn press(&self) -> Option<f64> {
        let runs = self.observed.iter().zip(&self.fitted).zip(&self.leverages);
        runs.map(|((y, fitted), &leverage)| {
            (leverage < FULL_LEVERAGE).then(|| ((y - fitted) / (1.0 - leverage)).powi(2))
        })
        .sum()
    }
}
