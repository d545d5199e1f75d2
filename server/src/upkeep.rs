//! The store's chores: saving tickets, summing reports, and dropping what is too old.

use std::thread;
use std::time::{Duration, Instant};

use foretime_job::{Seconds, UnixTime};
use tracing::info;

use crate::faults::Part;
use crate::server::Server;
use crate::store::{self, erase, notes, reports, tickets};

const ROUND: Duration = Duration::from_millis(250);
const TIDY_EVERY: Seconds = Seconds(600);
const STEADY_CLOCK: &str = "steady-clock";

pub fn run(server: &Server) -> ! {
    let mut tidied: Option<Instant> = None;
    loop {
        // Tidying always writes, so it also finds out when a failing store works again.
        let is_due = tidied.is_none_or(|at| at.elapsed().as_secs() >= TIDY_EVERY.0.into());
        let mut outcome = catch_up(server);
        if outcome.is_ok() && (is_due || server.store.is_failing()) {
            let elapsed = tidied.map_or(TIDY_EVERY, |at| Seconds(at.elapsed().as_secs() as u32));
            outcome = tidy(server, elapsed).inspect(|()| tidied = Some(Instant::now()));
        }
        server.faults.note(Part::Store, outcome);
        thread::sleep(ROUND);
    }
}

fn catch_up(server: &Server) -> store::Result<()> {
    server.save_tickets()?;
    while server.store.write(reports::sum_some)? > 0 {
        server.learning.bell.ring();
        server.save_tickets()?;
    }
    Ok(())
}

fn tidy(server: &Server, elapsed: Seconds) -> store::Result<()> {
    let (now, expired) = server.store.write(|db| {
        let now = steady(notes::get(db, STEADY_CLOCK)?, elapsed, UnixTime::now());
        notes::set(db, STEADY_CLOCK, &now)?;
        Ok((now, tickets::expire(db, now)?))
    })?;
    server.metrics.expired_tokens.inc_by(expired);
    let Some(retention) = server.config.server.retention else {
        return Ok(());
    };
    let cutoff = now - Seconds(retention.as_secs().try_into().unwrap_or(u32::MAX));
    let mut pruned = 0;
    while let some @ 1.. = server.store.write(|db| erase::prune_some(db, cutoff))? {
        pruned += some;
        server.save_tickets()?;
    }
    if pruned > 0 {
        server
            .store
            .write(|db| reports::drop_networks(db, cutoff))?;
        info!("erased {pruned} jobs from before {cutoff}");
    }
    Ok(())
}

/// The time by which things are erased. It runs at most twice as fast as time really passes, so a
/// clock that jumps ahead by years erases next to nothing, and an outage is still made up for.
fn steady(before: Option<UnixTime>, elapsed: Seconds, clock: UnixTime) -> UnixTime {
    before.map_or(clock, |before| clock.min(before + elapsed + elapsed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_jumps_ahead_does_not_age_the_jobs() {
        let (before, elapsed) = (Some(UnixTime(1000)), Seconds(600));
        assert_eq!(steady(before, elapsed, UnixTime(1600)), UnixTime(1600));
        assert_eq!(
            steady(before, elapsed, UnixTime(999_999_999)),
            UnixTime(2200)
        );
        assert_eq!(steady(before, elapsed, UnixTime(5)), UnixTime(5));
    }
}
