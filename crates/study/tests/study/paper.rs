//! The published figures of Chhabra and Singh; `data/README.md` credits their tables.

use foretime_study::{Comparison, Mlp, Model, Order, Rbf, Recipe, Sheet, Surface, ln_determinant};

use crate::{paper_surface, prints_as, read_with, response};

#[test]
fn elimination_leaves_the_papers_equation() {
    let terms = paper_surface().coefficients();
    let paper = [
        ("intercept", "30.8033"),
        ("sched_size", "14.9609"),
        ("cluster_size", "-4.2825"),
        ("policy[FCFS]", "0.0331"),
        ("policy[FPFS]", "-2.4978"),
        ("sched_size*cluster_size", "-2.1019"),
        ("sched_size^2", "6.6746"),
    ];
    assert_eq!(terms.len(), paper.len());
    for (term, (name, coefficient)) in terms.iter().zip(paper) {
        assert_eq!(term.term, name);
        prints_as(term.coefficient, coefficient);
    }
}

#[test]
fn the_statistics_are_the_papers() {
    let statistics = paper_surface().statistics();
    prints_as(statistics.r2, "0.9973");
    prints_as(statistics.adjusted_r2, "0.9968");
    prints_as(statistics.predicted_r2, "0.9960");
    prints_as(statistics.std_dev, "0.808");
    prints_as(statistics.cv_pct, "2.218");
    prints_as(statistics.adequate_precision, "121.95");
    prints_as(statistics.rmse, "0.725");
    prints_as(statistics.mean_deviation_pct, "1.80");
}

#[test]
fn the_anova_is_the_papers_table_3() {
    let anova = paper_surface().anova();
    let sums = [
        7038.534, 6221.227, 457.895, 139.170, 94.988, 234.247, 18.933, 15.408, 3.525, 7057.467,
    ];
    let freedoms: Vec<_> = anova.rows().map(|row| row.df).collect();
    assert_eq!(freedoms, [6, 1, 1, 2, 1, 1, 29, 20, 9, 35]);
    for (row, sum) in anova.rows().zip(sums) {
        // The paper prints its coded cluster sizes to three decimals, which limits the agreement.
        assert!((row.sum_of_squares - sum).abs() < 0.01, "{row:?}");
    }
    prints_as(anova.model.f, "1796.9");
    prints_as(anova.residual.sum_of_squares, "18.933");
    prints_as(anova.pure_error.unwrap().sum_of_squares, "3.525");
    let lack_of_fit = anova.lack_of_fit.unwrap();
    prints_as(lack_of_fit.f, "1.967");
    prints_as(lack_of_fit.p, "0.1487");
}

#[test]
fn there_is_an_equation_in_real_units_for_each_policy() {
    let equations = paper_surface().equations();
    prints_as(equations.coded.coefficients["policy[LJF]"], "2.4647");
    let paper = [("FCFS", "29.591"), ("FPFS", "27.060"), ("LJF", "32.022")];
    assert_eq!(equations.real.len(), paper.len());
    for (equation, (policy, intercept)) in equations.real.iter().zip(paper) {
        assert_eq!(equation.when["policy"], policy);
        prints_as(equation.coefficients["intercept"], intercept);
        prints_as(equation.coefficients["cluster_size"], "0.193");
        prints_as(equation.coefficients["sched_size*cluster_size"], "-0.0101");
        prints_as(equation.coefficients["sched_size^2"], "0.0025");
    }
}

#[test]
fn fitted_values_are_the_papers_and_none_is_an_outlier() {
    let surface = paper_surface();
    for (run, printed) in [(0, "24.731"), (7, "51.387"), (20, "17.839"), (35, "48.519")] {
        prints_as(surface.predict(&surface.runs().runs[run].setting), printed);
    }
    assert!(surface.diagnostics().outliers.is_empty());
}

#[test]
fn whole_cluster_sizes_fit_a_little_better() {
    let (runs, _) = read_with(
        include_str!("data/makespan-runs.csv"),
        &response("makespan"),
    )
    .unwrap();
    prints_as(
        Surface::fit(&runs, Recipe::default())
            .unwrap()
            .statistics()
            .r2,
        "0.9977",
    );
}

#[test]
fn the_papers_design_has_a_log_determinant_of_33_27() {
    let surface = paper_surface();
    let settings = surface.runs().runs.iter().map(|run| &run.setting);
    prints_as(
        ln_determinant(&surface.runs().factors, Order::Quadratic, settings),
        "33.27",
    );
}

#[test]
fn all_three_models_predict_the_validation_runs_as_well_as_the_papers() {
    let surface = paper_surface();
    let runs = surface.runs();
    let sheet = Sheet::parse(
        include_str!("data/makespan-validation.csv"),
        &["makespan"],
        None,
    );
    let (held_out, _) = sheet.unwrap().runs_like(runs).unwrap();
    let compare = |seed| {
        Comparison::validate(
            &surface,
            &Mlp::train(runs, seed),
            &Rbf::train(runs, seed),
            &held_out,
        )
    };
    let comparisons: Vec<_> = (0..20).map(compare).collect();
    let median = |pick: fn(&Comparison) -> f64| {
        let mut errors: Vec<_> = comparisons.iter().map(pick).collect();
        errors.sort_by(f64::total_cmp);
        errors[9].midpoint(errors[10])
    };
    prints_as(median(|scores| scores.surface.rmse), "0.48");
    assert!(median(|scores| scores.mlp.rmse) <= 0.8);
    assert!(median(|scores| scores.rbf.rmse) <= 2.0);
    assert_eq!(compare(3).mlp.rmse, comparisons[3].mlp.rmse);
    assert_ne!(comparisons[3].mlp.rmse, comparisons[4].mlp.rmse);
}
