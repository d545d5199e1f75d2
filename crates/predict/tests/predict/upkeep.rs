//! Reports that come twice, late or never; erasure; snapshots.

use foretime_job::{Class, Job, Seconds, State};
use foretime_predict::{Basis, Predictor, Query, evaluation};

use crate::jobs::{Site, ask, busy_history};

fn snapshot(predictor: &Predictor) -> Vec<u8> {
    postcard::to_stdvec(predictor).unwrap()
}

fn states(site: &Site) -> Vec<State> {
    let submission = ask("u1", "job", 60);
    let neighbours = site
        .predictor
        .neighbours(&Query::new(&submission, site.now), usize::MAX);
    let mut states: Vec<_> = neighbours.iter().map(|job| job.state).collect();
    states.sort_by_key(|state| state.as_str());
    states
}

#[test]
fn a_job_told_twice_or_out_of_order_counts_once() {
    let mut site = Site::default();
    site.run(&ask("u1", "job", 60), [100]);
    let job = site.job(&ask("u1", "job", 60), 100);
    site.now = site.now + Seconds(50);
    site.predictor.started(&job);
    site.predictor.started(&job);
    assert_eq!(states(&site), [State::Completed, State::Running]);
    site.finish(&job);
    site.finish(&job);
    site.predictor.started(&job);
    assert_eq!(states(&site), [State::Completed; 2]);
}

#[test]
fn a_job_whose_end_never_comes_ages_out() {
    let mut site = Site::default();
    site.run(&ask("u1", "job", 60), [100]);
    for _ in 0..2000 {
        let job = site.job(&ask("u1", "job", 60), 0);
        site.predictor.started(&job);
    }
    site.now = site.now + Seconds::DAY;
    assert_eq!(states(&site), [State::Completed]);
    let job = site.job(&ask("u1", "job", 60), 0);
    site.predictor.started(&job);
    site.now = site.now + Seconds::MINUTE;
    assert_eq!(states(&site), [State::Completed, State::Running]);
}

#[test]
fn a_job_that_never_ran_or_has_not_ended_teaches_nothing() {
    let mut site = Site::default();
    site.run(&ask("u1", "job", 60), [100]);
    let (job, before) = (
        site.job(&ask("u1", "job", 60), 100),
        snapshot(&site.predictor),
    );
    site.predictor.finished(&Job {
        state: State::Running,
        ..job.clone()
    });
    site.predictor.finished(&Job {
        state: State::Cancelled,
        run: None,
        start: None,
        ..job
    });
    assert_eq!(snapshot(&site.predictor), before);
}

#[test]
fn a_revision_changes_with_what_the_users_answers_rest_on() {
    let mut site = Site::default();
    site.run(&ask("u1", "job", 60), [100]);
    let (own, newcomers) = (site.predictor.revision("u1"), site.predictor.revision("u9"));
    site.run(&ask("u2", "job", 60), [100]);
    assert_eq!(site.predictor.revision("u1"), own);
    assert_ne!(site.predictor.revision("u9"), newcomers);
    let job = site.job(&ask("u1", "job", 60), 100);
    let changes: [fn(&mut Predictor, &Job); 4] = [
        Predictor::started,
        Predictor::finished,
        |predictor, job| predictor.amend(job, Some(Class::Idle)),
        |predictor, _| predictor.forget("u1"),
    ];
    for change in changes {
        let before = site.predictor.revision("u1");
        change(&mut site.predictor, &job);
        assert_ne!(site.predictor.revision("u1"), before);
    }
}

#[test]
fn a_forgotten_user_leaves_no_trace() {
    let mut site = Site::default();
    let mut submission = ask("u1-secret", "secret-job", 60);
    submission.account = Some("secret-account".into());
    site.run(&submission, [100; 3]);
    site.predictor.forget("u1-secret");
    assert!(
        !snapshot(&site.predictor)
            .windows(6)
            .any(|bytes| bytes == b"secret")
    );
    assert_eq!(
        site.predict(&submission),
        Site::default().predict(&submission)
    );
    assert_eq!(site.predict(&submission).basis, Basis::None);
}

#[test]
fn a_snapshot_goes_on_as_the_original_does() {
    let jobs = busy_history(2, 400);
    let (mut original, _) = evaluation::learn(&jobs[..300]);
    let mut restored: Predictor = postcard::from_bytes(&snapshot(&original)).unwrap();
    for job in &jobs[300..] {
        let query = Query::of(job, job.submission.at);
        assert_eq!(restored.explain(&query), original.explain(&query));
        restored.finished(job);
        original.finished(job);
    }
}

#[test]
fn a_users_memory_stops_growing() {
    let mut site = Site::default();
    site.run(&ask("u1", "job", 60), [100; 200]);
    let full = snapshot(&site.predictor).len();
    site.run(&ask("u1", "job", 60), [100; 400]);
    assert!(snapshot(&site.predictor).len() < full * 21 / 20);
}
