//! Møller's scaled conjugate gradient, which needs neither a line search nor a learning rate.

use crate::dot;

/// The step that estimates the curvature along a direction.
const PROBE: f64 = 1e-5;
/// The search ends when the gradient's squared length is below this.
const FLAT: f64 = 1e-14;

/// Lowers `objective`, which gives a value and its gradient, from `weights`. Returns the value.
pub(super) fn minimise(
    weights: &mut Vec<f64>,
    iterations: usize,
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> f64 {
    let (mut value, mut gradient) = objective(weights);
    let mut direction = downhill(&gradient);
    let mut damping = 1e-6;
    // Kept while a step is refused, since neither the point nor the direction has changed.
    let mut curvature = None;
    for iteration in 1..=iterations {
        if dot(&gradient, &gradient) < FLAT {
            break;
        }
        if dot(&direction, &gradient) >= 0.0 {
            direction = downhill(&gradient);
        }
        let (slope, length) = (dot(&direction, &gradient), dot(&direction, &direction));
        let bend = *curvature.get_or_insert_with(|| {
            let probe = PROBE / length.sqrt();
            let (_, ahead) = objective(&moved(weights, probe, &direction));
            (dot(&direction, &ahead) - slope) / probe
        });
        if bend + damping * length <= 0.0 {
            damping = -2.0 * bend / length;
        }
        let step = -slope / (bend + damping * length);
        let trial = moved(weights, step, &direction);
        let (trial_value, trial_gradient) = objective(&trial);

        // The fall in the objective, as a share of what the quadratic model promised.
        let kept_promise = 2.0 * (trial_value - value) / (step * slope);
        if kept_promise > 0.75 {
            damping = (damping / 4.0).max(1e-15);
        } else if kept_promise < 0.25 {
            damping = (damping * 4.0).min(1e50);
        }
        if trial_value < value {
            let turn = dot(&trial_gradient, &trial_gradient) - dot(&trial_gradient, &gradient);
            let restart = iteration % weights.len() == 0;
            let carried = if restart { 0.0 } else { turn / -slope };
            direction = moved(&downhill(&trial_gradient), carried, &direction);
            (*weights, value, gradient, curvature) = (trial, trial_value, trial_gradient, None);
        }
    }
    value
}

fn downhill(gradient: &[f64]) -> Vec<f64> {
    gradient.iter().map(|slope| -slope).collect()
}

fn moved(from: &[f64], step: f64, direction: &[f64]) -> Vec<f64> {
    from.iter()
        .zip(direction)
        .map(|(x, d)| x + step * d)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_floor_of_rosenbrocks_valley() {
        let mut point = vec![-1.2, 1.0];
        minimise(&mut point, 500, |p| {
            let (across, along) = (p[1] - p[0] * p[0], 1.0 - p[0]);
            let gradient = vec![-400.0 * p[0] * across - 2.0 * along, 200.0 * across];
            (100.0 * across * across + along * along, gradient)
        });
        assert!(point.iter().all(|x| (x - 1.0).abs() < 1e-4), "{point:?}");
    }
}
