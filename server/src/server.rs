//! What the server's threads share.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use foretime_config::Config;
use foretime_job::{Job, UnixTime};
use foretime_predict::Predictor;
use foretime_protocol::{Stop, Withheld};
use foretime_slurm::Cluster;
use parking_lot::{Mutex, RwLock};

use crate::agents::Agents;
use crate::bell::Bell;
use crate::bulletin::Bulletin;
use crate::faults::Faults;
use crate::logins::Logins;
use crate::metrics::Metrics;
use crate::progress::Progress;
use crate::store::jobs::{self, Recorded, Source};
use crate::store::tickets::{self, Ticket};
use crate::store::{self, Store, notes};

const STOP: &str = "stop";
/// About a minute of the fastest submissions. Past it, jobs are recorded without their tickets.
const MAX_UNSAVED_TICKETS: usize = 100_000;
/// Few enough jobs that others do not wait long for the store.
const JOBS_PER_WRITE: usize = 1000;

pub struct Server {
    pub config: Config,
    pub store: Store,
    pub started: Instant,
    pub predictor: RwLock<Predictor>,
    pub learning: Progress,
    pub bulletin: Mutex<Bulletin>,
    pub watcher: Bell,
    pub agents: Agents,
    pub logins: Logins,
    pub faults: Faults,
    pub metrics: Metrics,
    /// Slurm would not let the server clear a soft limit, so it sets none.
    pub lacks_rights: AtomicBool,
    pub last_submission: Mutex<Option<UnixTime>>,
    cluster: Mutex<Option<(Instant, Arc<Cluster>)>>,
    stop: Mutex<Option<Stop>>,
    is_closing: AtomicBool,
    unsaved_tickets: Mutex<Vec<Ticket>>,
    saving_tickets: Mutex<()>,
}

impl Server {
    pub fn new(config: Config, store: Store) -> anyhow::Result<Self> {
        let stop = store.read(|db| notes::get::<Option<Stop>>(db, STOP))?;
        Ok(Self {
            config,
            store,
            started: Instant::now(),
            predictor: RwLock::default(),
            learning: Progress::default(),
            bulletin: Mutex::default(),
            watcher: Bell::default(),
            agents: Agents::default(),
            logins: Logins::default(),
            faults: Faults::default(),
            metrics: Metrics::new()?,
            lacks_rights: false.into(),
            last_submission: Mutex::default(),
            cluster: Mutex::default(),
            stop: stop.flatten().into(),
            is_closing: false.into(),
            unsaved_tickets: Mutex::default(),
            saving_tickets: Mutex::default(),
        })
    }

    pub fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let server = self.clone();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || work(&server))
    }

    /// Ends the watcher's rounds, and the setting of soft limits.
    pub fn close(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
        self.watcher.ring();
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::SeqCst)
    }

    /// How old the watcher's view may be before it counts for nothing.
    pub fn freshness(&self) -> Duration {
        3 * self.config.slurm.interval + Duration::from_secs(10)
    }

    /// The cluster's facts, unless they are stale.
    pub fn cluster(&self) -> Option<Arc<Cluster>> {
        let (read_at, cluster) = self.cluster.lock().clone()?;
        (read_at.elapsed() < self.freshness()).then_some(cluster)
    }

    pub fn set_cluster(&self, read_at: Instant, cluster: Cluster) {
        let _previous = self.cluster.lock().replace((read_at, Arc::new(cluster)));
    }

    pub fn stop(&self) -> Option<Stop> {
        self.stop.lock().clone()
    }

    /// Takes effect even if it cannot be stored.
    pub fn set_stop(&self, stop: Option<Stop>) -> store::Result<()> {
        *self.stop.lock() = stop;
        self.watcher.ring();
        self.store.write(|db| notes::set(db, STOP, &self.stop()))
    }

    /// Why no job may have a soft limit, if that is so.
    pub fn halt(&self) -> Option<Withheld> {
        match *self.stop.lock() {
            Some(Stop::Cut { .. }) => Some(Withheld::Stopped),
            Some(Stop::Paused) => Some(Withheld::Paused),
            None if self.lacks_rights.load(Ordering::Relaxed) => Some(Withheld::NoRights),
            None => self.is_closing().then_some(Withheld::Paused),
        }
    }

    /// Keeps a ticket in memory, so that a submission never waits for the disk.
    pub fn keep(&self, ticket: Ticket) {
        let mut unsaved = self.unsaved_tickets.lock();
        if unsaved.len() < MAX_UNSAVED_TICKETS {
            unsaved.push(ticket);
        }
    }

    /// Returns once every ticket kept so far is in the store.
    pub fn save_tickets(&self) -> store::Result<()> {
        let _saving = self.saving_tickets.lock();
        let batch = std::mem::take(&mut *self.unsaved_tickets.lock());
        if batch.is_empty() {
            return Ok(());
        }
        let saved = self
            .store
            .write(|db| batch.iter().try_for_each(|ticket| tickets::add(db, ticket)));
        if saved.is_err() {
            batch.into_iter().for_each(|ticket| self.keep(ticket));
        }
        saved
    }

    /// Stores the scheduler's news of jobs, binds them to their tickets and learns from them.
    pub fn record(&self, news: &[Job], source: Source) -> store::Result<Vec<Option<Recorded>>> {
        self.save_tickets()?;
        let mut recorded = Vec::with_capacity(news.len());
        for batch in news.chunks(JOBS_PER_WRITE) {
            let record_all = |db: &_| {
                batch
                    .iter()
                    .map(|job| jobs::record(db, job, source))
                    .collect()
            };
            recorded.extend::<Vec<_>>(self.store.write(record_all)?);
            self.learning.bell.ring();
        }
        Ok(recorded)
    }
}
