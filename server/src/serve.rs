//! Starts the server's threads, and stops cleanly on a signal.

use std::fs::{self, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{io, panic, process, thread};

use anyhow::{Context, Result, ensure};
use foretime_config::Config;
use foretime_slurm::Slurm;
use nix::unistd::{Uid, User};
use sd_notify::NotifyState;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info};

use crate::faults::Part;
use crate::server::Server;
use crate::store::{Store, lessons};
use crate::{accounting, http, learner, submit, upkeep, watch, withdraw};

/// How long the start waits for the predictor. Until it is ready, jobs get no estimate.
const LEARNING_PATIENCE: Duration = Duration::from_secs(4);
/// The threads that HTTP calls run on.
const CALL_THREADS: usize = 16;

/// Runs until SIGTERM or SIGINT, and then withdraws the soft limits of waiting jobs.
pub fn serve(config: Config) -> Result<()> {
    exit_on_panic();
    let state_dir = &config.server.state_dir;
    let store = Store::open(state_dir)
        .with_context(|| format!("cannot open {}", state_dir.join(Store::FILE_NAME).display()))?;
    let server = Arc::new(Server::new(config, store)?);
    let config = &server.config;

    server.spawn("learner", |server| learner::run(server))?;
    server.spawn("upkeep", |server| upkeep::run(server))?;
    server
        .learning
        .wait_for(server.store.read(lessons::epoch)?, LEARNING_PATIENCE);

    if let Some(folder) = config.pbs.accounting_dir.clone() {
        server.spawn("pbs", move |server| crate::pbs::follow(server, &folder))?;
    }
    let is_slurm = config.slurm.watch && config.pbs.accounting_dir.is_none();
    let slurm = is_slurm.then(|| Slurm::new(config.slurm.bin_dir.clone()));
    let watcher = slurm
        .clone()
        .map(|slurm| watch::start(&server, slurm))
        .transpose()?;
    if let Some(slurm) = slurm.clone() {
        server.spawn("accounting", move |server| accounting::run(server, &slurm))?;
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(CALL_THREADS)
        .enable_all()
        .build()?;
    let served = runtime.block_on(listen(&server));
    runtime.shutdown_background();

    // From here on no job gets a soft limit, so none slips in behind the withdrawal.
    server.close();
    if let Some((watcher, slurm)) = watcher.zip(slurm) {
        watcher.join().ok();
        if let Some(withdrawal) = server
            .faults
            .note(Part::Queue, withdraw(&slurm, config.estimates.tag_field))
        {
            info!(
                "withdrew the estimates of {} waiting jobs",
                withdrawal.cleared
            );
        }
    }
    server.faults.note(Part::Store, server.save_tickets());
    served?;
    for socket in [config.server.submit_socket(), config.server.api_socket()] {
        fs::remove_file(socket).ok();
    }
    info!("stopped");
    Ok(())
}

async fn listen(server: &Arc<Server>) -> Result<()> {
    let settings = &server.config.server;
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let tcp = TcpListener::bind(settings.listen)
        .await
        .with_context(|| format!("cannot listen on {}", settings.listen))?;
    let local = bind(&settings.api_socket(), None)?;

    // Only root can give a socket away. The submit thread checks each caller's uid in any case.
    let scheduler = User::from_name(&settings.scheduler_user)?;
    let owner = scheduler.as_ref().map_or(Uid::effective(), |user| user.uid);
    let can_own = Uid::effective().is_root() || Uid::effective() == owner;
    let submissions = bind(&settings.submit_socket(), can_own.then_some(owner))?;
    server.spawn("submit", move |server| {
        if let Err(fault) = submit::run(server, submissions, scheduler) {
            error!("the submit socket failed: {fault}");
            process::exit(1);
        }
    })?;

    info!(
        "ready on {} and in {}",
        tcp.local_addr()?,
        settings.run_dir.display()
    );
    sd_notify::notify(&[NotifyState::Ready]).context("cannot tell systemd that it is ready")?;
    tokio::select! {
        _ = http::run(server.clone(), tcp, tokio::net::UnixListener::from_std(local)?) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

/// Makes a socket for one user or for all, in the place of one that a killed server left.
fn bind(path: &Path, only_for: Option<Uid>) -> Result<UnixListener> {
    ensure!(
        UnixStream::connect(path).is_err(),
        "another server is listening on {}",
        path.display()
    );
    let bind = || -> io::Result<_> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o755)
            .create(path.parent().unwrap_or(path))?;
        fs::remove_file(path).ok();
        let listener = UnixListener::bind(path)?;
        listener.set_nonblocking(true)?;
        chown(path, only_for.map(Uid::as_raw), None)?;
        fs::set_permissions(
            path,
            Permissions::from_mode(if only_for.is_some() { 0o600 } else { 0o666 }),
        )?;
        Ok(listener)
    };
    bind().with_context(|| format!("cannot listen on {}; see server.run_dir", path.display()))
}

/// A server that had lost its watcher would go on setting soft limits that nobody looks after. A
/// panic in an HTTP call ends only that call.
fn exit_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        if thread::current()
            .name()
            .is_none_or(|name| !name.starts_with("tokio"))
        {
            process::exit(1);
        }
    }));
}
