//! The one TOML file that the server, the agent and the commands read. Every setting has a default.

mod agent;
mod estimates;
mod scheduler;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use serde::{Deserialize, Deserializer, de};

pub use agent::Agent;
pub use estimates::{Estimates, Mode};
pub use scheduler::{Pbs, Slurm};
pub use server::Server;

pub const DEFAULT_PATH: &str = "/etc/foretime/foretime.toml";
pub const PATH_VARIABLE: &str = "FORETIME_CONFIG";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: Server,
    pub estimates: Estimates,
    pub slurm: Slurm,
    pub pbs: Pbs,
    pub agent: Agent,
    pub classify: foretime_classify::Settings,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    #[error("{} is not a valid configuration", .0.display())]
    Parse(PathBuf, #[source] toml::de::Error),
}

impl Config {
    /// Reads the given file, else the one in `FORETIME_CONFIG`, else the default one if it exists.
    pub fn load(path: Option<&Path>) -> Result<Self, Error> {
        let named = path.map(PathBuf::from);
        let path = match named.or_else(|| env::var_os(PATH_VARIABLE).map(PathBuf::from)) {
            Some(path) => path,
            None if fs::exists(DEFAULT_PATH).is_ok_and(|exists| !exists) => {
                return Ok(Self::default());
            }
            None => DEFAULT_PATH.into(),
        };
        match fs::read_to_string(&path) {
            Ok(text) => toml::from_str(&text).map_err(|error| Error::Parse(path, error)),
            Err(error) => Err(Error::Read(path, error)),
        }
    }
}

/// Reads a duration such as `30s` or `5m` that something repeats at.
fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let period: Duration = humantime_serde::deserialize(deserializer)?;
    if !(Duration::from_millis(10)..=Duration::from_secs(86_400)).contains(&period) {
        return Err(de::Error::custom("expected a duration from 10ms to 24h"));
    }
    Ok(period)
}
