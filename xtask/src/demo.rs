//! `cargo xtask demo`: a few minutes in the life of a small cluster, told in the commands that its
//! users would type. All that it shows is those commands' own output.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use foretime_rig::shell::{Run, poll};
use foretime_rig::{Binaries, Cluster, HOME, Options, Profile, namespace, workspace};

use crate::cluster::with_cluster;
use crate::setup;

const JOBS: &str = "openssl.sh dd.sh transfer.py sleeper.sh";

/// Five like jobs that agree are enough for an estimate.
const RUNS: usize = 5;

pub fn run() -> Result<ExitCode> {
    let options = Options {
        foretime_conf: vec![
            "estimates.messages = true".into(),
            "agent.interval = '250ms'".into(),
        ],
        ..Options::default()
    };
    options.install()?;
    setup::for_demo()?;
    with_cluster(options, |cluster| {
        let user = User::new(cluster)?;
        let told = first_runs(&user)
            .and_then(|()| second_runs(&user))
            .and_then(|()| backfill(&user));
        told.inspect_err(|_| eprintln!("{}", cluster.last_words(10)))?;
        say("That is all; the cluster is gone. To try it yourself: cargo xtask cluster -- bash");
        Ok(ExitCode::SUCCESS)
    })
}

fn first_runs(user: &User) -> Result<()> {
    say("A throwaway Slurm is up, with foretime's plugin and server, and an agent on each node.");
    user.types("sinfo --version; sinfo")?;
    say(&format!(
        "Four programs run {RUNS} times each: one computes, one writes a file, one uses the network\n\
         and one waits. Each asks for 30 minutes and needs seconds. This takes about a minute."
    ));
    user.types(&format!(
        "for run in $(seq {RUNS}); do for job in {JOBS}; do sbatch -Q -t 30 $job; done; done"
    ))?;
    user.awaits("every job to be measured", || user.all_are_measured())?;
    say("The agents' eBPF probes measured every run, and ART-2A gave it a class.");
    user.types("foretime jobs")
}

fn second_runs(user: &User) -> Result<()> {
    say("Submitted again, each gets an estimate and a class at once, and keeps its limit.");
    for job in JOBS.split(' ') {
        user.types(&format!("sbatch --hold --time=30 {job}"))?;
    }
    user.types("squeue --sort=i --Format=JobID:7,Name:13,TimeLimit:12,admin_comment:70")?;
    user.quietly("scancel --me").map(drop)
}

fn backfill(user: &User) -> Result<()> {
    say("Now n1 is busy for 10 minutes, and a job that needs both nodes is next in line.");
    user.types("sbatch --job-name=busy --time=10 --exclusive --nodelist=n1 --wrap 'sleep 600'")?;
    user.awaits("the first job to start", || user.is_running("busy"))?;
    user.types("sbatch --job-name=wide --time=10 --exclusive --nodes=2 --wrap hostname")?;
    say("A 30-minute job does not fit the gap on n2. Here it is twice, first with foretime off.");
    user.types("sbatch --time=30 --comment=foretime:off openssl.sh")?;
    user.types("sbatch --time=30 openssl.sh")?;
    user.awaits("a job to be backfilled", || user.is_running("openssl.sh"))?;
    say("The one with an estimate is backfilled, and still has its 30 minutes. Its twin waits.");
    user.types(
        "squeue --sort=i --Format=JobID:7,Name:13,State:10,TimeLimit:12,ReasonList:18,Comment",
    )?;
    let job =
        user.quietly("squeue --noheader --name=openssl.sh --sort=i --format=%i | tail -n 1")?;
    user.awaits("the job to be measured", || {
        let jobs = user.jobs()?;
        Ok(jobs
            .iter()
            .any(|record| record["job"] == *job && is_measured(record)))
    })?;
    say("foretime keeps what it expected, what it changed and what it measured.");
    user.types(&format!("foretime show {job}"))
}

fn say(text: &str) {
    println!();
    text.lines().for_each(|line| println!("# {line}"));
}

fn is_measured(job: &serde_json::Value) -> bool {
    job["state"] == "completed" && !job["class"].is_null()
}

/// An ordinary user, in a folder that holds the jobs' scripts.
struct User<'a>(&'a Cluster);

impl<'a> User<'a> {
    /// The folder is on a real disk, for the job that writes to one.
    fn new(cluster: &'a Cluster) -> Result<Self> {
        let folder = Binaries::of(Profile::Dev).0.with_file_name("demo");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        Command::new("cp")
            .args(["-r", "--no-preserve=mode"])
            .arg(workspace().join("tests/jobs"))
            .arg(&folder)
            .run()?;
        Command::new("chown")
            .args(["-R", "u1:u1"])
            .arg(&folder)
            .run()?;
        namespace::bind(&folder, &Path::new(HOME).join("work"))?;
        Ok(Self(cluster))
    }

    fn shell(&self, line: &str) -> Command {
        let mut setpriv = self.0.command("setpriv");
        setpriv.args([
            "--reuid=u1",
            "--regid=u1",
            "--clear-groups",
            "sh",
            "-ec",
            line,
        ]);
        setpriv.current_dir(Path::new(HOME).join("work"));
        setpriv
    }

    fn types(&self, line: &str) -> Result<()> {
        println!("$ {line}");
        ensure!(
            self.shell(&format!("exec 2>&1; {line}"))
                .status()?
                .success(),
            "`{line}` failed"
        );
        Ok(())
    }

    fn quietly(&self, line: &str) -> Result<String> {
        self.shell(line).read()
    }

    fn awaits(&self, what: &str, has_come: impl Fn() -> Result<bool>) -> Result<()> {
        let outcome = poll(Duration::from_secs(180), || {
            has_come().map(|come| come.then_some(())).transpose()
        });
        outcome.with_context(|| format!("gave up waiting for {what}"))?
    }

    fn is_running(&self, name: &str) -> Result<bool> {
        Ok(!self
            .quietly(&format!("squeue --noheader --states=RUNNING --name={name}"))?
            .is_empty())
    }

    fn jobs(&self) -> Result<Vec<serde_json::Value>> {
        Ok(serde_json::from_str(
            &self.quietly("foretime jobs --json")?,
        )?)
    }

    fn all_are_measured(&self) -> Result<bool> {
        let measured = self.jobs()?.into_iter().filter(is_measured).count();
        Ok(measured == RUNS * JOBS.split(' ').count())
    }
}
