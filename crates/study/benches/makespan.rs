//! The makespan paper's figures beside ours, and the time that a fit and a design take.

use std::time::Duration;

use foretime_study::{
    Assignment, Columns, Comparison, Error, Factor, Mlp, Order, Plan, Rbf, Recipe, Run, Runs,
    Sheet, Surface, ln_determinant,
};
use nix::time::ClockId;

const RUNS: &str = include_str!("../tests/study/data/makespan-runs-as-fitted.csv");
const WHOLE: &str = include_str!("../tests/study/data/makespan-runs.csv");
const VALIDATION: &str = include_str!("../tests/study/data/makespan-validation.csv");
const SEEDS: u64 = 20;

fn main() -> Result<(), Error> {
    let runs = read(RUNS, "makespan")?;
    let surface = Surface::fit(&runs, Recipe::default())?;
    let (held_out, _) = Sheet::parse(VALIDATION, &["makespan"], None)?.runs_like(&runs)?;
    fit(&surface)?;
    models(&surface, &held_out)?;
    designs(&runs)?;
    speed()
}

fn read(text: &str, response: &str) -> Result<Runs, Error> {
    let columns = Columns {
        response: response.into(),
        ..Columns::default()
    };
    Ok(Sheet::parse(text, &[response], None)?.runs(&columns)?.0)
}

fn factors(specs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Factor>, Error> {
    let parse = |spec: &str| spec.parse::<Assignment>().map_err(Error::Invalid);
    specs
        .into_iter()
        .map(|spec| Ok(Factor::from(&parse(spec.as_ref())?)))
        .collect()
}

fn fit(surface: &Surface) -> Result<(), Error> {
    let (statistics, anova) = (surface.statistics(), surface.anova());
    println!(
        "{}\n\n{:<22}{:>10}{:>10}",
        surface.equations().coded.text,
        "",
        "ours",
        "paper"
    );
    for (name, ours, paper) in [
        ("R2", Some(statistics.r2), "0.9973"),
        ("adjusted R2", Some(statistics.adjusted_r2), "0.9968"),
        ("predicted R2", statistics.predicted_r2, "0.9960"),
        ("F", anova.model.f, "1796.855"),
        ("residual SS", Some(anova.residual.sum_of_squares), "18.933"),
        (
            "pure error SS",
            anova.pure_error.map(|row| row.sum_of_squares),
            "3.525",
        ),
        (
            "lack-of-fit F",
            anova.lack_of_fit.and_then(|row| row.f),
            "1.967",
        ),
        (
            "adequate precision",
            statistics.adequate_precision,
            "121.948",
        ),
        ("RMSE", Some(statistics.rmse), "0.725"),
        ("mean deviation, %", statistics.mean_deviation_pct, "1.80"),
    ] {
        let places = paper
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        println!(
            "{name:<22}{:>10.places$}{paper:>10}",
            ours.unwrap_or(f64::NAN)
        );
    }
    let whole = Surface::fit(&read(WHOLE, "makespan")?, Recipe::default())?;
    println!("R2 with whole cluster sizes {:.4}", whole.statistics().r2);
    if let Some(power) = surface.diagnostics().box_cox {
        println!(
            "Box-Cox power {} ({} to {}); the paper keeps 1",
            power.best, power.low, power.high
        );
    }
    Ok(())
}

fn models(surface: &Surface, held_out: &[Run]) -> Result<(), Error> {
    let runs = surface.runs();
    let validate = |seed| {
        Comparison::validate(
            surface,
            &Mlp::train(runs, seed),
            &Rbf::train(runs, seed),
            held_out,
        )
    };
    let crossed = (0..SEEDS).map(|seed| Comparison::cross_validate(surface, seed));
    println!("\nRMSE over {SEEDS} seeds: median (least to most)");
    spread(
        "validation runs",
        &(0..SEEDS).map(validate).collect::<Vec<_>>(),
    );
    spread("cross-validation", &crossed.collect::<Result<Vec<_>, _>>()?);
    println!("paper: surface 0.53 and MLP 0.65 on the validation runs, RBF 2.014 in its Table 6");
    Ok(())
}

fn spread(title: &str, comparisons: &[Comparison]) {
    let summary = |pick: fn(&Comparison) -> f64| {
        let mut values: Vec<_> = comparisons.iter().map(pick).collect();
        values.sort_by(f64::total_cmp);
        let (count, median) = (
            values.len(),
            values[values.len() / 2 - 1].midpoint(values[values.len() / 2]),
        );
        format!("{median:.2} ({:.2} to {:.2})", values[0], values[count - 1])
    };
    let (surface, mlp, rbf) = (
        summary(|c| c.surface.rmse),
        summary(|c| c.mlp.rmse),
        summary(|c| c.rbf.rmse),
    );
    println!("{title:<18} surface {surface}  MLP {mlp}  RBF {rbf}");
}

fn designs(runs: &Runs) -> Result<(), Error> {
    let theirs = ln_determinant(
        &runs.factors,
        Order::Quadratic,
        runs.runs.iter().map(|run| &run.setting),
    );
    println!(
        "\nln det(X'X) of 36 runs with 9 replicates; the paper's is {:.2}",
        theirs.unwrap_or(f64::NAN)
    );
    let factors = factors([
        "sched_size=73,107,146,177",
        "cluster_size=16..24",
        "policy=FCFS,FPFS,LJF",
    ])?;
    for lack_of_fit in [0, 5, 9, 12, 15] {
        let (factors, order) = (factors.clone(), Order::Quadratic);
        let design = Plan {
            factors,
            order,
            runs: Some(36),
            replicates: 9,
            lack_of_fit,
            seed: 1,
        }
        .design()?;
        println!(
            "{lack_of_fit:>2} lack-of-fit points: {:.2}",
            design.ln_determinant
        );
    }
    Ok(())
}

fn speed() -> Result<(), Error> {
    println!(
        "\n{:>8}{:>8}{:>10}{:>10}{:>14}",
        "factors", "runs", "design s", "surface s", "comparison s"
    );
    for (count, size) in [(3, 36), (10, 200), (20, 1000)] {
        let factors = factors((0..count).map(|place| format!("x{place}=-5..5")))?;
        let plan = Plan {
            factors,
            order: Order::Quadratic,
            runs: Some(size),
            replicates: 5,
            lack_of_fit: 5,
            seed: 1,
        };
        let (design, design_s) = timed(|| plan.design());
        let runs = design?
            .runs
            .into_iter()
            .zip(0..)
            .map(|((setting, _), line)| {
                let noise = (line as f64 * 1e3).sin();
                let response = 50.0 + setting[0].as_f64() * setting[1].as_f64() + noise;
                Run {
                    line,
                    setting,
                    response,
                }
            });
        let runs = Runs {
            factors: plan.factors,
            response: "y".into(),
            runs: runs.collect(),
        };
        let (surface, surface_s) = timed(|| Surface::fit(&runs, Recipe::default()));
        let surface = surface?;
        let (comparison, comparison_s) = timed(|| Comparison::cross_validate(&surface, 1));
        comparison?;
        println!("{count:>8}{size:>8}{design_s:>10.3}{surface_s:>10.3}{comparison_s:>14.3}");
    }
    Ok(())
}

/// The result, and the seconds of CPU time that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let now = || {
        Duration::from(
            ClockId::CLOCK_PROCESS_CPUTIME_ID
                .now()
                .expect("Linux has this clock"),
        )
    };
    let start = now();
    (work(), (now() - start).as_secs_f64())
}
