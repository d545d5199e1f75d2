//! The results of an experiment.

use std::cmp::Ordering;

use crate::text::name_key;
use crate::{Factor, Setting};

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// Where it is in its file, so that a message can point at it.
    pub line: u64,
    pub setting: Setting,
    pub response: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Runs {
    pub factors: Vec<Factor>,
    /// The name of what was measured.
    pub response: String,
    pub runs: Vec<Run>,
}

impl Runs {
    pub(crate) fn responses(&self) -> Vec<f64> {
        self.runs.iter().map(|run| run.response).collect()
    }

    /// The factors' places in the order of their names. What is seeded follows this order and that
    /// of [`Self::replicates`], so that moving a file's columns or rows changes nothing.
    pub(crate) fn by_name(&self) -> Vec<usize> {
        let mut places: Vec<_> = (0..self.factors.len()).collect();
        places.sort_by_cached_key(|&place| name_key(&self.factors[place].name));
        places
    }

    /// The places of the runs, with those of one setting together, in the settings' order.
    pub(crate) fn replicates(&self) -> Vec<Vec<usize>> {
        let factors = self.by_name();
        let key = |run: &Run| {
            (
                factors.iter().map(|&at| run.setting[at]).collect(),
                run.response,
            )
        };
        let mut keyed: Vec<((Setting, f64), usize)> = self.runs.iter().map(key).zip(0..).collect();
        // Nothing is NaN, so any two keys compare.
        keyed.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        let groups = keyed.chunk_by(|a, b| a.0.0 == b.0.0);
        groups
            .map(|group| group.iter().map(|run| run.1).collect())
            .collect()
    }

    /// Some of the runs, with the factors, and so the coding, of them all.
    pub(crate) fn subset(&self, places: impl IntoIterator<Item = usize>) -> Self {
        Self {
            factors: self.factors.clone(),
            response: self.response.clone(),
            runs: places.into_iter().map(|at| self.runs[at].clone()).collect(),
        }
    }
}
