//! `foretime advise`: what foretime would do to a site's waits, and how to set it.

mod screen;

use std::time::Duration;

use foretime_simulate::Rule;
use foretime_simulate::advice::{Question, advise};
use indicatif::ProgressBar;

use crate::output;
use crate::simulate::source::SourceArgs;
use screen::Screen;

#[derive(clap::Args)]
#[command(
    after_help = "Without --slurm or --pbs, a Slurm or SWF history is tried under both of \
                        Slurm's rules for running jobs."
)]
pub struct Args {
    /// Print everything as JSON, with every partition and every user who loses
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let source = args.source.load()?;
    let question = Question {
        machine: source.machine,
        one_pool: source.machine.cpus.is_some() || source.machine.as_requested,
        rules: source
            .rule
            .map_or(vec![Rule::Limit, Rule::Halve], |rule| vec![rule]),
    };
    let spinner = ProgressBar::new_spinner().with_message("Simulating");
    spinner.enable_steady_tick(Duration::from_millis(200));
    let advice = advise(&source.jobs, &question);
    spinner.finish_and_clear();
    match args.json {
        true => Ok(output::print_json(&advice?)?),
        false => Ok(output::print(Screen(&advice?))?),
    }
}
