//! A multilayer perceptron: one hidden layer of tanh units, and a linear output.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{Example, Scaling, scg};
use crate::{Model, Runs, Value, dot};

/// The sizes of the hidden layer that the paper tries.
const HIDDEN: [usize; 3] = [2, 3, 4];
const MAX_HIDDEN: usize = 4;
const ITERATIONS: usize = 200;
/// The penalty on squared weights. A study has hardly more runs than the network has weights.
const DECAY: f64 = 0.002;

#[derive(Clone, Debug)]
pub struct Mlp {
    scaling: Scaling,
    /// For each hidden unit its input weights, bias and output weight; last, the output's bias.
    weights: Vec<f64>,
    pub hidden: usize,
}

impl Mlp {
    /// Trains each size on three quarters of the runs, and then the size that did best on the other
    /// quarter on them all.
    pub fn train(runs: &Runs, seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let scaling = Scaling::of(runs);
        let mut examples = scaling.examples(runs, 1.0, &mut rng);
        examples.shuffle(&mut rng);
        let (test, training) = examples.split_at(examples.len() / 4);
        let inputs = examples.first().map_or(0, |example| example.0.len());
        let tried = HIDDEN.map(|hidden| {
            let count = hidden * (inputs + 2) + 1;
            let mut weights: Vec<_> = (0..count).map(|_| rng.random_range(-0.5..0.5)).collect();
            scg::minimise(&mut weights, ITERATIONS, |weights| {
                loss(weights, training, DECAY)
            });
            (loss(&weights, test, 0.0).0, hidden, weights)
        });
        let best = tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let (_, hidden, mut weights) = best.expect("three sizes were tried");
        scg::minimise(&mut weights, ITERATIONS, |weights| {
            loss(weights, &examples, DECAY)
        });
        Self {
            scaling,
            weights,
            hidden,
        }
    }
}

impl Model for Mlp {
    fn predict(&self, setting: &[Value]) -> f64 {
        let (output, _) = forward(&self.weights, &self.scaling.inputs(setting, 1.0));
        self.scaling.response(output)
    }
}

/// The output, and the activation of each hidden unit.
fn forward(weights: &[f64], inputs: &[f64]) -> (f64, [f64; MAX_HIDDEN]) {
    let width = inputs.len();
    let (mut output, mut activations) = (weights[weights.len() - 1], [0.0; MAX_HIDDEN]);
    for (unit, activation) in weights.chunks_exact(width + 2).zip(&mut activations) {
        *activation = (dot(unit, inputs) + unit[width]).tanh();
        output += unit[width + 1] * *activation;
    }
    (output, activations)
}

/// Half the sum of squared errors and of the penalty, and its gradient by back-propagation.
fn loss(weights: &[f64], examples: &[Example], decay: f64) -> (f64, Vec<f64>) {
    let mut sum = decay * dot(weights, weights);
    let mut gradient: Vec<_> = weights.iter().map(|weight| decay * weight).collect();
    for (inputs, target) in examples {
        let (output, activations) = forward(weights, inputs);
        let (error, width) = (output - target, inputs.len());
        sum += error * error;
        gradient[weights.len() - 1] += error;
        let units = weights.chunks_exact(width + 2).zip(activations);
        for (slopes, (unit, activation)) in gradient.chunks_exact_mut(width + 2).zip(units) {
            let blame = error * unit[width + 1] * (1.0 - activation * activation);
            slopes
                .iter_mut()
                .zip(inputs)
                .for_each(|(slope, input)| *slope += blame * input);
            slopes[width] += blame;
            slopes[width + 1] += error * activation;
        }
    }
    (sum / 2.0, gradient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn back_propagation_agrees_with_finite_differences() {
        let examples = [(vec![0.3, -1.0], 0.5), (vec![-0.7, 0.2], -1.5)];
        let weights: Vec<_> = (0..13).map(|place| f64::from(place).sin()).collect();
        let (value, gradient) = loss(&weights, &examples, 0.1);
        for (place, slope) in gradient.iter().enumerate() {
            let mut nudged = weights.clone();
            nudged[place] += 1e-7;
            let measured = (loss(&nudged, &examples, 0.1).0 - value) / 1e-7;
            assert!((measured - slope).abs() < 1e-5, "weight {place}");
        }
    }
}
