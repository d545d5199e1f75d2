//! A normalised radial basis function network: Gaussian units whose activations sum to one, centred
//! by k-means, with output weights by least squares.

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64;

use super::{Example, Scaling};
use crate::{Model, Runs, Value, dot, extent};

/// The numbers of units that are tried, as far as there are distinct settings.
const UNITS: [usize; 7] = [2, 4, 8, 12, 18, 27, 40];
/// The widths that are tried, in coded units, for a study of one factor.
const WIDTHS: [f64; 4] = [0.2, 0.35, 0.6, 1.0];
/// The size of a level's indicator, which puts two levels one coded unit apart.
const LEVEL: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// Wide units overlap until they are nearly aliased; this keeps their weights finite.
const RIDGE: f64 = 1e-6;
const ROUNDS: usize = 10;

#[derive(Clone, Debug)]
pub struct Rbf {
    scaling: Scaling,
    layer: Layer,
    weights: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Layer {
    centres: Vec<Vec<f64>>,
    width: f64,
}

impl Rbf {
    /// Takes the number and width of units that best predict each run from the others.
    pub fn train(runs: &Runs, seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let scaling = Scaling::of(runs);
        let examples = scaling.examples(runs, LEVEL, &mut rng);
        let mut points: Vec<_> = examples
            .iter()
            .map(|example| example.0.as_slice())
            .collect();
        points.dedup();
        points.shuffle(&mut rng);
        let mut counts = UNITS.map(|count| count.min(points.len())).to_vec();
        counts.dedup();
        // Distances grow with the root of the number of factors.
        let stretch = (runs.factors.len() as f64).sqrt();
        let layers = counts.into_iter().flat_map(|count| {
            let centres = k_means(&points, count, &mut rng);
            WIDTHS.map(|width| Layer {
                centres: centres.clone(),
                width: width * stretch,
            })
        });
        let tried = layers.map(|layer| (layer.solve(&examples), layer));
        let best = tried.min_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let ((_, weights), layer) = best.expect("some layers were tried");
        Self {
            scaling,
            layer,
            weights,
        }
    }

    pub fn units(&self) -> usize {
        self.layer.centres.len()
    }
}

impl Model for Rbf {
    fn predict(&self, setting: &[Value]) -> f64 {
        let activations = self.layer.activations(&self.scaling.inputs(setting, LEVEL));
        self.scaling.response(dot(&activations, &self.weights))
    }
}

impl Layer {
    /// A softmax, taken from the nearest centre so that far from them all it does not give 0/0.
    fn activations(&self, inputs: &[f64]) -> Vec<f64> {
        let distances: Vec<_> = self
            .centres
            .iter()
            .map(|centre| distance(centre, inputs))
            .collect();
        let (nearest, _) = extent(distances.iter().copied());
        let gaussian = |distance: &f64| ((nearest - distance) / (2.0 * self.width.powi(2))).exp();
        let raw: Vec<_> = distances.iter().map(gaussian).collect();
        let sum: f64 = raw.iter().sum();
        raw.iter().map(|activation| activation / sum).collect()
    }

    /// The leave-one-out sum of squared errors, and the output weights.
    fn solve(&self, examples: &[Example]) -> (f64, Vec<f64>) {
        let units = self.centres.len();
        let cells: Vec<_> = examples
            .iter()
            .flat_map(|example| self.activations(&example.0))
            .collect();
        let columns = DMatrix::from_vec(units, examples.len(), cells);
        let targets = DVector::from_fn(examples.len(), |row, _| examples[row].1);
        let gram =
            &columns * columns.transpose() + DMatrix::from_diagonal_element(units, units, RIDGE);
        let root = gram
            .cholesky()
            .expect("the ridge makes the matrix positive definite");
        let influences = root.inverse() * &columns;
        let weights: DVector<f64> = &influences * &targets;
        let runs = columns
            .as_slice()
            .chunks(units)
            .zip(influences.as_slice().chunks(units));
        let errors = runs
            .zip(&targets)
            .map(|((activations, influence), target)| {
                (target - dot(activations, weights.as_slice()))
                    / (1.0 - dot(activations, influence))
            });
        (
            errors.map(|error| error * error).sum(),
            weights.as_slice().to_vec(),
        )
    }
}

/// Lloyd's algorithm from a k-means++ start.
fn k_means(points: &[&[f64]], count: usize, rng: &mut Pcg64) -> Vec<Vec<f64>> {
    let mut centres = Vec::new();
    let mut gaps: Vec<_> = points.iter().map(|&point| (point, 1e6)).collect();
    while let Ok(&(centre, _)) = gaps.choose_weighted(rng, |gap| gap.1) {
        centres.push(centre.to_vec());
        if centres.len() == count {
            break;
        }
        gaps.iter_mut()
            .for_each(|(point, gap)| *gap = distance(point, centre).min(*gap));
    }
    for _ in 0..ROUNDS {
        let mut members = vec![Vec::new(); centres.len()];
        for &point in points {
            let distances = centres
                .iter()
                .map(|centre| distance(centre, point))
                .enumerate();
            if let Some((nearest, _)) = distances.min_by(|a, b| a.1.total_cmp(&b.1)) {
                members[nearest].push(point);
            }
        }
        for (centre, members) in centres
            .iter_mut()
            .zip(members)
            .filter(|pair| !pair.1.is_empty())
        {
            for (axis, value) in centre.iter_mut().enumerate() {
                *value =
                    members.iter().map(|point| point[axis]).sum::<f64>() / members.len() as f64;
            }
        }
    }
    centres
}

/// Squared.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
