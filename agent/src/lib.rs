//! The agent that measures jobs on a compute node.
//!
//! A [`source`] gives records of tasks, the [`ledger`] turns them into each interval's growth, and
//! a `meter` feeds that to one job's profiler. [`run`] does this for one command, [`check`] for
//! known traffic, and the [`daemon`] for every job on the node.

pub mod check;
pub mod daemon;
pub mod ledger;
pub mod logger;
mod measure;
mod meter;
pub mod run;
pub mod source;
mod wait;
