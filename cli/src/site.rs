//! The option by which a command finds the site's configuration, and through it the server.

use std::path::PathBuf;

use foretime_client::Client;
use foretime_config::Config;

#[derive(clap::Args)]
pub struct Site {
    /// The configuration file [default: $FORETIME_CONFIG, else /etc/foretime/foretime.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Site {
    pub fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(&self.config()?.server))
    }
}
