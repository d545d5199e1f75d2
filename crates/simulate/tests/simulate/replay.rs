//! Histories as workloads, and the predictor in the loop.

use foretime_job::{Cpus, Job, Limit, Seconds, State};
use foretime_simulate::{ClosedLoop, Gaps, Machine, Policy, Replay, Rule, Setting};

use crate::job;

fn machine(cpus: u32) -> Machine {
    Machine {
        cpus: Some(Cpus(cpus)),
        as_requested: false,
    }
}

/// The estimate with which the last job started.
fn last_estimate(history: &[Job], setting: Setting, in_queue: bool) -> Option<Seconds> {
    let replay = Replay::new(history, machine(1)).unwrap();
    let mut foretime = ClosedLoop::new(&replay, setting, in_queue);
    (replay.workload()).schedule_with(Policy::Easy, Rule::Limit, &mut foretime);
    foretime.into_estimates().pop().unwrap()
}

/// Like jobs of 10 minutes that ask for 10 hours, each over before the next comes.
fn routine() -> Vec<Job> {
    (0..30)
        .map(|n| job("u1", n * 1000, 1, 600, 36_000))
        .collect()
}

#[test]
fn what_cannot_be_replayed_is_counted() {
    let mut history = routine();
    history[0].run = None;
    history[1].state = State::Running;
    history[2].allocated_cpus = Some(Cpus(2));
    history[3].submission.limit = Limit::Unlimited;
    let replay = Replay::new(&history, machine(1)).unwrap();
    let gaps = Gaps {
        not_run: 2,
        too_wide: 1,
        no_limit: 1,
    };
    assert_eq!(replay.gaps(), gaps);
    assert_eq!(replay.workload().tasks()[0].limit, Seconds(36_000));
}

#[test]
fn an_unknown_machine_is_as_large_as_its_busiest_moment() {
    let history = [
        job("u1", 0, 4, 100, 100),
        job("u2", 50, 3, 100, 100),
        job("u3", 100, 2, 100, 100),
    ];
    let replay = Replay::new(&history, Machine::default()).unwrap();
    assert_eq!(replay.workload().cpus(), Cpus(7));
}

#[test]
fn a_routine_job_gets_an_estimate_in_whole_minutes_near_its_run_time() {
    let estimate = last_estimate(&routine(), Setting::DEFAULT, false).unwrap();
    assert!(
        (600..=900).contains(&estimate.0) && estimate.0.is_multiple_of(60),
        "{estimate}"
    );
}

#[test]
fn the_predictor_learns_from_simulated_ends_and_not_from_recorded_ones() {
    // By the record they all ran at once, but in the simulation they wait behind this one.
    let mut history = routine();
    history.insert(0, job("u2", 0, 1, 30_000, 36_000));
    assert_eq!(last_estimate(&history, Setting::DEFAULT, false), None);
}

#[test]
fn a_waiting_job_is_estimated_again_once_its_like_have_ended() {
    let batch: Vec<_> = (0..30).map(|n| job("u1", n, 1, 600, 36_000)).collect();
    assert_eq!(last_estimate(&batch, Setting::DEFAULT, false), None);
    assert!(last_estimate(&batch, Setting::DEFAULT, true).is_some());
}

#[test]
fn jobs_that_the_server_would_leave_alone_get_no_estimate() {
    let changes: [fn(&mut Job); 4] = [
        |job| job.array = Some("7".into()),
        |job| job.id = "7+1".into(),
        |job| job.submission.limit = Limit::Unlimited,
        // No estimate in whole minutes is below this.
        |job| job.submission.limit = Limit::Of(Seconds(60)),
    ];
    for change in changes {
        let mut history = routine();
        history.iter_mut().for_each(change);
        assert_eq!(last_estimate(&history, Setting::DEFAULT, true), None);
    }
}

#[test]
fn max_limit_leaves_out_jobs_that_ask_for_more() {
    let up_to = |seconds| Setting {
        max_limit: Some(Seconds(seconds)),
        ..Setting::DEFAULT
    };
    assert!(last_estimate(&routine(), up_to(36_000), true).is_some());
    assert_eq!(last_estimate(&routine(), up_to(35_999), true), None);
}
