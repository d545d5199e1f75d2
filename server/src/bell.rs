//! Wakes a thread before its next round is due.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Bell {
    has_rung: Mutex<bool>,
    rings: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.has_rung.lock() = true;
        self.rings.notify_one();
    }

    /// Returns at once if the bell has rung since the last wait.
    pub fn wait(&self, longest: Duration) {
        let mut has_rung = self.has_rung.lock();
        self.rings
            .wait_while_for(&mut has_rung, |has_rung| !*has_rung, longest);
        *has_rung = false;
    }
}
