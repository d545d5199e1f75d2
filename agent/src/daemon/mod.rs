//! The daemon: finds the scheduler's jobs on this node, samples them, and reports to the server.

mod adoption;
mod courier;
mod infiniband;
mod job;
mod node;
mod pbs;
mod slurm;
mod spool;
mod survey;

use std::fs::{DirBuilder, File};
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use foretime_classify::Network;
use foretime_client::Client;
use foretime_config::{Agent, Config};
use foretime_job::Name;
use foretime_protocol::FindNetwork;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM};
use nix::unistd::gethostname;

use self::courier::Courier;
use self::node::Node;
use self::spool::Spool;
use crate::source::{self, Hooks};
use crate::wait::{Ticker, Waiter};

/// Runs until a signal asks it to stop. With a `node`, only the jobs of that name count.
pub fn run(config: &Config, node: Option<&str>, hooks: Hooks) -> Result<()> {
    let name = node.map_or_else(short_host_name, |name| Ok(name.into()))?;
    let is_plain = !name.is_empty() && !name.starts_with('.') && !name.contains('/');
    ensure!(is_plain, "{name:?} is not a node's name");
    let folder = config.agent.state_dir.join(&*name);
    let _lock = lock(&folder)?;
    let spool = Spool::open(
        folder.join("spool"),
        u64::from(config.agent.spool_mib) << 20,
    );
    let spool = spool.with_context(|| format!("cannot keep a spool in {}", folder.display()))?;
    let waiter = Waiter::catching(&[SIGHUP, SIGINT, SIGTERM])?;

    let source = source::open(hooks, Some(slurm::LAUNCHER))?;
    let choice = source.choice().clone();
    let ((errands, inbox), (found, networks)) = (mpsc::channel(), mpsc::channel());
    let courier = Courier::new(Client::new(&config.server), spool, found);
    let courier = thread::Builder::new().spawn(move || courier.run(&inbox))?;
    let (identity, running) = ((name, node.is_some()), folder.join("running"));
    let mut node = Node::new(identity, config.classify, source, running, errands);
    node.pick_up().context("cannot pick up running jobs")?;

    for refusal in &choice.refusals {
        log::info!("tried in vain: {refusal}");
    }
    let hooks = pbs::Socket::bind(&config.agent.socket).inspect_err(|error| {
        let path = config.agent.socket.display();
        log::info!("not listening for PBS on {path}: {error:#}");
    });
    log::info!("watching {}: {choice}", node.name);
    let outcome = watch(&mut node, &config.agent, &waiter, hooks.ok(), &networks);

    node.report();
    drop(node);
    ensure!(courier.join().is_ok(), "the reporting thread has failed");
    outcome
}

fn watch(
    node: &mut Node,
    settings: &Agent,
    waiter: &Waiter,
    pbs: Option<pbs::Socket>,
    networks: &Receiver<(FindNetwork, Network)>,
) -> Result<()> {
    let mut samples = Ticker::every(settings.interval);
    let mut reports = Ticker::every(settings.report_interval);
    node.report();
    loop {
        let news = node.source.alarm().into_iter();
        let news = news.chain(pbs.as_ref().map(AsFd::as_fd));
        let is_stopping = waiter.wait(samples.next.min(reports.next), news)?.is_some();
        node.source.drain(&mut node.ledger);
        // Ends come before beginnings, so that a requeued job is not taken for its last run.
        node.finish_ended()?;
        node.claim_steps();
        if let Some(pbs) = &pbs {
            pbs.serve(|news, hook| node.hear_pbs(news, hook));
        }
        loop {
            match networks.try_recv() {
                Ok((asked, network)) => node.adopt_network(&asked, &network),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => bail!("the reporting thread has ended"),
            }
        }
        let now = Instant::now();
        if samples.is_due(now) || is_stopping {
            if node.source.alarm().is_none() {
                node.look_for_steps()?;
            }
            node.tick()?;
        }
        node.finish_ended()?;
        if is_stopping {
            return Ok(());
        }
        if reports.is_due(now) {
            node.report();
        }
    }
}

fn short_host_name() -> Result<Name> {
    let name = gethostname().context("cannot learn the host's name")?;
    let name = name.to_string_lossy();
    Ok(name.split('.').next().unwrap_or_default().into())
}

/// Two agents for one node would count its jobs twice.
fn lock(folder: &Path) -> Result<File> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let lock = made.and_then(|()| File::create(folder.join("lock")));
    let place = folder.display();
    let lock = lock.with_context(|| {
        format!("cannot write in {place}; run as root, or set state_dir under [agent]")
    })?;
    let locked = lock.try_lock();
    locked.with_context(|| format!("another agent is running for this node, in {place}"))?;
    Ok(lock)
}
