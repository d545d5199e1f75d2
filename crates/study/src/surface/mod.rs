//! A response surface: a polynomial in coded factors, fitted by least squares.

mod anova;
mod diagnostics;
mod distribution;
mod equation;
mod prediction;
mod select;
mod squares;
mod statistics;

use nalgebra::DVector;

pub use self::anova::{Anova, AnovaRow};
pub use self::diagnostics::{BoxCox, Diagnostics, Residual};
pub use self::equation::{Equation, Equations};
pub use self::prediction::{Interval, Prediction};
use self::select::Alias;
pub use self::select::Eliminated;
use self::squares::{Solution, Squares};
pub use self::statistics::{Coefficient, Statistics};
use crate::basis::Basis;
use crate::{Error, Order, Runs, dot, extent};

/// A model simpler than was asked for is worth giving only with this many runs to test it by.
const SPARE_RUNS: usize = 4;

/// How a surface is fitted.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub order: Order,
    /// Backward elimination removes terms whose p-value is over this; 1 keeps them all.
    pub alpha: f64,
    /// The response is raised to this power before the fit; 0 stands for its logarithm.
    pub power: f64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            order: Order::Quadratic,
            alpha: 0.05,
            power: 1.0,
        }
    }
}

impl Recipe {
    fn transform(&self, response: f64) -> f64 {
        if self.power == 0.0 {
            response.ln()
        } else {
            response.powf(self.power)
        }
    }

    fn restore(&self, fitted: f64) -> f64 {
        match self.power {
            0.0 => fitted.exp(),
            1.0 => fitted,
            power => fitted.max(0.0).powf(power.recip()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Surface {
    runs: Runs,
    recipe: Recipe,
    /// The terms that were kept. `squares` and `solution` are over its columns.
    basis: Basis,
    squares: Squares,
    solution: Solution,
    /// For each run: the response as it is fitted, the model's value of it, and the run's leverage.
    observed: Vec<f64>,
    fitted: Vec<f64>,
    leverages: Vec<f64>,
    pub eliminated: Vec<Eliminated>,
    /// What a reader of the model should know, such as a term that could not be estimated.
    pub warnings: Vec<String>,
}

impl Surface {
    pub fn fit(runs: &Runs, recipe: Recipe) -> Result<Self, Error> {
        let full = Basis::full(&runs.factors, recipe.order)?;
        let (coefficients, count) = (full.columns.len(), runs.runs.len());
        if count <= coefficients {
            let order = recipe.order;
            return Err(Error::TooFewRuns {
                order,
                coefficients,
                runs: count,
            });
        }
        let (low, high) = extent(runs.responses());
        if low == high {
            return Err(Error::ConstantResponse(runs.response.clone()));
        }
        let (mut surface, aliases) = Self::select(runs, recipe, &full)?;
        for Alias { term, partners } in aliases {
            let name = full.term_name(term);
            if full.terms[term].0.len() == 1 {
                return Err(Error::Aliased {
                    factor: name,
                    partners,
                });
            }
            surface.warnings.push(format!(
                "{name:?} is left out: in these runs it is aliased with {partners:?}, which take \
                 any effect that it has"
            ));
        }
        if surface.basis.terms.len() == 1 {
            surface
                .warnings
                .push("no factor has a significant effect, so the model is only the mean".into());
        }
        Ok(surface)
    }

    /// Like [`Self::fit`], but with too few runs for the recipe's order it takes a lower one, and warns.
    pub fn fit_or_simpler(runs: &Runs, recipe: Recipe) -> Result<Self, Error> {
        let spare = |order| {
            runs.runs.len().saturating_sub(
                Basis::full(&runs.factors, order).map_or(usize::MAX, |basis| basis.columns.len()),
            )
        };
        let simpler = [Order::Interaction, Order::Linear]
            .into_iter()
            .find(|&order| spare(order) >= SPARE_RUNS);
        match (Self::fit(runs, recipe), simpler) {
            (
                Err(Error::TooFewRuns {
                    order: wanted,
                    coefficients,
                    ..
                }),
                Some(order),
            ) => {
                let mut surface = Self::fit(runs, Recipe { order, ..recipe })?;
                surface.warnings.push(format!(
                    "too few runs for the {coefficients} coefficients of the {wanted} model, so \
                     the {order} model is fitted"
                ));
                Ok(surface)
            }
            (fitted, _) => fitted,
        }
    }

    /// Fits what can be fitted of `full`, however few the runs, and returns what could not be.
    fn select(runs: &Runs, recipe: Recipe, full: &Basis) -> Result<(Self, Vec<Alias>), Error> {
        let observed = transformed(runs, recipe)?;
        let settings = || runs.runs.iter().map(|run| &run.setting);
        let squares = Squares::new(&full.matrix(settings()), &observed);
        let (mut kept, aliases) = select::estimable(full, &squares);
        let eliminated = select::eliminate(full, &squares, &mut kept, recipe.alpha);

        let basis = full.only(&kept);
        let matrix = basis.matrix(settings());
        let squares = Squares::new(&matrix, &observed);
        let unstable = || {
            Error::Invalid(
                "the factors are too nearly aliased to fit; try a simpler --model".into(),
            )
        };
        let columns: Vec<_> = (0..basis.columns.len()).collect();
        let solution = squares.solve(&columns).ok_or_else(unstable)?;
        let fitted: DVector<f64> = &matrix * &solution.coefficients;
        let surface = Self {
            runs: runs.clone(),
            recipe,
            leverages: settings()
                .map(|setting| leverage(&solution, &basis.row(setting)))
                .collect(),
            basis,
            squares,
            solution,
            observed,
            fitted: fitted.as_slice().to_vec(),
            eliminated,
            warnings: Vec::new(),
        };
        Ok((surface, aliases))
    }

    /// The same recipe, elimination included, on part of the runs.
    pub(crate) fn refit(&self, part: &Runs) -> Result<Self, Error> {
        let full = Basis::full(&part.factors, self.recipe.order)?;
        Ok(Self::select(part, self.recipe, &full)?.0)
    }

    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    pub fn recipe(&self) -> Recipe {
        self.recipe
    }

    /// Whether any kept term depends on the factor at `place`.
    pub fn uses(&self, place: usize) -> bool {
        self.basis.terms.iter().any(|term| term.0.contains(&place))
    }

    /// The residual degrees of freedom.
    fn freedom(&self) -> usize {
        self.observed.len() - self.basis.columns.len()
    }

    /// The residual mean square.
    fn variance(&self) -> f64 {
        self.solution.residual / self.freedom() as f64
    }
}

/// xᵀ(XᵀX)⁻¹x: the variance of the model's value at `row`, in units of the noise's.
fn leverage(solution: &Solution, row: &[f64]) -> f64 {
    let columns = solution.inverse.as_slice().chunks(row.len());
    columns
        .zip(row)
        .map(|(column, x)| x * dot(column, row))
        .sum()
}

fn transformed(runs: &Runs, recipe: Recipe) -> Result<Vec<f64>, Error> {
    let transform = |run: &crate::Run| {
        let (response, power) = (run.response, recipe.power);
        let value = recipe.transform(response);
        if power == 1.0 || (response >= 0.0 && value.abs() < 1e100) {
            return Ok(value);
        }
        let problem = match response {
            0.0 => format!("--power {power} needs a response above zero; try --power 0.5"),
            _ => {
                format!("--power needs a response from zero up to a moderate size, not {response}")
            }
        };
        Err(Error::at(run.line, problem))
    };
    runs.runs.iter().map(transform).collect()
}
