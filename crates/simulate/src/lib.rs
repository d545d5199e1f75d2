//! Scheduler simulation, and advice from it. Nothing here does I/O or reads a clock.
//!
//! A [`Workload`] is scheduled under a [`Policy`] into a [`Schedule`].

pub mod advice;
mod calendar;
mod closed_loop;
mod engine;
mod plan;
mod policy;
mod queue;
mod replay;
mod schedule;
mod setting;
mod square;
mod timeline;
mod workload;

pub use closed_loop::ClosedLoop;
pub use engine::Estimator;
pub use plan::Rule;
pub use policy::Policy;
pub use replay::{Gaps, Machine, Replay};
pub use schedule::{Schedule, Slot, Waits};
pub use setting::Setting;
pub use square::square;
pub use timeline::Block;
pub use workload::{Task, Workload, WorkloadError};
