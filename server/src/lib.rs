//! The server behind `foretime serve`.
//!
//! One thread answers submissions from memory, by the pure rule in `decide`. Others watch the
//! scheduler, take HTTP calls, teach the predictor and tidy the store. They share one `Server`.

mod accounting;
mod agents;
mod answer;
mod bell;
mod bulletin;
pub mod decide;
mod explain;
mod faults;
mod forecast;
mod http;
mod learner;
mod logins;
mod metrics;
mod pbs;
mod progress;
mod serve;
mod server;
mod store;
mod submit;
mod upkeep;
mod watch;
mod withdraw;

pub use explain::Explain;
pub use serve::serve;
pub use withdraw::{Withdrawal, withdraw};
