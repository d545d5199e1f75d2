//! `cargo xtask bench`: every crate's benchmarks, one after another.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use foretime_rig::{Slurm, cargo};

use crate::setup;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the benchmarks with such a name; `*` stands for any text
    #[arg(default_value = "*")]
    name: String,
    /// The folder of workload traces, without which the benchmarks that need them say so
    #[arg(long, value_name = "DIR", env = "FORETIME_TRACES")]
    traces: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let mut cargo = cargo();
    if let Some(traces) = args.traces {
        // Each benchmark starts in its own crate's folder.
        let whole = traces
            .canonicalize()
            .with_context(|| format!("cannot open {}", traces.display()))?;
        cargo.env("FORETIME_TRACES", whole);
    }
    setup::for_benchmarks()?;
    cargo.args([
        "bench",
        "--workspace",
        "--no-fail-fast",
        "--bench",
        &args.name,
    ]);
    let status = cargo
        .env("SLURM_PREFIX", Slurm::default().install()?)
        .status()?;
    ensure!(status.success(), "a benchmark failed");
    Ok(())
}
