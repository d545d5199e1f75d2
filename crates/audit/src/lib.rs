//! What admins and users are told: sums over many jobs, and advice on one. Records go in; nothing
//! here does I/O or reads a clock. A job that was not measured counts as neither zero nor a class.

mod accuracy;
mod advice;
mod application;
mod array;
mod audit;
mod calendar;
mod changes;
mod confusion;
mod coverage;
mod page;
mod ranking;
mod request;
mod run;
mod usage;
mod waste;

pub use advice::{Advice, advise};
pub use array::{Array, Spread};
pub use audit::{Audit, Auditor, Options};
pub use page::Medium;
pub use run::cores_used;

/// `part / whole`, where there is a whole.
fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
