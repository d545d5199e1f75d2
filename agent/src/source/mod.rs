//! Where the counts come from: the probes if the kernel takes them, else /proc. This is the agent's
//! one seam to the kernel; all that lies above it works on [`Record`](foretime_ebpf::Record)s.

mod hooks;
mod layout;
mod probes;
mod procfs;
mod signs;

use std::os::fd::BorrowedFd;
use std::time::Duration;

use anyhow::Result;
use foretime_classify::Observed;

pub use self::hooks::{Choice, Hook};
use crate::ledger::Ledger;

/// Which hooks to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Hooks {
    /// The cheapest that this kernel accepts
    #[default]
    Auto,
    /// Function exits alone
    Fexit,
    /// Tracepoints alone
    Tracepoints,
    /// No eBPF: CPU time and approximate file bytes, from /proc
    Proc,
}

/// A running process that is to join a family, with its threads and all its future children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recruit {
    pub pid: u32,
    pub family: u64,
    pub is_launcher: bool,
}

pub trait Source {
    fn choice(&self) -> &Choice;

    fn observed(&self) -> Observed;

    /// A process that already has a family stays in it.
    fn adopt(&mut self, recruits: &[Recruit]) -> Result<()>;

    /// Enters the present state of every member in the ledger.
    fn sample(&mut self, ledger: &mut Ledger) -> Result<()>;

    /// Becomes readable when [`drain`](Self::drain) should not wait for the next sample. A source
    /// without one does not notice new launchers either, and has to be told of them.
    fn alarm(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// Enters what has happened since the last call: launches and exits.
    fn drain(&mut self, _ledger: &mut Ledger) {}

    /// How many events have been lost since the last call.
    fn take_lost(&mut self) -> u64 {
        0
    }

    /// The time that the probes have run for, where the kernel has been told to keep it.
    fn cost(&self) -> Option<Duration> {
        None
    }
}

/// Opens the best source that `hooks` allows. When root runs a program named `launcher`, that
/// process founds a family.
pub fn open(hooks: Hooks, launcher: Option<&str>) -> Result<Box<dyn Source>> {
    let refusal = match hooks {
        Hooks::Proc => None,
        _ => match probes::Probes::load(hooks, launcher) {
            Ok(probes) => return Ok(Box::new(probes)),
            Err(error) if hooks == Hooks::Auto => Some(format!("eBPF: {error}")),
            Err(error) => return Err(error),
        },
    };
    Ok(Box::new(procfs::Procfs::new(refusal)))
}
