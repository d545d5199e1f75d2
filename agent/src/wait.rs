//! The one place where the agent sleeps: until a deadline, a signal or news on a descriptor.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};

pub struct Waiter(SignalFd, SigSet);

impl Waiter {
    /// While it lives, these signals only end a wait, in this thread and those that it starts.
    pub fn catching(signals: &[Signal]) -> Result<Self> {
        let signals: SigSet = signals.iter().copied().collect();
        signals.thread_block()?;
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        Ok(Self(SignalFd::with_flags(&signals, flags)?, signals))
    }

    /// Returns the signal, if one came.
    pub fn wait<'a>(
        &'a self,
        deadline: Instant,
        others: impl IntoIterator<Item = BorrowedFd<'a>>,
    ) -> Result<Option<siginfo>> {
        let descriptors = others.into_iter().chain([self.0.as_fd()]);
        let descriptors = descriptors.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let left = deadline.saturating_duration_since(Instant::now());
        match ppoll(
            &mut descriptors.collect::<Vec<_>>(),
            Some(left.into()),
            None,
        ) {
            Ok(_) | Err(Errno::EINTR) => Ok(self.0.read_signal()?),
            Err(error) => Err(error).context("cannot wait for events"),
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        // Signals that came too late for the last wait would otherwise take effect now.
        while let Ok(Some(_)) = self.0.read_signal() {}
        let _ = self.1.thread_unblock();
    }
}

/// Deadlines at a steady pace. After a stall it starts afresh, and does not hurry to catch up.
pub struct Ticker {
    period: Duration,
    pub next: Instant,
}

impl Ticker {
    pub fn every(period: Duration) -> Self {
        let next = Instant::now() + period;
        Self { period, next }
    }

    /// Whether a deadline has passed, in which case the next is set.
    pub fn is_due(&mut self, now: Instant) -> bool {
        let is_due = now >= self.next;
        if is_due {
            self.next = (self.next + self.period).max(now + self.period / 2);
        }
        is_due
    }
}
