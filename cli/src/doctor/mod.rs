//! `foretime doctor`: what stands between this site and safe soft limits, and what to change.

mod guards;
mod plugin;
mod services;
mod slurm_conf;

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use foretime_client::Client;
use foretime_job::{Printable, UnixTime};
use foretime_slurm::Slurm;
use serde::Serialize;

use crate::output::{print, print_json};
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    site: Site,
    /// Check the plugin against the Slurm installed here, such as /usr, and not the running one
    #[arg(long, value_name = "DIR")]
    slurm_prefix: Option<PathBuf>,
    /// The job_submit_foretime.so to check [default: the one among Slurm's plugins]
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    check: &'static str,
    message: String,
}

/// Lines for one file, to be put in force before the next step's.
#[derive(Serialize)]
struct Step {
    action: &'static str,
    lines: Vec<String>,
}

#[derive(Default, Serialize)]
struct Diagnosis {
    findings: Vec<Finding>,
    steps: Vec<Step>,
    guards: Option<guards::Tally>,
}

impl Diagnosis {
    fn find(&mut self, level: Level, check: &'static str, message: impl Display) {
        let message = format!("{message:#}");
        self.findings.push(Finding {
            level,
            check,
            message,
        });
    }
}

pub fn run(args: Args) -> Result<()> {
    let config = args.site.config()?;
    let client = Client::new(&config.server);
    let mut diagnosis = Diagnosis::default();
    let mut cluster = None;
    if config.pbs.accounting_dir.is_none() {
        match Slurm::new(config.slurm.bin_dir.clone()).cluster(UnixTime::now()) {
            Ok(found) => slurm_conf::check(&mut diagnosis, cluster.insert(found), &config),
            Err(error) => diagnosis.find(Level::Problem, "slurm", anyhow::Error::new(error)),
        }
        plugin::check(
            &mut diagnosis,
            args.slurm_prefix,
            args.plugin,
            cluster.as_ref(),
        );
    }
    services::check_munge(&mut diagnosis, &config);
    if services::check_server(&mut diagnosis, &client, cluster.as_ref()) {
        diagnosis.guards = Some(guards::tally(&client, &config, cluster.as_ref())?);
    }
    match args.json {
        true => print_json(&diagnosis)?,
        false => print(diagnosis.to_string().trim_end())?,
    }
    let problems = diagnosis
        .findings
        .iter()
        .filter(|finding| finding.level == Level::Problem)
        .count();
    ensure!(
        problems == 0,
        "{problems} of {} checks found a problem",
        diagnosis.findings.len()
    );
    Ok(())
}

impl Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding {
            level,
            check,
            message,
        } in &self.findings
        {
            let level = match level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Problem => "PROBLEM",
            };
            writeln!(f, "{level:<8} {check:<11} {}", Printable(message))?;
        }
        if !self.steps.is_empty() {
            writeln!(f, "\nTo have estimates steer the scheduler, in this order:")?;
        }
        for (number, step) in (1..).zip(&self.steps) {
            writeln!(f, "\n{number}. {}", step.action)?;
            step.lines
                .iter()
                .try_for_each(|line| writeln!(f, "     {line}"))?;
        }
        self.guards
            .iter()
            .try_for_each(|tally| writeln!(f, "\n{tally}"))
    }
}
