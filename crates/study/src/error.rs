//! Why a table cannot be read, or a study cannot be planned or fitted.

use crate::Order;

/// Users' text is quoted with `{:?}`, which also spells out control characters.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
    #[error("there is no table here; a header and a row for each run are needed")]
    Empty,
    #[error("there is no column {name:?}; the columns are {known:?}")]
    NoColumn { name: String, known: Vec<String> },
    #[error("there is no factor {name:?}; the factors are {known:?}")]
    NoFactor { name: String, known: Vec<String> },
    #[error("{name:?} has no level {level:?}; its levels are {known:?}")]
    NoLevel {
        name: String,
        level: String,
        known: Vec<String>,
    },
    #[error("{0:?} is named twice")]
    Twice(String),
    #[error("no row has a value of {0:?}, so there are no runs")]
    NoRuns(String),
    #[error("the response {0:?} is constant, so there is nothing to explain")]
    ConstantResponse(String),
    #[error("no factor varies{}", .0.iter().map(|why| format!("; {why}")).collect::<String>())]
    NothingVaries(Vec<String>),
    #[error(
        "too few runs: the {order} model has {coefficients} coefficients, so it needs at least {} \
         runs, and there are {runs}; add runs, or use fewer factors or a simpler --model",
        coefficients + 1
    )]
    TooFewRuns {
        order: Order,
        coefficients: usize,
        runs: usize,
    },
    #[error(
        "{factor:?} is aliased with {partners:?}: they change together in these runs, so their \
         effects cannot be told apart; --ignore one, or add runs that vary it alone"
    )]
    Aliased {
        factor: String,
        partners: Vec<String>,
    },
    #[error("{count} {what} are more than the limit of {limit}")]
    TooMany {
        what: &'static str,
        count: usize,
        limit: usize,
    },
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn at(line: u64, problem: impl ToString) -> Self {
        let problem = problem.to_string();
        Self::Line { line, problem }
    }

    pub(crate) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Self> {
        if count > limit {
            return Err(Self::TooMany { what, count, limit });
        }
        Ok(())
    }
}
