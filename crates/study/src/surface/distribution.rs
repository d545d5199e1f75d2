//! The distributions that tests and intervals rest on.

use statrs::distribution::{ContinuousCDF, FisherSnedecor, Normal, StudentsT};

/// F and its p-value, from two sums of squares with their degrees of freedom. `None` if there is no
/// noise to compare with.
pub(super) fn f_test(effect: (f64, usize), noise: (f64, usize)) -> Option<(f64, f64)> {
    let (above, below) = (effect.1 as f64, noise.1 as f64);
    let distribution = FisherSnedecor::new(above, below).ok()?;
    let f = (effect.0 / above) / (noise.0 / below);
    f.is_finite().then(|| (f, distribution.sf(f)))
}

/// How many standard errors either side of an estimate hold `confidence` of Student's t.
pub(super) fn t_reach(confidence: f64, freedom: usize) -> f64 {
    let distribution = StudentsT::new(0.0, 1.0, freedom as f64);
    distribution.map_or(f64::INFINITY, |t| t.inverse_cdf(confidence.midpoint(1.0)))
}

pub(super) fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}
