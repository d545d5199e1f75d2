//! Scheduler simulation, and advice from it. Nothing here does I/O or reads a clock.
//!
//! A [`Workload`] is scheduled under a [`Policy`] into a [`Schedule`].

mod engine;
mod plan;
mod policy;
mod queue;
mod schedule;
mod square;
mod workload;

pub use engine::Estimator;
pub use plan::Rule;
pub use policy::Policy;
pub use schedule::{Schedule, Slot, Waits};
pub use square::square;
pub use workload::{Task, Workload, WorkloadError};
