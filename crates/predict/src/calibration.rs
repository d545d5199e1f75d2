//! Neighbours agree with each other more than with the future, so raw upper quantiles are passed too
//! often. One number for each user widens them until the p90 is passed by a tenth of the jobs.

use serde::{Deserialize, Serialize};

use crate::survival::Point;

/// The quantile that is tracked.
const TRACKED: f32 = 0.9;
const RATE: f32 = 0.025;
const NARROWEST: f32 = 0.8;
const WIDEST: f32 = 2.4;

/// The factor on the log-odds of every quantile above the median.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread(f32);

impl Default for Spread {
    fn default() -> Self {
        Self(1.0)
    }
}

impl Spread {
    /// The raw quantile to read for the calibrated quantile `q`.
    pub fn raw(self, q: f32) -> f32 {
        stretch(q, self.0)
    }

    /// The inverse of [`Self::raw`].
    pub fn calibrated(self, raw: f32) -> f32 {
        stretch(raw, 1.0 / self.0)
    }

    /// Moves a `share` of the way to `other`.
    pub fn approach(&mut self, other: Self, share: f32) {
        self.0 += share * (other.0 - self.0);
    }

    /// Learns from an outcome that was predicted with the spread `then`. Judging by the present one
    /// would hide most misses of a batch, as the spread grows with its first few.
    pub fn learn(&mut self, then: Self, rank: Rank) {
        let passed = f32::from(rank.0 >= then.raw(TRACKED));
        self.0 = (self.0 + RATE * (passed - (1.0 - TRACKED))).clamp(NARROWEST, WIDEST);
    }
}

fn stretch(q: f32, factor: f32) -> f32 {
    if q <= 0.5 {
        q
    } else {
        1.0 / (1.0 + ((1.0 - q.min(1.0)) / q).powf(factor))
    }
}

/// The raw chance that was given to less than the outcome.
#[derive(Clone, Copy)]
pub struct Rank(f32);

impl Rank {
    pub fn within(cumulative: &[(f32, f32)], outcome: f32) -> Self {
        let below = cumulative.partition_point(|step| step.0 < outcome);
        Self(cumulative[..below].last().map_or(0.0, |step| step.1))
    }

    /// Nearly the same without sorting: a bound below the outcome is left out.
    pub fn among(points: &[Point], outcome: f32) -> Self {
        let (mut below, mut rest) = (0.0, 0.0);
        for point in points {
            below += f32::from((point.value < outcome) & !point.is_bound) * point.weight;
            rest += f32::from(point.value >= outcome) * point.weight;
        }
        Self(below / (below + rest))
    }
}
