//! Which terms a model keeps: those that the runs can estimate, and then those that matter.

use serde::Serialize;

use super::distribution::f_test;
use super::squares::Squares;
use crate::basis::Basis;

/// A term that backward elimination removed.
#[derive(Clone, Debug, Serialize)]
pub struct Eliminated {
    pub term: String,
    /// Its p-value at that step.
    pub p: f64,
}

/// A term that the runs cannot tell from earlier ones.
pub(super) struct Alias {
    pub term: usize,
    pub partners: Vec<String>,
}

/// The terms that can be estimated, the simplest first, and the rest.
pub(super) fn estimable(basis: &Basis, squares: &Squares) -> (Vec<usize>, Vec<Alias>) {
    let (mut kept, mut aliases) = (vec![0], Vec::new());
    for term in 1..basis.terms.len() {
        let mut columns = basis.columns_of(&kept);
        let aliased = basis.span(term).find_map(|column| {
            let partners = squares.aliases(&columns, column);
            columns.push(column);
            partners
        });
        let Some(columns) = aliased else {
            kept.push(term);
            continue;
        };
        let involved =
            |&&other: &&usize| other > 0 && basis.span(other).any(|at| columns.contains(&at));
        let mut partners: Vec<_> = kept
            .iter()
            .filter(involved)
            .map(|&other| basis.term_name(other))
            .collect();
        if partners.is_empty() {
            partners.push(basis.term_name(0));
        }
        aliases.push(Alias { term, partners });
    }
    (kept, aliases)
}

/// Removes the least significant term while its p-value is over `alpha`. A term stays as long as
/// one that contains it does, or the model would depend on where the factors' zeros lie.
pub(super) fn eliminate(
    basis: &Basis,
    squares: &Squares,
    kept: &mut Vec<usize>,
    alpha: f64,
) -> Vec<Eliminated> {
    let mut eliminated = Vec::new();
    while let Some((place, p)) = weakest(basis, squares, kept).filter(|&(_, p)| p > alpha) {
        let term = basis.term_name(kept.remove(place));
        eliminated.push(Eliminated { term, p });
    }
    eliminated
}

/// The place in `kept` and the p-value of the next term to go.
fn weakest(basis: &Basis, squares: &Squares, kept: &[usize]) -> Option<(usize, f64)> {
    let columns = basis.columns_of(kept);
    let freedom = squares
        .runs
        .checked_sub(columns.len())
        .filter(|&df| df > 0)?;
    let solution = squares.solve(&columns)?;
    let free = |&place: &usize| {
        !kept
            .iter()
            .any(|&other| basis.terms[other].contains(&basis.terms[kept[place]]))
    };
    let tested = (1..kept.len()).filter(free).map(|place| {
        let span = basis.span(kept[place]);
        let places: Vec<_> = (0..columns.len())
            .filter(|&at| span.contains(&columns[at]))
            .collect();
        let sum = squares.owed_to(&solution, &places);
        let test = f_test((sum, places.len()), (solution.residual, freedom));
        // An exact fit has no noise to test against: there a term matters if it explains anything.
        (place, test.map_or(f64::from(sum == 0.0), |(_, p)| p))
    });
    tested.max_by(|a, b| a.1.total_cmp(&b.1))
}
