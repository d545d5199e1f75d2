//! The simulator, from outside.

mod policies;
mod properties;
mod reference;

use foretime_job::{Cpus, Seconds, UnixTime};
use foretime_simulate::{Schedule, Task, Workload};

/// A workload from rows of submit time, processors, run time and limit.
fn workload(cpus: u32, rows: &[(i64, u32, u32, u32)]) -> Workload {
    let tasks = rows.iter().map(|&(submit, cpus, run, limit)| Task {
        submit: UnixTime(submit),
        cpus: Cpus(cpus),
        run: Seconds(run),
        limit: Seconds(limit),
    });
    Workload::new(Cpus(cpus), tasks.collect()).unwrap()
}

fn starts(schedule: &Schedule) -> Vec<i64> {
    schedule.slots().map(|slot| slot.start.0).collect()
}
