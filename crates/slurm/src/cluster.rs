//! All the facts about a cluster that decide whether a soft limit is safe.

use foretime_job::UnixTime;
use foretime_protocol::SlurmSettings;

use crate::{AccountingLimits, Configuration, Error, Partition, Slurm};

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub configuration: Configuration,
    pub settings: SlurmSettings,
    pub partitions: Vec<Partition>,
    pub is_federated: bool,
    /// `None` where Slurm enforces none.
    pub limits: Option<AccountingLimits>,
}

impl Slurm {
    /// Asks slurmctld three to five times.
    pub fn cluster(&self, now: UnixTime) -> Result<Cluster, Error> {
        let configuration = self.configuration()?;
        let enforces_limits = configuration
            .get("AccountingStorageEnforce")
            .contains("limits");
        // Only slurmdbd can make a federation.
        let is_federated = configuration.has_slurmdbd()
            && !self
                .run("scontrol", ["show", "federation"])?
                .trim()
                .is_empty();
        Ok(Cluster {
            settings: configuration.settings(),
            partitions: self.partitions(now)?,
            is_federated,
            limits: enforces_limits
                .then(|| self.accounting_limits())
                .transpose()?,
            configuration,
        })
    }
}

impl Cluster {
    /// The partitions in a job's list, or the default one. `None` if any is unknown.
    pub fn partitions_of(&self, list: Option<&str>) -> Option<Vec<&Partition>> {
        let named = |name| {
            self.partitions
                .iter()
                .find(|partition| partition.name == name)
        };
        match list {
            Some(names) => names.split(',').map(named).collect(),
            None => Some(vec![
                self.partitions
                    .iter()
                    .find(|partition| partition.is_default)?,
            ]),
        }
    }
}
