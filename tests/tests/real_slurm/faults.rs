//! Nothing is lost, doubled or blocked when a daemon goes away.

use foretime_job::State;
use foretime_protocol::GetStatus;
use foretime_rig::Daemon;
use foretime_tests::{Setup, Site, eventually};

/// The store holds each of u1's jobs once, as completed, and no other.
fn await_completed(site: &Site, count: usize) {
    let states = || {
        let jobs = site.records().into_iter().map(|record| record.job);
        jobs.filter(|job| job.submission.user == "u1")
            .map(|job| job.state)
            .collect::<Vec<_>>()
    };
    eventually(states, |states| *states == vec![State::Completed; count]);
    site.await_watcher();
    assert_eq!(states().len(), count);
}

fn await_faults(site: &Site, present: bool) {
    eventually(
        || site.client.call(&GetStatus {}).unwrap().faults,
        |faults| faults.is_empty() != present,
    );
}

fn check_sbatch_works(site: &Site) {
    for job in [(); 5].map(|()| site.submit_for(1, "")) {
        job.await_state("COMPLETED");
        assert_eq!(
            (job.field("TimeLimit"), job.time_min(), job.tag()),
            ("00:30:00".into(), None, None)
        );
    }
    assert_eq!(site.user("srun echo hello | tail -n 1"), "hello");
}

fn await_estimates_at_submission(site: &Site) {
    let log = || {
        site.user("sbatch --test-only nap.sh");
        site.cluster.log(Daemon::Slurmctld)
    };
    eventually(log, |log| log.contains("the server answers again"));
    site.submit("--hold").await_time_min(Some(1));
}

#[test]
fn sbatch_works_while_the_server_is_down_and_its_jobs_are_learned_later() {
    Setup::default().run(|site| {
        site.teach();
        site.kill(Daemon::Server);
        check_sbatch_works(site);
        site.start(Daemon::Server);
        await_completed(site, 12);
        await_estimates_at_submission(site);
    });
}

#[test]
fn sbatch_works_while_the_server_is_hung() {
    Setup::default().run(|site| {
        site.teach();
        site.freeze(Daemon::Server);
        check_sbatch_works(site);
        assert!(
            site.cluster
                .log(Daemon::Slurmctld)
                .contains("no answer within")
        );
        site.thaw(Daemon::Server);
        await_completed(site, 12);
        await_estimates_at_submission(site);
    });
}

#[test]
fn jobs_that_end_while_slurmctld_is_away_are_recorded_once() {
    Setup::default().slurm_conf("MessageTimeout=5").run(|site| {
        site.teach();
        site.submit_for(4, "")
            .await_detail(|detail| detail.record.job.start.is_some());
        let waiting = site.submit_for(1, "--hold");
        waiting.await_time_min(Some(1));
        let waiting = waiting.id;
        site.stop(Daemon::Slurmctld);
        await_faults(site, true);

        site.start(Daemon::Slurmctld);
        await_faults(site, false);
        site.job(&waiting).await_time_min(Some(1));
        site.user(&format!("scontrol release {waiting}"));
        await_completed(site, 8);
    });
}

#[test]
fn jobs_that_end_while_slurmdbd_is_away_are_recorded_once() {
    Setup::default().with_accounting().run(|site| {
        site.stop(Daemon::Slurmdbd);
        site.teach();
        await_faults(site, true);
        site.start(Daemon::Slurmdbd);
        eventually(
            || site.admin("sacct -aXn --state=CD -S now-1hour -E now | wc -l"),
            |count| count == "6",
        );
        await_faults(site, false);
        await_completed(site, 6);
        site.submit("--hold").await_time_min(Some(1));
    });
}

#[test]
fn a_job_that_ends_while_munge_is_away_keeps_its_measurements() {
    Setup::default().with_agents().run(|site| {
        let script = "until [ -e go ]; do sleep 0.2; done; touch done";
        let job = site.sbatch("u1", &format!("--wrap '{script}'"));
        job.await_detail(|detail| detail.record.job.start.is_some());
        let id = job.id;
        site.stop(Daemon::Munged);
        site.admin("sleep 2; touch go; until [ -e done ]; do sleep 0.2; done; sleep 2");
        assert!(site.attempt("foretime jobs").unwrap_err().contains("munge"));

        site.start(Daemon::Munged);
        await_completed(site, 1);
        site.job(&id)
            .await_detail(|detail| detail.record.measured.is_some());
    });
}

#[test]
fn a_backup_controller_with_no_server_takes_jobs() {
    Setup::default()
        .with_backup()
        .slurm_conf("MessageTimeout=5")
        .run(|site| {
            site.teach();
            site.admin("scontrol takeover");
            eventually(|| site.attempt("squeue"), Result::is_ok).unwrap();
            let jobs = [(); 3].map(|()| site.submit_for(1, ""));
            jobs.iter().for_each(|job| job.await_state("COMPLETED"));
            let log = site.cluster.log(Daemon::BackupSlurmctld);
            assert_eq!(
                log.matches("jobs pass without estimates").count(),
                1,
                "{log}"
            );
            await_completed(site, 9);
        });
}
