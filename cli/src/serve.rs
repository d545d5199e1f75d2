//! `foretime serve`.

use std::io;

use tracing_subscriber::filter::LevelFilter;

use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    site: Site,
    /// Also log each request and change that was refused
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let level = if args.verbose {
        LevelFilter::DEBUG
    } else {
        LevelFilter::INFO
    };
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level);
    // A log on a full disk must not take the server down with it.
    log.with_target(false).log_internal_errors(false).init();
    foretime_server::serve(args.site.config()?)
}
