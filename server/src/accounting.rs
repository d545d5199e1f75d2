//! Follows sacct, where there is a slurmdbd. It adds what squeue lacks: memory and CPU time, and
//! the jobs that came and went while the server was away.

use std::thread;

use foretime_job::{Seconds, UnixTime};
use foretime_slurm::Slurm;

use crate::faults::Part;
use crate::server::Server;
use crate::store::jobs::Source;
use crate::store::notes;

const READ_UNTIL: &str = "sacct-read-until";
/// slurmdbd hears of a job a little after its end, so each read goes back over the last.
const OVERLAP: Seconds = Seconds(600);

pub fn run(server: &Server, slurm: &Slurm) -> ! {
    loop {
        match server.cluster() {
            Some(cluster) if cluster.configuration.has_slurmdbd() => {
                server
                    .faults
                    .note(Part::Accounting, catch_up(server, slurm));
                thread::sleep(server.config.slurm.accounting_interval);
            }
            _ => thread::sleep(server.config.slurm.interval),
        }
    }
}

fn catch_up(server: &Server, slurm: &Slurm) -> anyhow::Result<()> {
    let now = UnixTime::now();
    let read_until: Option<UnixTime> = server.store.read(|db| notes::get(db, READ_UNTIL))?;
    for window in slurm.accounting(read_until.unwrap_or(now).min(now) - OVERLAP, now) {
        let mut window = window?;
        window.jobs.retain(|job| job.state.has_ended());
        window.jobs.sort_by_key(|job| job.end);
        server.record(&window.jobs, Source::Accounting)?;
        server
            .store
            .write(|db| notes::set(db, READ_UNTIL, &window.until))?;
    }
    Ok(())
}
