use foretime_study::{Factor, Goal, Grid, Recipe, Search, Setting, Surface};

use crate::{assignments, fails_with, fit, paper_surface, table};

fn shown(factors: &[Factor], setting: &Setting) -> String {
    let cells: Vec<_> = factors
        .iter()
        .zip(setting)
        .map(|(factor, &value)| factor.show(value))
        .collect();
    cells.join(" ")
}

fn best(surface: &Surface, at: &[&str], goals: &[&str], each: &[usize]) -> Vec<String> {
    let factors = &surface.runs().factors;
    let grid = Grid::new(factors, &assignments(at), |place| !each.contains(&place)).unwrap();
    let goals: Vec<Goal> = goals.iter().map(|goal| goal.parse().unwrap()).collect();
    let found = Search { surface, grid }.best(&goals, each, 1).unwrap();
    found
        .iter()
        .map(|found| shown(factors, &found.setting))
        .collect()
}

#[test]
fn as_in_the_paper_the_largest_cluster_and_fpfs_are_best_at_every_size() {
    let expected = ["73 24 FPFS", "107 24 FPFS", "146 24 FPFS", "177 24 FPFS"];
    assert_eq!(best(&paper_surface(), &[], &[], &[0]), expected);
}

#[test]
fn goals_are_traded_by_their_weights() {
    let surface = paper_surface();
    let best = |goals| best(&surface, &["sched_size=177"], goals, &[]).remove(0);
    assert_eq!(best(&["cluster_size=min"]), "177 18 FPFS");
    assert_eq!(best(&["cluster_size=min:9"]), "177 16 FPFS");
    assert_eq!(best(&["Makespan=max"]), "177 16 LJF");
    assert_eq!(best(&["makespan=49.94"]), "177 20 FPFS");
}

#[test]
fn the_search_finds_a_minimum_between_the_runs() {
    let bowl = fit(
        &table(5, |a, b| (a - 1.4).powi(2) + (b - 2.6).powi(2)),
        Recipe::default(),
    )
    .unwrap();
    assert_eq!(best(&bowl, &[], &[], &[]), ["1.4 2.6"]);
    assert_eq!(
        best(&bowl, &["a=0..4:0.001", "b=0..4:0.001"], &[], &[]),
        ["1.4 2.6"]
    );
}

#[test]
fn the_smallest_cluster_is_whole_and_the_safe_one_allows_for_noise() {
    let surface = &paper_surface();
    let factors = &surface.runs().factors;
    let grid = Grid::new(factors, &assignments(&["sched_size=177"]), |place| {
        place == 1
    })
    .unwrap();
    let search = Search { surface, grid };
    let show = |setting: &Option<Setting>| {
        setting
            .as_ref()
            .map_or("none".into(), |setting| shown(factors, setting))
    };
    let cases = search.smallest(1, 47.0, 0.95).unwrap();
    let answers: Vec<_> = cases
        .iter()
        .map(|case| [show(&case.expected), show(&case.safe)])
        .collect();
    assert_eq!(
        answers,
        [
            ["177 24 FCFS", "none"],
            ["177 22 FPFS", "177 23 FPFS"],
            ["none", "none"]
        ]
    );
    assert_eq!(shown(factors, &cases[2].best), "177 24 LJF");
    fails_with(search.smallest(2, 47.0, 0.95), "has levels, not amounts");
}

#[test]
fn a_setting_that_the_study_lacks_is_refused() {
    let surface = paper_surface();
    let grid = |at| Grid::new(&surface.runs().factors, &assignments(at), |_| false);
    fails_with(grid(&["nodes=3"]), "there is no factor \"nodes\"");
    fails_with(
        grid(&["policy=easy"]),
        "its levels are [\"FCFS\", \"FPFS\", \"LJF\"]",
    );
    fails_with(grid(&["cluster_size=big"]), "takes numbers");
}
