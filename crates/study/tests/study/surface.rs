use foretime_study::{Comparison, Model, Order, Recipe, Value};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{fails_with, fit, prints_as, seeded, table};

const EVERY_TERM: Recipe = Recipe {
    order: Order::Quadratic,
    alpha: 1.0,
    power: 1.0,
};
const LINE: Recipe = Recipe {
    order: Order::Linear,
    ..EVERY_TERM
};

/// Nearly normal, with a standard deviation of 1.
fn noise(seed: u64) -> impl FnMut() -> f64 {
    let mut rng = Pcg64::seed_from_u64(seed);
    move || (0..12).map(|_| rng.random_range(-0.5..0.5)).sum()
}

fn at(numbers: &[f64]) -> Vec<Value> {
    numbers.iter().copied().map(Value::Number).collect()
}

fn terms(text: &str, recipe: Recipe) -> Vec<String> {
    fit(text, recipe)
        .unwrap()
        .coefficients()
        .into_iter()
        .map(|term| term.term)
        .collect()
}

#[test]
fn the_order_decides_the_terms() {
    let text = table(3, |a, b| (a + 2.0 * b).sin());
    assert_eq!(terms(&text, LINE), ["intercept", "a", "b"]);
    assert_eq!(
        terms(
            &text,
            Recipe {
                order: Order::Interaction,
                ..LINE
            }
        ),
        ["intercept", "a", "b", "a*b"]
    );
    assert_eq!(terms(&text, EVERY_TERM).len(), 6);
}

#[test]
fn a_main_effect_stays_while_its_interaction_does() {
    let text = table(5, |a, b| (a - 2.0) * (b - 2.0));
    assert_eq!(
        terms(&text, Recipe::default()),
        ["intercept", "a", "b", "a*b"]
    );
}

#[test]
fn an_exact_fit_has_no_tests_and_no_outliers() {
    let surface = fit(&table(4, |a, _| 0.1 + 0.3 * a), Recipe::default()).unwrap();
    assert_eq!(surface.equations().real[0].text, "y = 0.1 + 0.3 a");
    assert_eq!(
        (surface.statistics().r2, surface.anova().model.f),
        (1.0, None)
    );
    assert!(surface.diagnostics().outliers.is_empty());
}

/// By hand: the line is 2.2 + 0.6 x, with s² = 0.8 on 3 degrees of freedom, so t = 3.1824.
#[test]
fn intervals_are_the_textbooks() {
    let surface = fit("x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n", LINE).unwrap();
    let prediction = surface.predictor(0.95)(&at(&[4.0]));
    prints_as(prediction.predicted, "4.600");
    prints_as(prediction.confidence_interval.high, "6.159");
    prints_as(prediction.prediction_interval.low, "1.355");
    let first = &surface.diagnostics().residuals[0];
    prints_as(first.leverage, "0.600");
    prints_as(first.studentized, "-1.414");
    prints_as(first.externally_studentized, "-2.000");
}

#[test]
fn a_prediction_interval_holds_its_share_of_new_runs() {
    let mut noise = noise(1);
    let held = (0..400).filter(|_| {
        let surface = fit(&table(3, |a, b| a * b + noise()), EVERY_TERM).unwrap();
        let interval = surface.predictor(0.8)(&at(&[0.5, 2.0])).prediction_interval;
        (interval.low..interval.high).contains(&(1.0 + noise()))
    });
    assert!((296..=344).contains(&held.count()));
}

#[test]
fn settings_that_the_runs_do_not_cover_are_outside() {
    let surface = fit(
        "a,b,y\n0,0,1\n1,2,3\n2,1,4\n3,3,8\n4,5,9\n5,4,11\n6,6,12\n",
        LINE,
    )
    .unwrap();
    let outside = |point: [f64; 2]| surface.predictor(0.95)(&at(&point)).outside;
    assert_eq!(outside([3.0, 3.5]), None);
    assert_eq!(outside([6.0, 6.0]), None);
    assert!(outside([7.0, 6.0]).unwrap().contains("from 0 to 6"));
    assert!(outside([0.0, 6.0]).unwrap().contains("combination"));
}

#[test]
fn a_stray_run_is_named_by_its_line() {
    let mut noise = noise(2);
    let text = table(6, |a, b| {
        5.0 * a + noise() + if (a, b) == (1.0, 2.0) { 9.0 } else { 0.0 }
    });
    assert_eq!(fit(&text, LINE).unwrap().diagnostics().outliers, [10]);
}

#[test]
fn box_cox_finds_the_logarithm_and_predictions_undo_it() {
    let mut noise = noise(3);
    let text = table(6, |a, b| (0.5 * a + 0.3 * b + 0.05 * noise()).exp());
    let advice = |recipe| {
        fit(&text, recipe)
            .unwrap()
            .diagnostics()
            .box_cox
            .unwrap()
            .recommended
    };
    let logarithm = Recipe { power: 0.0, ..LINE };
    assert_eq!((advice(LINE), advice(logarithm)), (Some(0.0), None));
    let predicted = fit(&text, logarithm).unwrap().predict(&at(&[2.0, 0.0]));
    assert!((predicted / 1f64.exp() - 1.0).abs() < 0.05);
    fails_with(
        fit(&table(3, |a, _| a), logarithm),
        "line 2: --power 0 needs a response above zero; try --power 0.5",
    );
}

#[test]
fn a_positive_power_takes_a_response_of_zero() {
    let root = Recipe { power: 0.5, ..LINE };
    let surface = fit(&table(4, |a, _| a * a), root).unwrap();
    assert!((surface.predict(&at(&[2.5, 0.0])) - 6.25).abs() < 1e-9);
    fails_with(fit(&table(4, |a, _| a - 1.0), root), "not -1");
}

#[test]
fn runs_that_cannot_be_fitted_name_the_cause() {
    let fit = |text: &str| fit(text, Recipe::default());
    fails_with(
        fit("a,b,y\n1,1,2\n2,3,3\n3,2,5\n4,4,4\n"),
        "needs at least 7 runs, and there are 4",
    );
    fails_with(fit(&table(4, |_, _| 0.1)), "the response \"y\" is constant");
    fails_with(
        fit("a,y\n1,2\n1,3\n1,4\n"),
        "column \"a\" is left out: it is constant",
    );
    let doubled: String = (1..10)
        .map(|a| format!("{a},{},{}\n", 8 * a, a * a % 7))
        .collect();
    fails_with(
        fit(&format!("nodes,cores,y\n{doubled}")),
        "\"cores\" is aliased with [\"nodes\"]",
    );
}

#[test]
fn a_factorial_with_centre_points_keeps_one_square_and_says_so() {
    let text = "a,b,y\n-1,-1,3\n-1,1,5\n1,-1,8\n1,1,13\n0,0,2\n0,0,2.1\n0,0,1.9\n";
    let surface = fit(text, Recipe::default()).unwrap();
    assert!(
        surface.warnings[0]
            .starts_with("\"b^2\" is left out: in these runs it is aliased with [\"a^2\"]")
    );
    assert_eq!(surface.statistics().predicted_r2, None);
    assert!(
        Comparison::cross_validate(&surface, 1)
            .unwrap()
            .mlp
            .rmse
            .is_finite()
    );
}

#[test]
fn held_out_scores_show_a_shape_that_only_the_networks_can_follow() {
    let step = fit(
        &table(8, |a, b| (2.0 * (a - b)).tanh() + 2.0),
        Recipe::default(),
    )
    .unwrap();
    let scores = Comparison::cross_validate(&step, 1).unwrap();
    assert_eq!(scores.held_out_runs, 64);
    assert!(
        scores.mlp.rmse < scores.surface.rmse / 4.0 && scores.rbf.rmse < scores.surface.rmse,
        "{scores:?}"
    );
}

#[test]
fn no_model_scores_on_noise_by_recalling_replicates() {
    let mut noise = noise(4);
    let once = table(5, |_, _| noise());
    let thrice = fit(&once.repeat(3), EVERY_TERM).unwrap();
    let scores = Comparison::cross_validate(&thrice, 1).unwrap();
    assert!(
        [scores.surface, scores.mlp, scores.rbf]
            .iter()
            .all(|score| score.r2.unwrap() < 0.3),
        "{scores:?}"
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_real_equation_recovers_any_quadratic(c in prop::array::uniform6(-50.0..50.0f64)) {
        let text = table(4, |a, b| c[0] + c[1] * a + c[2] * b + c[3] * a * b + c[4] * a * a + c[5] * b * b);
        let equation = &fit(&text, EVERY_TERM).unwrap().equations().real[0];
        for (name, expected) in ["intercept", "a", "b", "a*b", "a^2", "b^2"].into_iter().zip(c) {
            prop_assert!((equation.coefficients[name] - expected).abs() < 1e-8, "{name}");
        }
    }

    #[test]
    fn the_responses_unit_and_zero_do_not_change_the_tests(seed: u64, exponent in -9..9, zero in -1e6..1e6f64) {
        let r2 = |unit: f64, zero: f64| {
            let mut noise = noise(seed);
            let surface = fit(&table(4, |a, b| (a * b + noise() + zero) * unit), Recipe::default()).unwrap();
            surface.statistics().adjusted_r2
        };
        prop_assert!((r2(1.0, 0.0) - r2(10f64.powi(exponent), zero)).abs() < 1e-6);
    }
}
