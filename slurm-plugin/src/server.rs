//! The server as the plugin knows it: behind a breaker, with one line in the log for each outage.

use std::env;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use foretime_protocol::socket::{Answer, DEFAULT_PATH, Event, PATH_VARIABLE};

use crate::breaker::{Breaker, PAUSE};
use crate::socket::{self, Fault};

pub struct Server {
    path: OnceLock<PathBuf>,
    breaker: Mutex<Breaker>,
    log: fn(&str),
}

impl Server {
    pub const fn new(log: fn(&str)) -> Self {
        Self {
            path: OnceLock::new(),
            breaker: Mutex::new(Breaker::CLOSED),
            log,
        }
    }

    /// An answer that `vet` refuses counts as a failure, as no answer does.
    pub fn ask<T>(&self, event: Event, vet: impl FnOnce(Answer) -> Result<T, Fault>) -> Option<T> {
        if !self.breaker().admits(Instant::now()) {
            return None;
        }
        let path = self.path.get_or_init(|| {
            env::var_os(PATH_VARIABLE)
                .unwrap_or(DEFAULT_PATH.into())
                .into()
        });
        let outcome = socket::exchange(path, event).and_then(vet);
        match &outcome {
            Ok(_) if self.breaker().succeed() => (self.log)("the server answers again"),
            Err(fault) if self.breaker().fail(Instant::now()) => (self.log)(&format!(
                "{}: {fault}; jobs pass without estimates, and it is tried every {PAUSE:?}",
                path.display()
            )),
            _ => {}
        }
        outcome.ok()
    }

    /// It is never held across a wait, so slurmctld's threads do not queue behind one another.
    fn breaker(&self) -> MutexGuard<'_, Breaker> {
        self.breaker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
