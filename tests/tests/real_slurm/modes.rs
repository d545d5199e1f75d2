//! The switches that admins and users have: modes, pause, opting out, and messages.

use foretime_protocol::{Tag, Withheld};
use foretime_rig::Daemon;
use foretime_tests::{Setup, eventually};

#[test]
fn observe_mode_tags_a_job_and_leaves_its_scheduling_alone() {
    Setup::default()
        .foretime_conf("estimates.mode = 'observe'")
        .run(|site| {
            site.teach();
            site.make_hole();
            let trio = site.trio("");
            trio.assert_held_back(Withheld::Observing);
            let tag = trio.ours.tag().unwrap();
            assert_eq!((tag.estimate.unwrap().minutes(), tag.soft_limit), (1, None));
        });
}

#[test]
fn observe_mode_without_tags_still_keeps_each_estimate() {
    Setup::default()
        .foretime_conf("estimates = { mode = 'observe', tag = false }")
        .run(|site| {
            site.teach();
            let job = site.submit("--hold");
            job.assert_withheld(Withheld::Observing);
            assert_eq!(job.field("AdminComment"), "");
        });
}

#[test]
fn modes_can_differ_by_partition_account_and_user() {
    let modes = "[estimates]\nmode = 'observe'\npartitions.pilot = 'soft'\naccounts.keen = 'soft'\nusers.u2 = 'soft'";
    let pilot = "PartitionName=pilot Nodes=ALL DefaultTime=30";
    Setup::default()
        .slurm_conf(pilot)
        .foretime_conf(modes)
        .run(|site| {
            site.teach();
            site.submit("--hold").assert_withheld(Withheld::Observing);
            site.submit("--hold --partition=pilot")
                .await_time_min(Some(1));
            site.submit("--hold --account=keen").await_time_min(Some(1));
            let lessons = [(); 6].map(|()| site.sbatch("u2", "--time=30 --wrap 'sleep 1'"));
            lessons.iter().for_each(|job| job.await_state("COMPLETED"));
            site.sbatch("u2", "--hold --time=30 --wrap 'sleep 1'")
                .await_time_min(Some(1));
        });
}

#[test]
fn pause_and_resume_switch_at_once_and_a_pause_outlasts_a_restart() {
    Setup::default().run(|site| {
        site.teach();
        let earlier = site.submit("--hold");
        earlier.await_time_min(Some(1));
        assert!(site.attempt_as("u1", "foretime pause").is_err());
        site.admin("foretime pause");
        assert_eq!(site.submit("--hold").time_min(), None);
        earlier.await_time_min(None);

        site.kill(Daemon::Server);
        site.start(Daemon::Server);
        let later = site.submit("--hold");
        later.assert_withheld(Withheld::Paused);
        site.admin("foretime resume");
        later.await_time_min(Some(1));
    });
}

#[test]
fn a_job_that_opts_out_is_not_touched() {
    Setup::default().run(|site| {
        site.teach();
        let job = site.submit("--hold --comment=foretime:off");
        job.await_reason(Withheld::OptedOut);
        site.await_watcher();
        assert_eq!(
            (job.time_min(), job.field("AdminComment")),
            (None, String::new())
        );
        assert!(
            site.user(&format!("foretime show {job}"))
                .contains(&Withheld::OptedOut.to_string())
        );

        let latecomer = site.submit("--hold");
        latecomer.await_time_min(Some(1));
        site.user(&format!(
            "scontrol update JobId={latecomer} Comment=foretime:off"
        ));
        latecomer.await_time_min(None);
    });
}

#[test]
fn a_site_can_have_tags_in_the_users_comment() {
    Setup::default()
        .foretime_conf("estimates.tag_field = 'comment'")
        .run(|site| {
            site.teach();
            let job = site.submit("--hold --comment='run 7'");
            job.await_time_min(Some(1));
            let comment = job.field("Comment");
            assert!(
                comment.starts_with("run 7 ") && Tag::find(&comment).is_some(),
                "{comment}"
            );
            assert_eq!(job.tag(), None);
        });
}

#[test]
fn sbatch_says_nothing_more_unless_the_site_asks() {
    Setup::default().run(|site| {
        site.teach();
        let said = site.user("sbatch --parsable --hold --time=30 nap.sh");
        assert!(said.parse::<u32>().is_ok(), "{said}");
    });
}

#[test]
fn messages_give_the_estimate_and_warn_of_a_limit_that_looks_too_short() {
    Setup::default()
        .foretime_conf("estimates.messages = true")
        .run(|site| {
            site.import_runs("00:19:30");
            let said = |minutes| {
                site.user(&format!(
                    "sbatch --hold --time={minutes} nap.sh 2>&1 >/dev/null"
                ))
            };
            let estimate = eventually(|| said(30), |said| !said.is_empty());
            assert!(
                estimate.contains("20") && !estimate.contains("longer"),
                "{estimate}"
            );
            eventually(|| said(10), |said| said.contains("longer"));
        });
}
