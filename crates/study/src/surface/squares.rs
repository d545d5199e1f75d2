//! Least squares on any subset of a model's columns, from one pass over the runs.

use nalgebra::{DMatrix, DVector};

/// A column is aliased if the others explain all but this share of it.
const ALIASED: f64 = 1e-9;
/// A sum of squares below this share of the total is rounding error.
const ROUNDING: f64 = 1e-13;

/// The normal equations. Coded units keep them well conditioned.
#[derive(Clone, Debug)]
pub(super) struct Squares {
    gram: DMatrix<f64>,
    /// Xᵀy, with y less its mean, which keeps the digits of a response that varies little.
    moments: DVector<f64>,
    mean: f64,
    /// The sum of squares about the mean.
    pub total: f64,
    pub runs: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Solution {
    pub coefficients: DVector<f64>,
    /// (XᵀX)⁻¹.
    pub inverse: DMatrix<f64>,
    pub residual: f64,
}

impl Squares {
    /// The first column of `matrix` is the intercept, and every subset starts with it.
    pub fn new(matrix: &DMatrix<f64>, responses: &[f64]) -> Self {
        let mean = crate::mean(responses);
        let centred = DVector::from_column_slice(responses).add_scalar(-mean);
        Self {
            gram: matrix.tr_mul(matrix),
            moments: matrix.tr_mul(&centred),
            mean,
            total: centred.dot(&centred),
            runs: responses.len(),
        }
    }

    /// Those of `columns` of which `column` is a combination, if it is one.
    pub fn aliases(&self, columns: &[usize], column: usize) -> Option<Vec<usize>> {
        let shared = DVector::from_fn(columns.len(), |row, _| self.gram[(columns[row], column)]);
        let Some(root) = block(&self.gram, columns).cholesky() else {
            return Some(columns.to_vec());
        };
        let weights = root.solve(&shared);
        let whole = self.gram[(column, column)];
        let partners = columns
            .iter()
            .zip(&weights)
            .filter(|(_, weight)| weight.abs() > 1e-6);
        let aliased = whole - shared.dot(&weights) <= ALIASED * whole.max(1.0);
        aliased.then(|| partners.map(|(&column, _)| column).collect())
    }

    /// `None` if the columns are not independent.
    pub fn solve(&self, columns: &[usize]) -> Option<Solution> {
        let root = block(&self.gram, columns).cholesky()?;
        let moments = DVector::from_fn(columns.len(), |row, _| self.moments[columns[row]]);
        let mut coefficients = root.solve(&moments);
        let residual = self.denoise(self.total - coefficients.dot(&moments));
        coefficients[0] += self.mean;
        let inverse = root.inverse();
        Some(Solution {
            coefficients,
            inverse,
            residual,
        })
    }

    /// What the residual sum of squares would gain without the solution's columns at `places`.
    pub fn owed_to(&self, solution: &Solution, places: &[usize]) -> f64 {
        let part = DVector::from_fn(places.len(), |row, _| solution.coefficients[places[row]]);
        let root = block(&solution.inverse, places).cholesky();
        root.map_or(0.0, |root| self.denoise(part.dot(&root.solve(&part))))
    }

    /// Zero in place of a sum of squares that is only rounding error.
    pub fn denoise(&self, sum: f64) -> f64 {
        if sum > ROUNDING * self.total {
            sum
        } else {
            0.0
        }
    }
}

fn block(matrix: &DMatrix<f64>, places: &[usize]) -> DMatrix<f64> {
    DMatrix::from_fn(places.len(), places.len(), |row, column| {
        matrix[(places[row], places[column])]
    })
}
