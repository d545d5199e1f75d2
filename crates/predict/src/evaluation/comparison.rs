//! Whether groups of equal size differ: one-way analysis of variance, and Tukey's test at 95%.

use serde::Serialize;
use statrs::distribution::{Chi, Continuous, ContinuousCDF, FisherSnedecor, Normal, StudentsT};
use statrs::statistics::Statistics;

const LEVEL: f64 = 0.95;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    pub f: f64,
    pub df_between: usize,
    pub df_within: usize,
    pub p: f64,
    /// Two means differ if they are further apart than this.
    pub tukey_difference: f64,
}

impl Comparison {
    /// `None` without two groups of two.
    pub(super) fn of(groups: &[Vec<f64>]) -> Option<Self> {
        let size = groups.first()?.len();
        let (df_between, df_within) = (groups.len() - 1, groups.len() * size.checked_sub(1)?);
        let distribution = FisherSnedecor::new(df_between as f64, df_within as f64).ok()?;
        let between = size as f64 * groups.iter().map(|group| mean(group)).variance();
        let within = groups.iter().map(|group| group.variance()).mean();
        let f = if between > 0.0 { between / within } else { 0.0 };
        Some(Self {
            f,
            df_between,
            df_within,
            p: distribution.sf(f),
            tukey_difference: studentized_range(groups.len(), df_within)?
                * (within / size as f64).sqrt(),
        })
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.mean()
}

/// Half the width of the interval of the mean.
pub fn interval(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0)
        .ok()?
        .inverse_cdf(0.5 + LEVEL / 2.0);
    Some(t * values.std_dev() / count.sqrt())
}

/// The critical value of the range of `groups` normal means over an estimate of their deviation.
fn studentized_range(groups: usize, df: usize) -> Option<f64> {
    let normal = Normal::standard();
    let chi = Chi::new(df as u64).ok()?;
    let centre = (df as f64).sqrt();
    let range_within = |width: f64| {
        let others = |z: f64| (normal.cdf(z + width) - normal.cdf(z)).powi(groups as i32 - 1);
        groups as f64 * integral(-8.0, 8.0, |z| normal.pdf(z) * others(z))
    };
    let chance = |q: f64| {
        let density = |x: f64| chi.ln_pdf(x).exp() * range_within(q * x / centre);
        integral((centre - 5.0).max(0.0), centre + 5.0, density)
    };
    let (mut low, mut high) = (0.0, 32.0);
    while high - low > 1e-4 {
        let middle = f64::midpoint(low, high);
        if chance(middle) < LEVEL {
            low = middle
        } else {
            high = middle
        }
    }
    Some(high)
}

/// By the midpoint rule, which converges very fast on bell-shaped functions.
fn integral(from: f64, to: f64, function: impl Fn(f64) -> f64) -> f64 {
    const STEPS: u32 = 64;
    let width = (to - from) / f64::from(STEPS);
    (0..STEPS)
        .map(|step| width * function(from + (f64::from(step) + 0.5) * width))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_ranges_are_those_of_the_printed_tables() {
        for (groups, df, printed) in [
            (3, 10, 3.88),
            (20, 20, 5.71),
            (20, 120, 5.13),
            (20, 100_000, 5.01),
        ] {
            let computed = studentized_range(groups, df).unwrap();
            assert!(
                (computed - printed).abs() < 0.006,
                "{groups}, {df}: {computed}"
            );
        }
    }

    #[test]
    fn a_small_analysis_matches_the_sums_done_by_hand() {
        let groups = [
            vec![1.0, 2.0, 3.0],
            vec![2.0, 3.0, 4.0],
            vec![6.0, 7.0, 8.0],
        ];
        let comparison = Comparison::of(&groups).unwrap();
        assert!((comparison.f - 21.0).abs() < 1e-9);
        // With two degrees of freedom between groups, p = (1 + 2F/6)^-3.
        assert!((comparison.p - 1.0 / 512.0).abs() < 1e-9);
        assert!((comparison.tukey_difference - 4.339 / 3f64.sqrt()).abs() < 0.002);
        assert!((interval(&groups[0]).unwrap() - 4.303 / 3f64.sqrt()).abs() < 0.002);
    }
}
