//! A design's runs in the simulator, on all cores.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use foretime_job::Fingerprint;
use foretime_simulate::{ClosedLoop, Machine, Policy, Replay, Rule, Schedule, Setting};
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::Args;
use super::jobs::{self, Squares};
use super::results::{Outcome, Results};
use super::trials::{Estimates, SCHED_SIZE, Trial, Trials};
use crate::simulate::source::scheduler;
use crate::study::show;

/// Each run draws workloads of its own, so that replicates measure the noise that all runs have.
pub fn squares<'a>(args: &Args, trials: &'a Trials) -> Result<Results<'a>> {
    let squares = Squares::of(trials)?;
    let draws = if args.same_jobs { 1 } else { args.draws };
    let jobs = if args.same_jobs {
        "same-jobs".to_owned()
    } else {
        format!("draws={draws}")
    };
    let (widest, seed) = (squares.widest(), args.seed);
    let setup = format!("simulator square widest={widest} seed={seed} {jobs}");
    let results = Results::open(&args.out, trials, setup)?;
    in_parallel(results, |trial| {
        let mut mean = [0.0; 4];
        for draw in 0..draws {
            let own = || {
                Fingerprint::of(format!("{} {} {draw}", args.seed, trial.run))
                    .0
                    .get()
            };
            let workload =
                squares.workload(trial, if args.same_jobs { args.seed } else { own() })?;
            let values = outcome(&workload.schedule(jobs::policy(trial))).0;
            mean.iter_mut()
                .zip(values)
                .for_each(|(mean, value)| *mean += value / f64::from(draws));
        }
        Ok(Outcome(mean))
    })
}

pub fn replay<'a>(args: &Args, trials: &'a Trials) -> Result<Results<'a>> {
    trials.require("a history", &[], &[SCHED_SIZE])?;
    let source = args.history.load()?;
    let rule = source.rule.unwrap_or(Rule::Limit);
    let sized = |cpus: Option<_>| Machine {
        cpus: cpus.or(source.machine.cpus),
        ..source.machine
    };
    // Every run gets the same jobs, or a small cluster would gain by losing the wide ones.
    let common = Replay::new(&source.jobs, sized(trials.smallest_cluster()))?;
    let (jobs, smallest) = (common.jobs(), common.workload().cpus());
    if let wide @ 1.. = common.gaps().too_wide {
        show::warn(&[format!(
            "{wide} jobs of over {smallest} processors are left out of every run"
        )]);
    }
    let setup = format!(
        "simulator history of {} jobs ({:08x}) fitting {smallest} processors under {}",
        jobs.len(),
        fingerprint(&common).0.get() >> 32,
        scheduler(rule)
    );
    in_parallel(Results::open(&args.out, trials, setup)?, |trial| {
        let replay = Replay::new(
            jobs.iter().copied(),
            sized(trial.cluster_size.or(Some(smallest))),
        )?;
        Ok(replay_once(&replay, trial, rule))
    })
}

/// Tells apart histories that differ in any task, or in whose it is.
fn fingerprint(replay: &Replay) -> Fingerprint {
    let tasks = replay.workload().tasks().iter().zip(replay.jobs());
    let lines = tasks.map(|(task, job)| {
        let (submit, run, limit) = (task.submit.0, task.run.0, task.limit.0);
        format!(
            "{submit} {} {run} {limit} {}\n",
            task.cpus, job.submission.user
        )
    });
    Fingerprint::of(String::from_iter(lines))
}

fn replay_once(replay: &Replay, trial: &Trial, rule: Rule) -> Outcome {
    let (workload, policy) = (replay.workload(), trial.policy.unwrap_or(Policy::Easy));
    let implied = trial
        .quantile
        .map_or(Estimates::Request, |_| Estimates::Foretime);
    outcome(&match trial.estimates.unwrap_or(implied) {
        Estimates::Request => workload.schedule(policy),
        Estimates::True => workload.schedule_knowing_runs(policy),
        Estimates::Foretime => {
            let quantile = trial.quantile.unwrap_or(Setting::DEFAULT.quantile);
            let setting = Setting {
                quantile,
                ..Setting::DEFAULT
            };
            workload.schedule_with(policy, rule, &mut ClosedLoop::new(replay, setting, true))
        }
    })
}

fn outcome(schedule: &Schedule) -> Outcome {
    let waits = schedule.waits();
    Outcome([
        schedule.makespan().as_f64(),
        waits.mean_wait_s,
        waits.mean_bounded_slowdown,
        schedule.utilization(),
    ])
}

/// Results are written in the design's order, so the file does not depend on the number of cores.
fn in_parallel<'a>(
    mut results: Results<'a>,
    simulate: impl Fn(&Trial) -> Result<Outcome> + Sync,
) -> Result<Results<'a>> {
    let pending = results.pending();
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        let (pending, simulate) = (&pending, &simulate);
        // After an error nobody listens, and the failure to send stops the workers.
        scope.spawn(move || {
            let trials = pending.iter().enumerate().par_bridge();
            trials.try_for_each(|(place, trial)| sender.send((place, simulate(trial))).ok())
        });
        let (mut early, mut next) = (BTreeMap::new(), 0);
        for (place, outcome) in outcomes {
            early.insert(place, outcome);
            while let Some(outcome) = early.remove(&next) {
                results.add(pending[next], outcome?)?;
                next += 1;
            }
        }
        anyhow::Ok(())
    })?;
    Ok(results)
}
