//! `foretime-agent`: parses the command line and hands over to the library.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use foretime_agent::source::Hooks;
use foretime_agent::{logger, run};

/// Measures and classifies the jobs on a compute node.
#[derive(Parser)]
#[command(name = "foretime-agent", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Which hooks to count by
    #[arg(long, global = true, value_enum, default_value_t)]
    hooks: Hooks,
    /// Log more, such as why the kernel refused a probe
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Measure one command, with no scheduler, and print its profile on standard error
    Run(run::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    logger::start(cli.verbose);
    let Command::Run(args) = &cli.command;
    run::run(args, cli.hooks, &Default::default()).unwrap_or_else(|error| {
        log::error!("{error:#}");
        ExitCode::FAILURE
    })
}
