//! How good the predictor is on a history, beside other ways to estimate.

mod comparison;
mod fit;
pub mod holdout;
mod method;
mod paper;
mod replay;
mod rules;
mod score;

pub use comparison::Comparison;
pub use fit::fit;
pub use method::{Estimator, Foretime, Method, Target};
pub use paper::Paper;
pub use replay::{Estimates, Moment, learn, replay};
pub use score::{Case, Score, cases};
