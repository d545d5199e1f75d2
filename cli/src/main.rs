//! `foretime`: parses the command line and hands over to one module for each subcommand.

mod advise;
mod input;
mod output;
mod simulate;
mod site;
mod study;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Run-time estimates, job classes and audits for Slurm and PBS.
#[derive(Parser)]
#[command(name = "foretime", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Say what foretime would do to waits at a site, and how to set it
    Advise(advise::Args),
    /// Replay a history under a scheduling policy
    Simulate(simulate::Args),
    /// Plan an experiment, run it and model its makespan
    #[command(subcommand)]
    Study(study::Command),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Advise(args) => advise::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Study(command) => study::run(command),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("foretime: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
