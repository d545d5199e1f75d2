//! Set-up, tests, the demo, benchmarks and packages.

mod cluster;
mod setup;

use std::process::ExitCode;

use clap::Parser;

/// Set-up, tests, the demo, benchmarks and packages.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", max_term_width = 100)]
enum Task {
    /// Install what the build, the demo and the tests need
    Setup,
    /// Run a command against a throwaway real Slurm, and return its status
    Cluster(cluster::Args),
}

fn run(task: Task) -> anyhow::Result<ExitCode> {
    match task {
        Task::Setup => setup::for_tests()?,
        Task::Cluster(args) => return cluster::run(args),
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}
