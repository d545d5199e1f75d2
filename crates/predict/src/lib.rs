//! Estimates a job from the past jobs most like it. Nothing here does I/O or reads a clock.
//!
//! A [`Predictor`] keeps a bounded `history` for each `user`. A query's `distance` to each job in it
//! gives a `neighbourhood` of weighted run times, whose `survival` curve, after `calibration`, is the
//! [`Prediction`]. Each finished job moves the `weights`. [`evaluation`] scores all that.

mod calibration;
mod distance;
pub mod evaluation;
mod explanation;
mod history;
mod instance;
mod math;
mod neighbourhood;
mod prediction;
mod predictor;
mod subject;
mod survival;
mod traits;
mod usage;
mod user;
mod weights;

pub use explanation::{Explanation, Quantiles};
pub use prediction::{Amount, Basis, Doubt, Neighbour, Prediction};
pub use predictor::{Predictor, Query, Revision, SNAPSHOT_VERSION};
pub use weights::Weights;
