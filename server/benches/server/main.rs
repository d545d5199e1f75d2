//! The server's speed and memory. Name `round-trip`, `watcher` or `start` to run only that.

mod history;
mod process;
mod round_trip;
mod start;
mod watcher;

use std::env;

use anyhow::Result;
use foretime_config::Config;

fn main() -> Result<()> {
    let names: Vec<_> = env::args()
        .skip(1)
        .filter(|name| !name.starts_with('-'))
        .collect();
    if names == [process::SERVE] {
        return foretime_server::serve(Config::load(None)?);
    }
    let benchmarks = [
        ("round-trip", round_trip::run as fn() -> Result<()>),
        ("watcher", watcher::run),
        ("start", start::run),
    ];
    for (name, run) in benchmarks {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            run()?;
        }
    }
    Ok(())
}
