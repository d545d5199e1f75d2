//! `cargo xtask cluster`: one command against a throwaway real Slurm.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use foretime_rig::shell::exit_code;
use foretime_rig::{Cluster, Options, namespace};

use crate::setup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The host's command, which finds Slurm and foretime on its PATH
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    with_cluster(args.options, |cluster| {
        let program = &args.command[0];
        let status = cluster.command(program).args(&args.command[1..]).status();
        Ok(exit_code(status.with_context(|| {
            format!("cannot run {}", program.display())
        })?))
    })
}

/// Sets up, builds, and runs this same task again in new namespaces, where it gets to `work`.
pub fn with_cluster(
    options: Options,
    work: impl FnOnce(&mut Cluster) -> Result<ExitCode>,
) -> Result<ExitCode> {
    if namespace::is_inside() {
        return work(&mut Cluster::start(options)?);
    }
    options.install()?;
    if options.builds() {
        setup::for_build()?;
    }
    options.build()?;
    namespace::spawn(&options, env::args_os().skip(1), Command::status).map(exit_code)
}
