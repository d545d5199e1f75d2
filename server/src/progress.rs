//! Where the learner meets those who wait for it.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::bell::Bell;

#[derive(Default)]
pub struct Progress {
    pub bell: Bell,
    /// When an unfinished import last sent a batch. Learning anew is put off until it is done.
    pub importing: Mutex<Option<Instant>>,
    epoch: Mutex<Option<u64>>,
    advanced: Condvar,
}

impl Progress {
    pub fn reach(&self, epoch: Option<u64>) {
        *self.epoch.lock() = epoch;
        self.advanced.notify_all();
    }

    /// Whether predictions came to rest on this epoch's history in time.
    pub fn wait_for(&self, epoch: u64, longest: Duration) -> bool {
        self.bell.ring();
        let is_behind = |learned: &mut Option<u64>| *learned < Some(epoch);
        !self
            .advanced
            .wait_while_for(&mut self.epoch.lock(), is_behind, longest)
            .timed_out()
    }
}
