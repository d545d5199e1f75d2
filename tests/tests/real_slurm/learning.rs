//! Finished jobs reach the store and the predictor, each beside its estimate.

use foretime_job::{Seconds, State};
use foretime_rig::Slurm;
use foretime_tests::{Setup, Site, eventually};

fn check_outcomes(site: &mut Site) {
    site.teach();
    let job = site.submit_for(3, "");
    let failed = site.sbatch("u2", "--job-name='a|b c' --wrap 'exit 3'");
    let cancelled = site.submit("--hold");
    cancelled.await_detail(|_| true);
    site.user(&format!("scancel {cancelled}"));

    let record = job
        .await_detail(|detail| detail.record.job.state == State::Completed)
        .record;
    assert!(record.job.run >= Some(Seconds(3)));
    assert_eq!(record.estimate.unwrap().estimate_s, Some(Seconds::MINUTE));
    let failed = failed
        .await_detail(|detail| detail.record.job.state == State::Failed)
        .record
        .job;
    assert_eq!(
        (failed.exit_code, failed.submission.name.as_deref()),
        (Some(3), Some("a|b c"))
    );
    let cancelled = cancelled.await_detail(|detail| detail.record.job.state == State::Cancelled);
    assert_eq!(cancelled.record.job.run, None);

    site.await_watcher();
    let listed = |user| {
        let jobs: Vec<serde_json::Value> =
            serde_json::from_str(&site.attempt_as(user, "foretime jobs --json").unwrap()).unwrap();
        jobs.len()
    };
    assert_eq!((listed("u1"), listed("u2")), (8, 1));
}

#[test]
fn jobs_are_learned_from_without_slurmdbd() {
    Setup::default().run(check_outcomes);
}

#[test]
fn jobs_are_learned_from_once_with_slurmdbd() {
    Setup::default().with_accounting().run(check_outcomes);
}

#[test]
fn jobs_are_learned_from_on_22_05() {
    Setup::default()
        .slurm(Slurm::Bookworm)
        .with_accounting()
        .run(check_outcomes);
}

#[test]
fn an_estimate_stays_beside_its_outcome_when_another_tool_overwrites_the_tag() {
    // The watcher's next pass must come after the tag has gone.
    Setup::default()
        .foretime_conf("slurm.interval = '5s'")
        .run(|site| {
            site.teach();
            let job = eventually(
                || site.submit_for(1, "--hold").id,
                |id| site.job(id).tag().is_some(),
            );
            let job = site.job(&job);
            site.admin(&format!(
                "scontrol update JobId={job} AdminComment=JS1:other && scontrol release {job}"
            ));
            let record = job
                .await_detail(|detail| detail.record.job.state == State::Completed)
                .record;
            assert_eq!(record.estimate.unwrap().estimate_s, Some(Seconds::MINUTE));
            assert!(job.field("AdminComment").starts_with("JS1:other"));
        });
}
