//! The agents on real Slurm: each byte goes to the right job, once.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use foretime_classify::{Caveat, Profile};
use foretime_rig::{Daemon, Slurm};
use foretime_testkit::require;
use foretime_tests::{Job, Setup, Site, eventually};
use tempfile::TempDir;

const UNIT: &str = include_str!("../../../packaging/systemd/foretime-agent.service");
const OFTEN: &str = "agent = { interval = '200ms', report_interval = '1s' }";

/// Writes at once, and then from a daemon that has left its parent, its session and its
/// environment, and goes by the step daemon's name.
const EVASIVE: &str = r#"#!/bin/sh
head -c 1000 /dev/zero >first
ln -s /bin/sh slurmstepd
(env -i SLURM_JOB_ID=1 setsid ./slurmstepd -c 'sleep 1; head -c 20 /dev/zero >late; : >done' &)
until [ -e done ]; do sleep 0.2; done
"#;

/// Writes as many bytes as each argument says, when a file of that name appears.
const ON_CUE: &str = r#"#!/bin/sh
for bytes; do
    until [ -e $bytes ]; do sleep 0.2; done
    head -c $bytes /dev/zero >$bytes.new && mv $bytes.new $bytes.done
done
"#;

fn setup() -> Setup {
    Setup::default().with_agents().foretime_conf(OFTEN)
}

/// A folder on a real disk that every user can reach.
fn disk() -> TempDir {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    folder
}

fn submit<'a>(site: &'a Site, user: &str, folder: &TempDir, arguments: &str) -> Job<'a> {
    site.sbatch(
        user,
        &format!(
            "--output=/dev/null --chdir={} {arguments}",
            folder.path().display()
        ),
    )
}

fn cue(folder: &TempDir, bytes: u32) {
    fs::write(folder.path().join(bytes.to_string()), "").unwrap();
    eventually(
        || folder.path().join(format!("{bytes}.done")).exists(),
        |&done| done,
    );
}

#[track_caller]
fn await_written(job: &Job, bytes: u64) -> Profile {
    let is_all = |it: &Profile| it.totals.file_write == Some(bytes);
    let profile = || job.detail()?.profile;
    eventually(profile, |it| it.as_ref().is_some_and(is_all)).unwrap()
}

fn prepare(site: &Site) -> TempDir {
    for node in [1, 2] {
        eventually(
            || site.cluster.log(Daemon::Agent(node)),
            |log| log.contains("watching"),
        );
    }
    site.write("cue.sh", ON_CUE);
    disk()
}

fn check_that_bytes_go_to_their_jobs(site: &mut Site) {
    let folder = prepare(site);
    site.write("evasive.sh", EVASIVE);
    let neighbour = submit(site, "u2", &folder, "--nodelist=n1 cue.sh 7");
    let evasive = submit(site, "u1", &folder, "--nodelist=n1 evasive.sh");
    let brief = submit(site, "u1", &folder, "--wrap 'printf 123 >brief'");
    let step = r#"srun sh -c \"head -c 500 /dev/zero >>wide\""#;
    let wide = submit(
        site,
        "u3",
        &folder,
        &format!(r#"--nodes=2 --wrap "{step}; {step}""#),
    );
    await_written(&evasive, 1020);
    cue(&folder, 7);
    for (job, bytes, nodes) in [
        (neighbour, 7, 1),
        (evasive, 1020, 1),
        (brief, 3, 1),
        (wide, 2000, 2),
    ] {
        job.await_state("COMPLETED");
        let profile = await_written(&job, bytes);
        assert_eq!(profile.nodes.len(), nodes);
        // There is a gap until each node's last report has come.
        job.await_detail(|detail| {
            let profile = detail.profile.as_ref();
            profile.is_some_and(|it| !it.not_observed.contains(&Caveat::Gap))
        });
    }
}

#[test]
fn bytes_go_to_their_jobs_with_no_cgroups() {
    setup().run(check_that_bytes_go_to_their_jobs);
}

#[test]
fn bytes_go_to_their_jobs_on_22_05() {
    setup()
        .slurm(Slurm::Bookworm)
        .run(check_that_bytes_go_to_their_jobs);
}

#[test]
fn bytes_go_to_their_jobs_under_cgroup_v1() {
    let cgroups = fs::read_to_string("/proc/self/cgroup").unwrap();
    require!(cgroups.contains(":freezer:"), "the cgroup v1 freezer");
    setup()
        .with_cgroups()
        .run(check_that_bytes_go_to_their_jobs);
}

#[test]
fn a_starved_agent_counts_a_last_step_that_it_hears_of_with_the_jobs_end() {
    setup().run(|site| {
        let folder = prepare(site);
        let step = "srun sh -c 'head -c 500 /dev/zero >step'\n";
        site.write("step.sh", &[ON_CUE, step].concat());
        let job = submit(site, "u1", &folder, "--nodelist=n1 step.sh 100 20");
        cue(&folder, 100);
        await_written(&job, 100);
        site.freeze(Daemon::Agent(1));
        cue(&folder, 20);
        job.await_state("COMPLETED");
        site.thaw(Daemon::Agent(1));
        await_written(&job, 620);
    });
}

#[test]
fn a_killed_agent_picks_up_its_job_and_marks_the_gap() {
    setup().run(|site| {
        let folder = prepare(site);
        let id = submit(site, "u1", &folder, "--nodelist=n1 cue.sh 100 5000 20").id;
        cue(&folder, 100);
        await_written(&site.job(&id), 100);
        site.kill(Daemon::Agent(1));
        cue(&folder, 5000);
        site.start(Daemon::Agent(1));
        site.job(&id).await_detail(|detail| {
            let profile = detail.profile.as_ref();
            profile.is_some_and(|it| it.not_observed.contains(&Caveat::Gap))
        });
        cue(&folder, 20);
        await_written(&site.job(&id), 120);
    });
}

#[test]
fn a_report_outlasts_the_servers_absence_and_the_agents_and_counts_once() {
    setup().run(|site| {
        let folder = prepare(site);
        let id = submit(site, "u1", &folder, "--nodelist=n1 cue.sh 100 20").id;
        cue(&folder, 100);
        await_written(&site.job(&id), 100);
        site.stop(Daemon::Server);
        cue(&folder, 20);
        let spool = "$FORETIME_CLUSTER/agent/n1/spool";
        let finished = format!(r#"grep -l '"finished":true' {spool}/*.json"#);
        eventually(|| site.attempt(&finished), Result::is_ok).unwrap();
        site.admin(&format!("cp {spool}/*.json ."));
        site.start(Daemon::Server);
        // The second time, it is as if the agent had died before it heard that the report was taken.
        for _ in 0..2 {
            site.kill(Daemon::Agent(1));
            site.admin(&format!("cp *.json {spool}"));
            site.start(Daemon::Agent(1));
            eventually(|| site.admin(&format!("ls {spool}")), String::is_empty);
            await_written(&site.job(&id), 120);
        }
    });
}

#[test]
fn the_units_capabilities_are_enough_with_probes_and_without() {
    let granted = UNIT
        .lines()
        .find_map(|line| line.strip_prefix("CapabilityBoundingSet="));
    let granted = granted
        .unwrap()
        .replace("CAP_", ",+")
        .replace(' ', "")
        .to_lowercase();
    Setup::default().foretime_conf(OFTEN).run(|site| {
        site.write("cue.sh", ON_CUE);
        for (node, hooks) in [("n1", "auto"), ("n2", "proc")] {
            let folder = disk();
            site.admin(&format!(
                "setpriv --no-new-privs --bounding-set=-all{granted} \
                 foretime-agent --node={node} --hooks={hooks} >{node}.log 2>&1 &"
            ));
            let log = || site.admin(&format!("touch {node}.log; cat {node}.log"));
            eventually(log, |log| log.contains("watching"));
            let job = submit(
                site,
                "u1",
                &folder,
                &format!("--nodelist={node} cue.sh 1 4000 2"),
            );
            job.await_detail(|detail| detail.profile.is_some());
            cue(&folder, 1);
            cue(&folder, 4000);
            // /proc also counts what Slurm writes to pipes as it starts the script.
            let totals = || Some(job.detail()?.profile?.totals);
            let totals = eventually(totals, |it| it.unwrap().file_write >= Some(4001));
            assert_eq!(totals.unwrap().tcp_read.is_some(), hooks == "auto");
        }
    });
}
