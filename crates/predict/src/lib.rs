//! Estimates a job from the past jobs most like it. Nothing here does I/O or reads a clock.

mod prediction;
mod predictor;

pub use prediction::{Amount, Basis, Doubt, Neighbour, Prediction};
pub use predictor::{Predictor, Query, Revision, SNAPSHOT_VERSION};
