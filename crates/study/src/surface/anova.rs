//! The analysis of variance, with its test for lack of fit.

use serde::Serialize;

use super::Surface;
use super::distribution::f_test;
use crate::scatter;

#[derive(Clone, Debug, Serialize)]
pub struct AnovaRow {
    pub source: String,
    pub sum_of_squares: f64,
    pub df: usize,
    pub mean_square: Option<f64>,
    pub f: Option<f64>,
    pub p: Option<f64>,
}

/// It serialises as its rows.
#[derive(Clone, Debug)]
pub struct Anova {
    pub model: AnovaRow,
    pub terms: Vec<AnovaRow>,
    pub residual: AnovaRow,
    /// These two divide the residual, where some setting was run more than once.
    pub lack_of_fit: Option<AnovaRow>,
    pub pure_error: Option<AnovaRow>,
    pub total: AnovaRow,
}

impl AnovaRow {
    fn new(source: impl Into<String>, (sum_of_squares, df): (f64, usize)) -> Self {
        Self {
            source: source.into(),
            sum_of_squares,
            df,
            mean_square: (df > 0).then(|| sum_of_squares / df as f64),
            f: None,
            p: None,
        }
    }

    fn against(self, noise: (f64, usize)) -> Self {
        let (f, p) = f_test((self.sum_of_squares, self.df), noise).unzip();
        Self { f, p, ..self }
    }
}

impl Anova {
    pub fn rows(&self) -> impl Iterator<Item = &AnovaRow> {
        let explained = [&self.model].into_iter().chain(&self.terms);
        let rest = explained.chain([&self.residual]).chain(&self.lack_of_fit);
        rest.chain(&self.pure_error).chain([&self.total])
    }
}

impl Serialize for Anova {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows())
    }
}

impl Surface {
    pub fn anova(&self) -> Anova {
        let total = (self.squares.total, self.observed.len() - 1);
        let residual = (self.solution.residual, self.freedom());
        let pure = self.pure_error();
        let less = |a: (f64, usize), b: (f64, usize)| {
            (self.squares.denoise(a.0 - b.0), a.1.saturating_sub(b.1))
        };
        let term =
            |term| AnovaRow::new(self.basis.term_name(term), self.sum_of(term)).against(residual);
        let replicated = pure.1 > 0;
        Anova {
            model: AnovaRow::new("model", less(total, residual)).against(residual),
            terms: (1..self.basis.terms.len()).map(term).collect(),
            residual: AnovaRow::new("residual", residual),
            lack_of_fit: replicated
                .then(|| AnovaRow::new("lack of fit", less(residual, pure)).against(pure)),
            pure_error: replicated.then(|| AnovaRow::new("pure error", pure)),
            total: AnovaRow {
                mean_square: None,
                ..AnovaRow::new("total", total)
            },
        }
    }

    /// What a term adds to the terms that do not contain it: the type II sum of squares.
    fn sum_of(&self, term: usize) -> (f64, usize) {
        let terms = &self.basis.terms;
        let others: Vec<_> = (0..terms.len())
            .filter(|&other| !terms[other].contains(&terms[term]))
            .collect();
        let (columns, span) = (self.basis.columns_of(&others), self.basis.span(term));
        let places: Vec<_> = (0..columns.len())
            .filter(|&at| span.contains(&columns[at]))
            .collect();
        let solution = self.squares.solve(&columns);
        let sum = solution.map_or(0.0, |solution| self.squares.owed_to(&solution, &places));
        (sum, places.len())
    }

    /// The scatter among runs of the same setting, which no model could explain.
    fn pure_error(&self) -> (f64, usize) {
        let groups = self.runs.replicates();
        let within = |group: &Vec<usize>| {
            scatter(
                &group
                    .iter()
                    .map(|&run| self.observed[run])
                    .collect::<Vec<_>>(),
            )
        };
        let sum = self.squares.denoise(groups.iter().map(within).sum());
        (sum, self.observed.len() - groups.len())
    }
}
