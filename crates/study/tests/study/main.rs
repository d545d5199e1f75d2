//! The study crate as a caller sees it.

mod design;
mod optimize;
mod paper;
mod sheet;
mod surface;

use foretime_study::{Assignment, Columns, Error, Recipe, Runs, Sheet, Surface};
use proptest::test_runner::{Config, RngSeed};

const AS_FITTED: &str = include_str!("data/makespan-runs-as-fitted.csv");

fn read_with(text: &str, columns: &Columns) -> Result<(Runs, Vec<String>), Error> {
    Sheet::parse(text, &[&columns.response], None)?.runs(columns)
}

fn response(name: &str) -> Columns {
    Columns {
        response: name.into(),
        ..Columns::default()
    }
}

fn paper_surface() -> Surface {
    let (runs, _) = read_with(AS_FITTED, &response("makespan")).unwrap();
    Surface::fit(&runs, Recipe::default()).unwrap()
}

/// Fits a table whose response is `y`.
fn fit(text: &str, recipe: Recipe) -> Result<Surface, Error> {
    Surface::fit(&read_with(text, &response("y"))?.0, recipe)
}

/// A table of `y` over every `a` and `b` from 0 to `side`, less one.
fn table(side: u32, mut y: impl FnMut(f64, f64) -> f64) -> String {
    let points = (0..side * side).map(|at| (f64::from(at / side), f64::from(at % side)));
    let rows: String = points
        .map(|(a, b)| format!("{a},{b},{}\n", y(a, b)))
        .collect();
    format!("a,b,y\n{rows}")
}

fn assignments(specs: &[&str]) -> Vec<Assignment> {
    specs.iter().map(|spec| spec.parse().unwrap()).collect()
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Asserts that `value`, rounded to the digits of `printed`, is `printed`.
#[track_caller]
fn prints_as(value: impl Into<Option<f64>>, printed: &str) {
    let places = printed
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    assert_eq!(format!("{:.places$}", value.into().unwrap()), printed);
}

#[track_caller]
fn fails_with<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
