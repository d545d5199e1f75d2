//! Feeds one job's families to its profiler, interval by interval.

use std::time::Instant;

use foretime_classify::{Caveat, Profiler};
use foretime_ebpf::flags;
use foretime_job::Bytes;

use crate::ledger::Ledger;
use crate::source::{Hook, Source};

/// Two processes that each have this much shared memory mapped are taken to talk through it.
const SHARED_MEMORY: u64 = 256 << 10;

pub struct Meter {
    pub profiler: Profiler,
    pub families: Vec<u64>,
    /// Whether file bytes are told by system calls' numbers, which differ for 32-bit programs.
    misses_compat: bool,
    interval_start: Instant,
}

impl Meter {
    pub fn new(profiler: Profiler, source: &dyn Source) -> Self {
        Self {
            profiler,
            families: Vec::new(),
            misses_compat: source.choice().files == Some(Hook::Tracepoints),
            interval_start: Instant::now(),
        }
    }

    /// Ends the interval at `end`, with all that the ledger has on the job's tasks.
    pub fn read(&mut self, ledger: &mut Ledger, end: Instant) {
        let page = procfs::page_size();
        let (mut resident, mut peak, mut sharers, mut seen) = (0, 0, 0, 0);
        for &id in &self.families {
            let Some(family) = ledger.family(id) else {
                continue;
            };
            for process in family.living().filter(|task| task.is(flags::LEADER)) {
                resident += process.resident_pages;
                sharers += u32::from(process.shared_pages * page >= SHARED_MEMORY);
            }
            family.collect(|observation, record| {
                self.profiler.observe(observation);
                peak = record.peak_pages.max(peak);
                seen |= record.flags;
            });
        }
        if resident.max(peak) > 0 {
            self.profiler.memory(Bytes(resident.max(peak) * page));
        }
        let caveats = [
            (seen & flags::GPU != 0, Caveat::Gpu),
            (seen & flags::RDMA != 0, Caveat::Rdma),
            (sharers > 1, Caveat::SharedMemory),
            (
                seen & flags::COMPAT != 0 && self.misses_compat,
                Caveat::NarrowFileCalls,
            ),
        ];
        for (_, caveat) in caveats.into_iter().filter(|&(holds, _)| holds) {
            self.profiler.note(caveat);
        }
        self.families.retain(|&id| ledger.family(id).is_some());
        let start = std::mem::replace(&mut self.interval_start, end);
        self.profiler.end_interval(end.duration_since(start));
    }
}
