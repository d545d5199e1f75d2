//! Follows Slurm's queue: records every job, keeps waiting jobs' soft limits right, and gives a
//! job its limit back should Slurm ever cut it.

mod act;
mod pass;
mod review;
mod tracked;

use std::io;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use foretime_job::UnixTime;
use foretime_slurm::Slurm;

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
            let facts = slurm
                .cluster(UnixTime::now())
                .map(|cluster| server.set_cluster(began, cluster));
            drop(has_asked.take());
            // Without the facts the queue is still read, to clear what they no longer vouch for.
            let outcome = watcher.pass().and(facts.map_err(Into::into));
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
