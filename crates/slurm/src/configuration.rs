//! slurm.conf as the running controller holds it.

use std::collections::BTreeMap;

use foretime_protocol::{SlurmSettings, SlurmVersion};

use crate::{Error, Slurm};

#[derive(Clone, Debug, Default)]
pub struct Configuration(BTreeMap<String, String>);

impl Slurm {
    pub fn configuration(&self) -> Result<Configuration, Error> {
        Ok(Configuration::read(
            &self.run("scontrol", ["show", "config"])?,
        ))
    }
}

impl Configuration {
    /// Reads the `Key = Value` lines of `scontrol show config`.
    pub fn read(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once(" = "));
        // A key that may be given several times is printed as `PrologSlurmctld[0]`.
        let entry = |(key, value): (&str, &str)| {
            (
                key.trim().trim_end_matches("[0]").to_owned(),
                value.trim().to_owned(),
            )
        };
        Self(
            pairs
                .map(entry)
                .filter(|(_, value)| value != "(null)")
                .collect(),
        )
    }

    /// The value, which is empty where it is unset.
    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub fn settings(&self) -> SlurmSettings {
        SlurmSettings {
            version: SlurmVersion::parse(self.get("SLURM_VERSION")).unwrap_or_default(),
            cluster: self.get("ClusterName").into(),
            scheduler_type: self.get("SchedulerType").into(),
            scheduler_parameters: self.get("SchedulerParameters").into(),
            job_submit_plugins: self.get("JobSubmitPlugins").into(),
            enforces_all_partition_limits: self.get("EnforcePartLimits") == "ALL",
            has_prolog_slurmctld: !self.get("PrologSlurmctld").is_empty(),
        }
    }

    pub fn has_slurmdbd(&self) -> bool {
        self.get("AccountingStorageType").ends_with("slurmdbd")
    }

    /// Whether ordinary users see only their own jobs.
    pub fn hides_jobs(&self) -> bool {
        self.get("PrivateData").contains("jobs")
    }

    /// The login of `SlurmUser`, which scontrol prints as `slurm(64030)`.
    pub fn slurm_user(&self) -> &str {
        self.get("SlurmUser").split('(').next().unwrap_or_default()
    }
}
