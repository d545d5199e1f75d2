//! Follows Slurm's queue: records every job, keeps waiting jobs' soft limits right, and gives a
//! job its limit back should Slurm ever cut it.

mod act;
mod ledger;
mod pass;
mod review;
mod tracked;

use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::ensure;
use foretime_config::Mode;
use foretime_job::UnixTime;
use foretime_slurm::Slurm;
use nix::unistd::Uid;

use crate::faults::Part;
use crate::server::Server;
use pass::Watcher;

/// How long the start waits for the cluster's facts, without which no job gets a soft limit.
const FACTS_PATIENCE: Duration = Duration::from_secs(1);

/// Starts the passes, which go on until the server closes.
pub fn start(server: &Arc<Server>, slurm: Slurm) -> io::Result<JoinHandle<()>> {
    let (has_asked, first_facts) = mpsc::channel::<()>();
    let watcher = server.spawn("watcher", move |server| {
        let (mut watcher, mut has_asked) = (Watcher::new(server, &slurm), Some(has_asked));
        while !server.is_closing() {
            let began = Instant::now();
            let facts = read_facts(server, &slurm, began);
            drop(has_asked.take());
            // Without the facts the queue is still read, to clear what they no longer vouch for.
            let outcome = watcher.pass().and(facts);
            server.faults.note(Part::Queue, outcome);
            server
                .metrics
                .pass_seconds
                .observe(began.elapsed().as_secs_f64());
            server.watcher.wait(server.config.slurm.interval);
        }
    })?;
    // Nothing is ever sent: the channel closes when Slurm has been asked.
    let _ = first_facts.recv_timeout(FACTS_PATIENCE);
    Ok(watcher)
}

fn read_facts(server: &Server, slurm: &Slurm, began: Instant) -> anyhow::Result<()> {
    let cluster = slurm.cluster(UnixTime::now())?;
    let configuration = &cluster.configuration;
    let login = server.logins.look_up(Uid::effective().as_raw());
    let has_rights = slurm.is_administrator(configuration, &login)?;
    let needs_rights = configuration.hides_jobs()
        || server
            .config
            .estimates
            .modes()
            .any(|mode| mode == Mode::Soft);
    server.lacks_rights.store(!has_rights, Ordering::Relaxed);
    server.set_cluster(began, cluster);
    ensure!(
        has_rights || !needs_rights,
        "Slurm does not let {login} see and change all jobs; run the server as SlurmUser, or give \
         {login} AdminLevel=Admin with sacctmgr"
    );
    Ok(())
}
