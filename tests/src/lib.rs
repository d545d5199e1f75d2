//! What the tests on real Slurm are written in. Each test gets a cluster of its own from
//! [`Setup::run`], and drives it as users and admins would, through a [`Site`].

mod job;
mod scenes;
mod setup;
mod site;
mod stand_in;

pub use job::Job;
pub use scenes::Trio;
pub use setup::Setup;
pub use site::{Site, eventually};
pub use stand_in::StandIn;
