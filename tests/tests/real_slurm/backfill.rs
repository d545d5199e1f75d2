//! The first promise: an estimate starts a job sooner, and never ends it.

use foretime_job::{Seconds, State};
use foretime_protocol::Action;
use foretime_rig::Daemon;
use foretime_tests::{Setup, eventually};

/// It runs a step once its estimate has long passed, and reports a signal that came early.
const OVERSTAYER: &str = "#!/bin/sh\ntrap 'echo signalled' USR1\nsleep $NAP\nsrun echo step\n";

#[test]
fn a_backfilled_job_outlives_its_estimate_by_two_minutes_and_completes() {
    Setup::default().run(|site| {
        site.write("nap.sh", OVERSTAYER);
        site.teach();
        site.make_hole();
        let plain = site.submit("--comment=foretime:off");
        let job = site.submit_for(181, "--signal=B:USR1@10");
        job.await_state("RUNNING");
        assert_eq!(job.time_min(), Some(1));
        assert_eq!(job.field("Scheduler"), "Backfill");

        std::thread::sleep(std::time::Duration::from_secs(175));
        let detail = job.await_detail(|detail| detail.record.job.state.has_ended());
        assert_eq!(job.fate(), "COMPLETED 00:30:00");
        assert_eq!(site.admin(&format!("cat slurm-{job}.out")), "step");
        assert_eq!(plain.fate(), "PENDING 00:30:00");

        assert_eq!(detail.record.job.state, State::Completed);
        assert!(detail.record.job.run > Some(Seconds(180)));
        assert_eq!(
            detail.record.estimate.unwrap().soft_limit_s,
            Some(Seconds::MINUTE)
        );
        let set = Action::Set {
            soft_limit_s: Seconds::MINUTE,
        };
        assert!(detail.changes.iter().any(|change| change.action == set));
        assert!(
            site.user(&format!("foretime show {job}"))
                .contains(&set.to_string())
        );
    });
}

#[test]
fn the_limit_survives_a_restart_and_a_requeue_with_foretime_gone() {
    Setup::default().run(|site| {
        site.teach();
        site.make_hole();
        let job = site.submit("");
        job.await_state("RUNNING");
        assert_eq!((job.time_min(), job.time_told()), (Some(1), 1800));
        let id = job.id;

        site.kill(Daemon::Server);
        site.cluster.reconfigure(&["JobSubmitPlugins="]).unwrap();
        let job = site.job(&id);
        assert_eq!(job.fate(), "RUNNING 00:30:00");

        site.admin(&format!("scontrol requeue {job}"));
        job.await_state("PENDING");
        // Otherwise the node refuses the job's credential until the old one has expired.
        std::thread::sleep(std::time::Duration::from_secs(2));
        site.admin(&format!("scontrol update JobId={job} StartTime=now"));
        eventually(|| job.fate(), |fate| fate == "RUNNING 00:30:00");
        assert_eq!(job.field("Restarts"), "1");
    });
}

#[test]
fn a_job_backfilled_on_licences_keeps_its_limit() {
    let setup = Setup::default().slurm_conf("Licenses=solver:3");
    setup
        .scheduler_parameters("time_min_as_soft_limit,bf_licenses")
        .run(|site| {
            site.teach();
            site.sbatch("u3", "--time=10 --licenses=solver nap.sh")
                .await_state("RUNNING");
            site.sbatch("u3", "--time=10 --licenses=solver:3 nap.sh");
            let plain = site.submit("--licenses=solver --comment=foretime:off");
            let job = site.submit("--licenses=solver");
            job.await_state("RUNNING");
            assert_eq!(
                (job.fate(), job.time_told()),
                ("RUNNING 00:30:00".into(), 1800)
            );
            assert_eq!(plain.state(), "PENDING");
        });
}
