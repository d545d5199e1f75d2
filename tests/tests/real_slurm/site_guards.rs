//! A site that lacks a condition for soft limits gets none. Each test also sets one by hand, where
//! it can, to show the harm that the guard prevents.

use foretime_protocol::Withheld;
use foretime_rig::Slurm;
use foretime_tests::{Setup, Site};

fn check_limit_would_be_cut(site: &Site, reason: Withheld) {
    site.teach();
    site.make_hole();
    let trio = site.trio("");
    trio.assert_held_back(reason);
    assert_ne!(trio.unguarded.field("TimeLimit"), "00:30:00");
    assert!(trio.ours.tag().unwrap().estimate.is_some());
}

#[test]
fn without_the_flag_jobs_are_only_tagged() {
    let setup = Setup::default().scheduler_parameters("");
    setup.run(|site| check_limit_would_be_cut(site, Withheld::NoSoftLimitFlag));
}

#[test]
fn slurm_22_05_gets_only_tags_though_it_accepts_the_flag() {
    let setup = Setup::default()
        .slurm(Slurm::Bookworm)
        .scheduler_parameters("time_min_as_soft_limit");
    setup.run(|site| check_limit_would_be_cut(site, Withheld::OldSlurm));
}

/// The harm is a hung slurmctld, so this test does not provoke it.
#[test]
fn one_partition_without_a_default_time_stops_all_soft_limits() {
    Setup::default()
        .slurm_conf("PartitionName=open Nodes=ALL")
        .run(|site| {
            site.teach();
            site.make_hole();
            site.trio("").assert_held_back(Withheld::NoDefaultTime);
            let unlimited = site.sbatch("u1", "--partition=open nap.sh");
            site.await_watcher();
            assert_eq!(unlimited.time_min(), None);
        });
}

#[test]
fn unless_partition_limits_are_enforced_a_long_job_stays_out_of_a_short_partition() {
    let setup =
        Setup::default().slurm_conf("PartitionName=short Nodes=ALL MaxTime=20 DefaultTime=5");
    setup.slurm_conf("EnforcePartLimits=NO").run(|site| {
        site.teach();
        site.trio("--partition=short")
            .assert_held_back(Withheld::OverPartitionLimit);
        site.submit("--hold")
            .assert_withheld(Withheld::PartitionLimitsNotEnforced);
    });
}

#[test]
fn without_a_controller_prolog_no_job_is_told_a_false_end_time() {
    Setup::default().slurm_conf("PrologSlurmctld=").run(|site| {
        site.teach();
        site.make_hole();
        let trio = site.trio("");
        trio.assert_held_back(Withheld::NoPrologSlurmctld);
        assert_eq!(trio.unguarded.time_told(), 60);
    });
}

#[test]
fn a_later_plugin_that_lowers_the_limit_does_not_fail_sbatch() {
    Setup::default().run(|site| {
        site.teach();
        let lua = "function slurm_job_submit(job) job.time_limit = 1 return slurm.SUCCESS end\n\
                   function slurm_job_modify() return slurm.SUCCESS end\n";
        std::fs::write(format!("{}/etc/job_submit.lua", foretime_rig::HOME), lua).unwrap();
        site.cluster
            .reconfigure(&["JobSubmitPlugins=foretime,lua"])
            .unwrap();
        site.await_watcher();

        let job = site.submit("--hold");
        job.await_change(|action| {
            *action
                == foretime_protocol::Action::Withheld {
                    reason: Withheld::PluginNotLast,
                }
        });
        assert_eq!(
            (job.fate(), job.time_min()),
            ("PENDING 00:01:00".into(), None)
        );
        assert!(
            site.attempt_as("u1", "sbatch --time=30 --time-min=2 nap.sh")
                .is_err()
        );
    });
}

#[test]
fn a_federation_gets_no_soft_limits() {
    Setup::default().with_accounting().run(|site| {
        site.teach();
        site.submit("--hold").await_time_min(Some(1));
        site.admin("sacctmgr --immediate add federation union clusters=test");
        foretime_tests::eventually(
            || site.admin("scontrol show federation"),
            |shown| shown.contains("union"),
        );
        site.make_hole();
        site.await_watcher();
        site.trio("").assert_held_back(Withheld::Federation);
    });
}

#[test]
fn the_builtin_scheduler_gets_no_soft_limits() {
    Setup::default()
        .slurm_conf("SchedulerType=sched/builtin")
        .run(|site| {
            site.teach();
            site.submit("--hold").assert_withheld(Withheld::NoBackfill);
        });
}
