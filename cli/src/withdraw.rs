//! `foretime withdraw`: takes every soft limit of ours out of Slurm's queue.

use std::time::Duration;

use anyhow::{Result, ensure};
use foretime_client::Client;
use foretime_job::Seconds;
use foretime_protocol::{Pause, SlurmSettings};
use foretime_server::{Withdrawal, withdraw};
use foretime_slurm::Slurm;

use crate::output::{print, print_json};
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    site: Site,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let config = args.site.config()?;
    if config.pbs.accounting_dir.is_some() {
        return Ok(print(
            "This is a PBS site. A soft_walltime harms no job, so nothing is withdrawn.",
        )?);
    }
    // A server that is still running would set them again.
    let client = Client::new(&config.server).with_timeout(Duration::from_secs(5));
    if client.call(&Pause {}).is_ok() {
        eprintln!("The server is now paused; `foretime resume` undoes that.");
    }
    let withdrawal = withdraw(
        &Slurm::new(config.slurm.bin_dir),
        config.estimates.tag_field,
    )?;
    match args.json {
        true => print_json(&withdrawal)?,
        false => print(describe(&withdrawal))?,
    }
    let (waiting, refusal) = (withdrawal.waiting, withdrawal.refusal.as_deref());
    ensure!(
        waiting == 0,
        "{waiting} waiting jobs still have a soft limit: {}",
        refusal.unwrap_or("run this again")
    );
    Ok(())
}

fn describe(withdrawal: &Withdrawal) -> String {
    let Withdrawal {
        cleared,
        waiting,
        running,
        ..
    } = withdrawal;
    let flag = SlurmSettings::SOFT_LIMIT_FLAG;
    let advice = match (waiting, running) {
        (0, 0) => format!("No job has one now, so {flag} can safely go."),
        (_, 0) => format!("Keep {flag}."),
        _ => format!(
            "Keep {flag}: {running} running jobs have one, which would cut their limit if they were \
             requeued.\nThey end within {}; run `foretime withdraw` again then.",
            Seconds(withdrawal.running_for_s)
        ),
    };
    format!("Cleared the soft limits of {cleared} waiting jobs.\n{advice}")
}
