//! The time limits of QOSs and associations, from slurmctld's own cache of them. Slurm tests these
//! against TimeMin where it should use the job's limit.

use std::collections::HashMap;

use foretime_job::{Name, Seconds};

use crate::record::Record;
use crate::{Error, Slurm};

/// What one QOS or association restricts.
#[derive(Clone, Copy, Debug, Default)]
struct Restriction {
    /// A budget of minutes: `GrpWall`, or any limit on TRES-minutes.
    has_budget: bool,
    max_wall: Option<Seconds>,
}

impl Restriction {
    fn read(record: Record) -> Self {
        // A list reads `cpu=100(7),mem=N(0)`: the limit, or N for none, and then the use.
        let has_number = |list: &str| {
            let mut amounts = list.split(',').filter_map(|item| item.rsplit('=').next());
            amounts.any(|amount| amount.starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_budget = |key: &str| key == "GrpWall" || key.contains("Mins");
        let minutes = record
            .get("MaxWallPJ")
            .and_then(|minutes| minutes.parse().ok());
        Self {
            has_budget: record
                .pairs()
                .any(|(key, list)| is_budget(key) && has_number(list)),
            max_wall: minutes.map(Seconds::from_minutes),
        }
    }

    fn binds(self, limit: Seconds) -> bool {
        self.has_budget || self.max_wall.is_some_and(|max_wall| max_wall < limit)
    }
}

#[derive(Clone, Debug, Default)]
pub struct AccountingLimits {
    qos: HashMap<Name, Restriction>,
    /// Each account's own restriction, and its parent.
    accounts: HashMap<Name, (Restriction, Option<Name>)>,
    /// Each user's associations, with their accounts.
    users: HashMap<Name, Vec<(Name, Restriction)>>,
}

impl Slurm {
    pub fn accounting_limits(&self) -> Result<AccountingLimits, Error> {
        let text = self.run(
            "scontrol",
            ["--oneliner", "show", "assoc_mgr", "flags=assoc,qos"],
        )?;
        Ok(AccountingLimits::read(&text))
    }
}

impl AccountingLimits {
    /// Reads `scontrol --oneliner show assoc_mgr`.
    pub fn read(text: &str) -> Self {
        // Names are printed with their ids, as in `normal(1)`.
        let name = |record: Record, key| record.get(key)?.split('(').next().map(Name::from);
        let mut limits = Self::default();
        for record in Record::all(text, "QOS") {
            let qos = name(record, "QOS").unwrap_or_default();
            limits.qos.insert(qos, Restriction::read(record));
        }
        for record in Record::all(text, "ClusterName") {
            let (account, own) = (
                name(record, "Account").unwrap_or_default(),
                Restriction::read(record),
            );
            match name(record, "UserName") {
                Some(user) => limits.users.entry(user).or_default().push((account, own)),
                None => {
                    _ = limits
                        .accounts
                        .insert(account, (own, name(record, "ParentAccount")))
                }
            }
        }
        limits
    }

    /// The shortest MaxWall of any QOS or association.
    pub fn shortest_max_wall(&self) -> Option<Seconds> {
        let of_accounts = self.accounts.values().map(|account| &account.0);
        let of_users = self
            .users
            .values()
            .flatten()
            .map(|association| &association.1);
        let all = self.qos.values().chain(of_accounts).chain(of_users);
        all.filter_map(|restriction| restriction.max_wall).min()
    }

    /// Whether a job of this limit is bound by its QOS, or by any if that is not settled yet.
    pub fn qos_binds(&self, qos: Option<&str>, limit: Seconds) -> bool {
        match qos {
            Some(name) => self.qos.get(name).is_none_or(|qos| qos.binds(limit)),
            None => self.qos.values().any(|qos| qos.binds(limit)),
        }
    }

    /// Whether a job is bound by an association that it may run under, or by one above that.
    pub fn association_binds(&self, user: &str, account: Option<&str>, limit: Seconds) -> bool {
        let Some(associations) = self.users.get(user) else {
            return true;
        };
        let may_use = |name: &str| account.is_none_or(|account| account.eq_ignore_ascii_case(name));
        let mut usable = associations
            .iter()
            .filter(|(name, _)| may_use(name))
            .peekable();
        usable.peek().is_none()
            || usable.any(|(name, own)| {
                own.binds(limit) || self.lineage(name).any(|above| above.binds(limit))
            })
    }

    fn lineage(&self, account: &str) -> impl Iterator<Item = Restriction> {
        let parent = |(_, parent): &&(_, Option<Name>)| self.accounts.get(parent.as_ref()?);
        let lineage = std::iter::successors(self.accounts.get(account), parent);
        lineage.take(self.accounts.len()).map(|account| account.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CACHE: &str = "\
ClusterName=c Account=root UserName= ParentAccount= GrpWall=N(0.00) GrpTRESMins=cpu=N(7),mem=N(0)
ClusterName=c Account=paid UserName= ParentAccount=root(1) GrpTRESMins=cpu=N(0),gres/gpu=60(0)
ClusterName=c Account=team UserName= ParentAccount=paid(2) MaxWallPJ=
ClusterName=c Account=team UserName=u1(1001) ParentAccount= MaxWallPJ=
ClusterName=c Account=root UserName=u1(1001) ParentAccount= MaxWallPJ=60 MaxTRESMinsPJ=
QOS=normal(1) GrpWall=N(0.00) MaxWallPJ=
QOS=short(2) MaxWallPJ=10
";

    #[test]
    fn a_budget_binds_every_account_below_it() {
        let limits = AccountingLimits::read(CACHE);
        assert!(limits.association_binds("u1", Some("team"), Seconds::MINUTE));
        assert!(!limits.association_binds("u1", Some("root"), Seconds::HOUR));
        assert!(limits.association_binds("u1", Some("root"), Seconds::DAY));
    }

    #[test]
    fn what_is_not_known_counts_as_bound() {
        let limits = AccountingLimits::read(CACHE);
        assert!(limits.association_binds("u1", None, Seconds::MINUTE));
        assert!(limits.association_binds("u2", Some("root"), Seconds::MINUTE));
        assert!(limits.qos_binds(None, Seconds::HOUR));
        assert!(limits.qos_binds(Some("new"), Seconds::MINUTE));
        assert!(!limits.qos_binds(Some("normal"), Seconds::DAY));
    }
}
