//! The best settings by Derringer and Suich's desirability, and the smallest value of a factor that
//! meets a limit on the response.

use std::str::FromStr;

use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::grid::Point;
use crate::text::{number, same_name};
use crate::{Error, Factor, Grid, Model, Setting, Surface, Value, extent};

/// A grid of up to twice this many settings is searched whole; a larger one is sampled.
const SAMPLE: usize = 5000;
/// The best of the sample, from which the search climbs.
const CLIMBS: usize = 5;
const MAX_CASES: usize = 1000;

#[derive(Clone, Copy, Debug)]
enum Aim {
    Least,
    Most,
    Near(f64),
}

/// `NAME=min`, `NAME=max` or `NAME=VALUE`, for the response or a numeric factor. `:WEIGHT` after it
/// sets its importance.
#[derive(Clone, Debug)]
pub struct Goal {
    name: String,
    aim: Aim,
    weight: f64,
}

impl FromStr for Goal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = "write NAME=min, NAME=max or NAME=VALUE, with :WEIGHT after it if you wish";
        let (name, wish) = text.split_once('=').ok_or(form)?;
        let (aim, weight) = wish.split_once(':').unwrap_or((wish, "1"));
        let aim = match aim.trim().to_ascii_lowercase().as_str() {
            "min" => Aim::Least,
            "max" => Aim::Most,
            value => Aim::Near(number(value).ok_or(form)?),
        };
        let weight = number(weight)
            .filter(|&weight| weight > 0.0)
            .ok_or("a weight is a number above zero")?;
        let name = name.trim().to_owned();
        Ok(Self { name, aim, weight })
    }
}

impl Goal {
    /// 1 at the aim, and 0 at the end of the attainable range that is farthest from it.
    fn desirability(&self, value: f64, (low, high): (f64, f64)) -> f64 {
        let aim = match self.aim {
            Aim::Least => low,
            Aim::Most => high,
            Aim::Near(target) => target.max(low).min(high),
        };
        let reach = (aim - low).max(high - aim);
        if reach > 0.0 {
            (1.0 - (value - aim).abs() / reach).max(0.0)
        } else {
            1.0
        }
    }
}

#[derive(Clone, Debug)]
pub struct Optimum {
    pub setting: Setting,
    pub desirability: f64,
}

/// The answer for one combination of the other factors.
#[derive(Clone, Debug)]
pub struct Smallest {
    /// That combination, with the value at which the response is least.
    pub best: Setting,
    /// With the smallest value whose prediction meets the limit.
    pub expected: Option<Setting>,
    /// With the smallest whose whole prediction interval does.
    pub safe: Option<Setting>,
}

/// A surface, and the settings that may be chosen.
pub struct Search<'a> {
    pub surface: &'a Surface,
    pub grid: Grid,
}

/// A goal, with the place of its factor, or `None` for the response.
type Wish = (Goal, Option<usize>);

impl Search<'_> {
    /// The `count` most desirable settings for each combination of the factors at `each`. Unless a
    /// goal says otherwise, the response is to be least.
    pub fn best(
        &self,
        goals: &[Goal],
        each: &[usize],
        count: usize,
    ) -> Result<Vec<Optimum>, Error> {
        let wishes = self.wishes(goals)?;
        let cases = self.grid.split(|place| each.contains(&place), MAX_CASES)?;
        Ok(cases
            .iter()
            .flat_map(|grid| self.most_desirable(grid, &wishes, count))
            .collect())
    }

    /// For each combination of the other factors, the least of the factor at `place` that keeps the
    /// response at or under `limit`.
    pub fn smallest(
        &self,
        place: usize,
        limit: f64,
        confidence: f64,
    ) -> Result<Vec<Smallest>, Error> {
        self.numeric(place)?;
        let predict = self.surface.predictor(confidence);
        let solve = |grid: &Grid| {
            let mut settings: Vec<_> = grid.points().map(|point| grid.setting(&point)).collect();
            settings.sort_by(|a, b| a[place].as_f64().total_cmp(&b[place].as_f64()));
            let predicted = |setting: &Setting| self.surface.predict(setting);
            let mut meeting = settings
                .iter()
                .filter(|setting| predicted(setting) <= limit);
            Some(Smallest {
                best: settings
                    .iter()
                    .min_by(|a, b| predicted(a).total_cmp(&predicted(b)))?
                    .clone(),
                expected: meeting.clone().next().cloned(),
                safe: meeting
                    .find(|setting| predict(setting).prediction_interval.high <= limit)
                    .cloned(),
            })
        };
        let cases = self.grid.split(|other| other != place, MAX_CASES)?;
        Ok(cases.iter().filter_map(solve).collect())
    }

    fn numeric(&self, place: usize) -> Result<usize, Error> {
        let factor = &self.surface.runs().factors[place];
        let unordered = || {
            Error::Invalid(format!(
                "{:?} has levels, not amounts; choose them with --at",
                factor.name
            ))
        };
        factor.range().map(|_| place).ok_or_else(unordered)
    }

    fn wishes(&self, goals: &[Goal]) -> Result<Vec<Wish>, Error> {
        let runs = self.surface.runs();
        let mut wishes: Vec<Wish> = Vec::new();
        for goal in goals {
            let place = match same_name(&goal.name, &runs.response) {
                true => None,
                false => Some(self.numeric(Factor::find(&runs.factors, &goal.name)?)?),
            };
            if wishes.iter().any(|wish| wish.1 == place) {
                return Err(Error::Twice(goal.name.clone()));
            }
            wishes.push((goal.clone(), place));
        }
        if wishes.iter().all(|wish| wish.1.is_some()) {
            let name = runs.response.clone();
            wishes.push((
                Goal {
                    name,
                    aim: Aim::Least,
                    weight: 1.0,
                },
                None,
            ));
        }
        Ok(wishes)
    }

    fn most_desirable(&self, grid: &Grid, wishes: &[Wish], count: usize) -> Vec<Optimum> {
        let response = |setting: &[Value]| self.surface.predict(setting);
        let extreme = |sign: f64| sign * highest(grid, &|setting| sign * response(setting))[0].0;
        let ranges = wishes.iter().map(|(_, place)| match place {
            Some(place) => extent(grid.axes[*place].iter().map(|value| value.as_f64())),
            None => (extreme(-1.0), extreme(1.0)),
        });
        let ranges: Vec<_> = ranges.collect();
        let weights: f64 = wishes.iter().map(|wish| wish.0.weight).sum();
        // The weighted geometric mean, so that no gain makes up for a goal that is wholly missed.
        let overall = |setting: &[Value]| {
            let parts = wishes.iter().zip(&ranges).map(|((goal, place), &range)| {
                let value =
                    place.map_or_else(|| response(setting), |place| setting[place].as_f64());
                goal.desirability(value, range).powf(goal.weight / weights)
            });
            parts.product()
        };
        let best = highest(grid, &overall).into_iter().take(count);
        best.map(|(desirability, point)| Optimum {
            setting: grid.setting(&point),
            desirability,
        })
        .collect()
    }
}

/// Points of the grid with their scores, the highest first. There is always one.
fn highest(grid: &Grid, score: &dyn Fn(&[Value]) -> f64) -> Vec<(f64, Point)> {
    let scored = |point: Point| (score(&grid.setting(&point)), point);
    let order =
        |a: &(f64, Point), b: &(f64, Point)| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1));
    let sample = grid.sample(SAMPLE, &mut Pcg64::seed_from_u64(0));
    let mut found: Vec<_> = sample.into_iter().map(scored).collect();
    found.sort_by(order);
    if found.len() < grid.size() {
        let summits: Vec<_> = found
            .iter()
            .take(CLIMBS)
            .map(|start| climb(grid, start.clone(), &scored))
            .collect();
        found.extend(summits);
        found.sort_by(order);
        found.dedup();
    }
    found
}

/// Moves along one axis after another to the best value, until none has a better.
fn climb(
    grid: &Grid,
    mut best: (f64, Point),
    scored: &dyn Fn(Point) -> (f64, Point),
) -> (f64, Point) {
    loop {
        let before = best.1.clone();
        for (axis, values) in grid.axes.iter().enumerate() {
            for at in 0..values.len() {
                let mut point = best.1.clone();
                point[axis] = at;
                let trial = scored(point);
                if trial.0 > best.0 {
                    best = trial;
                }
            }
        }
        if best.1 == before {
            return best;
        }
    }
}
