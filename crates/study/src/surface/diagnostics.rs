//! Checks of what least squares assumes: normal errors of one variance, and no stray runs.

use nalgebra::{DMatrix, DVector};
use serde::Serialize;

use super::Surface;
use super::distribution::{normal_quantile, t_reach};
use super::statistics::FULL_LEVERAGE;
use crate::{extent, mean};

/// The paper's limit on externally studentized residuals.
const OUTLIER: f64 = 3.5;
/// Box-Cox tries powers from -3 to 3, in hundredths.
const POWERS: std::ops::RangeInclusive<i32> = -300..=300;
/// Powers that people can reason about, in order of preference.
const PLAIN_POWERS: [f64; 6] = [1.0, 0.0, 0.5, -1.0, -0.5, 2.0];

#[derive(Clone, Debug, Serialize)]
pub struct Residual {
    pub line: u64,
    pub observed: f64,
    pub predicted: f64,
    pub leverage: f64,
    /// The residual over its standard error. `None` where the model must pass through the run.
    pub studentized: Option<f64>,
    /// The same, with the noise estimated from the other runs.
    pub externally_studentized: Option<f64>,
    /// Where a normal sample's value of the same rank would lie: the normal plot's other axis.
    pub normal_quantile: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BoxCox {
    /// The power of the response that the model fits best, with its 95% interval.
    pub best: f64,
    pub low: f64,
    pub high: f64,
    /// A power to try, if the one in use is outside the interval.
    pub recommended: Option<f64>,
    /// Each power with the logarithm of its scaled residual sum of squares.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diagnostics {
    /// The correlation in the normal plot, which is near 1 for normal errors.
    pub normal_correlation: Option<f64>,
    /// The correlation of the residuals' size with the prediction, which a funnel takes from 0.
    pub spread_correlation: Option<f64>,
    pub outlier_limit: f64,
    /// The lines of the runs beyond that limit.
    pub outliers: Vec<u64>,
    /// `None` unless every response is above zero and the fit leaves some residual.
    pub box_cox: Option<BoxCox>,
    pub residuals: Vec<Residual>,
}

impl Surface {
    pub fn diagnostics(&self) -> Diagnostics {
        let mut residuals: Vec<_> = (0..self.observed.len())
            .map(|run| self.residual(run))
            .collect();
        rank(&mut residuals);
        // Among hundreds of runs some would pass 3.5 by chance, so Bonferroni's limit takes over.
        let outlier_limit = OUTLIER.max(-normal_quantile(0.025 / residuals.len() as f64));
        let strays = |run: &&Residual| {
            run.externally_studentized
                .is_some_and(|t| t.abs() > outlier_limit)
        };
        let pairs = |pick: fn(&Residual) -> Option<(f64, f64)>| {
            correlation(residuals.iter().filter_map(pick))
        };
        Diagnostics {
            normal_correlation: pairs(|run| run.studentized.zip(run.normal_quantile)),
            spread_correlation: pairs(|run| Some((run.studentized?.abs(), run.predicted))),
            outlier_limit,
            outliers: residuals
                .iter()
                .filter(strays)
                .map(|run| run.line)
                .collect(),
            box_cox: self.box_cox(),
            residuals,
        }
    }

    fn residual(&self, run: usize) -> Residual {
        let (observed, predicted, leverage) =
            (self.observed[run], self.fitted[run], self.leverages[run]);
        let error = (self.variance() * (1.0 - leverage)).sqrt();
        let studentized =
            (leverage < FULL_LEVERAGE && error > 0.0).then(|| (observed - predicted) / error);
        let freedom = self.freedom() as f64;
        // The floor keeps a run that holds all of the residual finite.
        let external = |r: f64| r * ((freedom - 1.0) / (freedom - r * r).max(1e-9)).sqrt();
        Residual {
            line: self.runs.runs[run].line,
            observed,
            predicted,
            leverage,
            studentized,
            externally_studentized: studentized.filter(|_| freedom > 1.0).map(external),
            normal_quantile: None,
        }
    }

    fn box_cox(&self) -> Option<BoxCox> {
        let responses = self.runs.responses();
        if self.solution.residual == 0.0 || responses.iter().any(|&y| y <= 0.0) {
            return None;
        }
        let logs: Vec<_> = responses.iter().map(|y| y.ln()).collect();
        let centred = DVector::from_column_slice(&logs).add_scalar(-mean(&logs));
        let matrix = self
            .basis
            .matrix(self.runs.runs.iter().map(|run| &run.setting));
        let curve: Vec<_> = POWERS
            .map(|hundredths| f64::from(hundredths) / 100.0)
            .map(|power| (power, self.scaled_residual(&matrix, &centred, power).ln()))
            .filter(|point| point.1.is_finite())
            .collect();
        let &(best, least) = curve.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        // Montgomery's interval: the powers whose sum is within 1 + t²/df of the least.
        let cutoff =
            least + (t_reach(0.95, self.freedom()).powi(2) / self.freedom() as f64).ln_1p();
        let (low, high) = extent(
            curve
                .iter()
                .filter(|point| point.1 <= cutoff)
                .map(|point| point.0),
        );
        let inside = |power: &f64| (low..=high).contains(power);
        let plain = PLAIN_POWERS.into_iter().find(inside).unwrap_or(best);
        let recommended = (!inside(&self.recipe.power)).then_some(plain);
        Some(BoxCox {
            best,
            low,
            high,
            recommended,
            curve,
        })
    }

    /// The residual sum of squares of a power of the response. `logs` are of the response over its
    /// geometric mean, which makes the sums of different powers comparable.
    fn scaled_residual(&self, matrix: &DMatrix<f64>, logs: &DVector<f64>, power: f64) -> f64 {
        let response = logs.map(|log| {
            if power == 0.0 {
                log
            } else {
                (power * log).exp_m1() / power
            }
        });
        let coefficients = &self.solution.inverse * matrix.tr_mul(&response);
        let residuals = response - matrix * coefficients;
        residuals.dot(&residuals).max(f64::MIN_POSITIVE)
    }
}

/// Sets each run's normal quantile, by Blom's plotting positions.
fn rank(residuals: &mut [Residual]) {
    let mut ranked: Vec<_> = residuals
        .iter_mut()
        .filter_map(|run| Some((run.studentized?, run)))
        .collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = ranked.len() as f64;
    for (place, (_, run)) in ranked.into_iter().enumerate() {
        run.normal_quantile = Some(normal_quantile((place as f64 + 0.625) / (count + 0.25)));
    }
}

fn correlation(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (xs, ys): (Vec<_>, Vec<_>) = pairs.unzip();
    let (x_mean, y_mean) = (mean(&xs), mean(&ys));
    let shared: f64 = xs
        .iter()
        .zip(&ys)
        .map(|(x, y)| (x - x_mean) * (y - y_mean))
        .sum();
    let value = shared / (crate::scatter(&xs) * crate::scatter(&ys)).sqrt();
    value.is_finite().then_some(value)
}
