//! PBS has no queue watcher: all that the server knows of its jobs comes from the accounting log.

mod describe;
mod log;
mod records;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use foretime_job::UnixTime;

use crate::faults::Part;
use crate::server::Server;
use crate::store::notes;
pub use describe::describe;
use log::Log;
use records::Records;

const POSITION: &str = "pbs-position";
const INTERVAL: Duration = Duration::from_secs(2);

/// Follows the log until the server closes.
pub fn follow(server: &Server, folder: &Path) {
    let mut records = Records::default();
    while !server.is_closing() {
        // After a fault, reading starts again from the last position that was stored.
        if let Err(fault) = read_on(server, folder, &mut records) {
            server.faults.note(Part::Accounting, Err::<(), _>(fault));
            server.watcher.wait(INTERVAL);
        }
    }
}

fn read_on(server: &Server, folder: &Path, records: &mut Records) -> Result<()> {
    let position = server.store.read(|db| notes::get(db, POSITION))?;
    let mut log = Log::new(folder.to_owned(), position.unwrap_or_default());
    while !server.is_closing() {
        let lines = log.read();
        let lines =
            lines.with_context(|| format!("cannot read the logs in {}", folder.display()))?;
        if !lines.is_empty() {
            server.save_tickets()?;
            // One transaction, so that a crash neither loses a line nor takes it twice.
            server.store.write(|db| {
                records.take(db, &lines, UnixTime::now())?;
                notes::set(db, POSITION, &log.position())
            })?;
            server.learning.bell.ring();
        }
        server.faults.note(Part::Accounting, anyhow::Ok(()));
        if lines.is_empty() {
            server.watcher.wait(INTERVAL);
        }
    }
    Ok(())
}
