//! The settings that a design may use, a search may try or a prediction is asked for.

use std::collections::BTreeSet;

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::factor::along;
use crate::{Assignment, Error, Factor, Levels, Setting, Value};

/// The most settings that are listed one by one.
const MAX_LISTED: usize = 100_000;
/// A factor with more values than this is shown at its ends and its middle.
const FEW: usize = 6;
/// The steps in which a search crosses a continuous factor.
const FINE_STEPS: f64 = 100.0;
/// The most whole numbers that a search tries along one factor.
const WHOLE_STEPS: f64 = 10_000.0;

/// Every combination of some values of each factor.
#[derive(Clone, Debug)]
pub struct Grid {
    pub(crate) axes: Vec<Vec<Value>>,
}

/// A place on each axis.
pub(crate) type Point = Vec<usize>;

impl Grid {
    /// The values in `given`, and for any other factor those that a search should try, where
    /// `searched` holds for its place, or else a few that show it.
    pub fn new(
        factors: &[Factor],
        given: &[Assignment],
        searched: impl Fn(usize) -> bool,
    ) -> Result<Self, Error> {
        let mut axes = vec![None; factors.len()];
        for Assignment { name, values } in given {
            let place = Factor::find(factors, name)?;
            let values = values.iter().map(|text| factors[place].parse(text));
            if axes[place]
                .replace(values.collect::<Result<_, _>>()?)
                .is_some()
            {
                return Err(Error::Twice(name.clone()));
            }
        }
        let axes = axes
            .into_iter()
            .enumerate()
            .map(|(place, axis)| match axis {
                Some(values) => values,
                None if searched(place) => fine(&factors[place]),
                None => few(&factors[place]),
            });
        Ok(Self {
            axes: axes.collect(),
        })
    }

    pub fn settings(&self) -> Result<Vec<Setting>, Error> {
        Error::check_limit("settings (narrow them with --at)", self.size(), MAX_LISTED)?;
        Ok(self.points().map(|point| self.setting(&point)).collect())
    }

    pub(crate) fn size(&self) -> usize {
        self.axes
            .iter()
            .map(Vec::len)
            .fold(1, usize::saturating_mul)
    }

    pub(crate) fn setting(&self, point: &[usize]) -> Setting {
        self.axes
            .iter()
            .zip(point)
            .map(|(axis, &at)| axis[at])
            .collect()
    }

    /// A grid for each combination of the factors for which `fixed` holds.
    pub(crate) fn split(
        &self,
        fixed: impl Fn(usize) -> bool,
        limit: usize,
    ) -> Result<Vec<Self>, Error> {
        let mut outer = self.clone();
        let free: Vec<_> = (0..self.axes.len())
            .filter(|&place| !fixed(place))
            .collect();
        free.iter().for_each(|&place| outer.axes[place].truncate(1));
        Error::check_limit("cases (narrow them with --at)", outer.size(), limit)?;
        let parts = outer.points().map(|point| {
            let mut axes: Vec<_> = outer
                .setting(&point)
                .into_iter()
                .map(|value| vec![value])
                .collect();
            free.iter()
                .for_each(|&place| axes[place].clone_from(&self.axes[place]));
            Self { axes }
        });
        Ok(parts.collect())
    }

    /// Every point, with the last axis turning fastest.
    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.size()).map(|mut number| {
            let mut point = vec![0; self.axes.len()];
            for (at, axis) in point.iter_mut().zip(&self.axes).rev() {
                (*at, number) = (number % axis.len(), number / axis.len());
            }
            point
        })
    }

    /// Every point or, if there are more than twice `count`, that many distinct ones.
    pub(crate) fn sample(&self, count: usize, rng: &mut Pcg64) -> Vec<Point> {
        if self.size() <= 2 * count {
            return self.points().collect();
        }
        let mut points = BTreeSet::new();
        while points.len() < count {
            let axes = self.axes.iter();
            points.insert(axes.map(|axis| rng.random_range(0..axis.len())).collect());
        }
        points.into_iter().collect()
    }
}

/// At most `count` of `values`, evenly spread, with both ends among them.
pub(crate) fn thin(values: Vec<Value>, count: usize) -> Vec<Value> {
    if values.len() <= count {
        return values;
    }
    let place = |step: usize| (step * (values.len() - 1) + (count - 1) / 2) / (count - 1);
    (0..count).map(|step| values[place(step)]).collect()
}

fn few(factor: &Factor) -> Vec<Value> {
    match &factor.levels {
        Levels::Numbers(numbers) if numbers.len() > FEW => thin(fine(factor), 3),
        _ => factor.values(),
    }
}

/// Steps across the range: whole ones if the factor looks like a count, such as of nodes.
fn fine(factor: &Factor) -> Vec<Value> {
    let Some((low, high)) = factor.range().filter(|(low, high)| low < high) else {
        return factor.values();
    };
    let whole = |number: f64| number.fract() == 0.0;
    let all_whole = factor.values().iter().all(|value| whole(value.as_f64()));
    let counts = low >= 1.0 && whole(low) && whole(high) && (all_whole || high - low >= 4.0);
    let steps = if counts {
        (high - low).min(WHOLE_STEPS)
    } else {
        FINE_STEPS
    };
    let values = (0..=steps as usize).map(|place| along(low, (high - low) / steps, place));
    let values = values.map(|value| {
        if counts {
            value.round()
        } else {
            value.clamp(low, high)
        }
    });
    values.map(Value::Number).collect()
}
