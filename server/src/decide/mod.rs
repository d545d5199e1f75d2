//! The one rule that gives a job a soft limit, for the plugin, the hook and the watcher alike.
//!
//! Slurm tests many things against TimeMin where it should use the job's limit. So this is an
//! allow-list: a job gets a soft limit only if it and its site are known to be plain.

#[cfg(test)]
mod tests;

use foretime_config::{Estimates, Mode};
use foretime_job::{Seconds, Submission, UnixTime};
use foretime_protocol::socket::Shape;
use foretime_protocol::{SlurmSettings, Withheld};
use foretime_slurm::Cluster;

/// A waiting job's soft limit is cleared this long before the job could reach a reservation, so
/// that a server that is away for a while does no harm.
const RESERVATION_MARGIN: Seconds = Seconds::HOUR;

/// All that the rule knows besides the job.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub settings: &'a Estimates,
    pub scheduler: Scheduler<'a>,
    /// Why no job may have a soft limit just now.
    pub halt: Option<Withheld>,
    pub now: UnixTime,
}

#[derive(Clone, Copy)]
pub enum Scheduler<'a> {
    /// PBS plans with `soft_walltime`, and tests limits and reservations against `walltime`.
    Pbs,
    /// The plugin sends its own settings, which can be newer than those in `Cluster`.
    Slurm(&'a SlurmSettings, &'a Cluster),
    /// A Slurm whose facts are missing or stale.
    Unseen,
}

/// The job's soft limit, or the first reason for none.
pub fn decide(
    job: &Submission,
    shape: Shape,
    estimate: Result<Seconds, Withheld>,
    site: &Site,
) -> Result<Seconds, Withheld> {
    if shape.opted_out {
        return Err(Withheld::OptedOut);
    }
    let estimate = estimate?;
    let is_too_long = job.limit.seconds().is_some_and(|limit| estimate >= limit);
    let objection = job_objections(job, shape, site)
        .chain(is_too_long.then_some(Withheld::NotBelowLimit))
        .chain((mode(job, site) == Mode::Observe).then_some(Withheld::Observing))
        .chain(site.halt)
        .chain(site_objections(site.scheduler))
        .next();
    objection.map_or(Ok(estimate), Err)
}

/// Each reason why no job of this site may have a soft limit.
pub fn site_objections(scheduler: Scheduler) -> Vec<Withheld> {
    match scheduler {
        Scheduler::Pbs => Vec::new(),
        Scheduler::Unseen => vec![Withheld::StaleFacts],
        Scheduler::Slurm(settings, cluster) => {
            let lacks_default = cluster
                .partitions
                .iter()
                .any(|partition| !partition.has_default_time);
            let of_cluster = applying([
                (lacks_default, Withheld::NoDefaultTime),
                (cluster.is_federated, Withheld::Federation),
            ]);
            settings.objections().chain(of_cluster).collect()
        }
    }
}

/// Each reason why this job may have no soft limit, whatever its estimate.
pub fn job_objections(
    job: &Submission,
    shape: Shape,
    site: &Site,
) -> impl Iterator<Item = Withheld> + use<> {
    let limit = job.limit.seconds();
    let is_long = limit
        .zip(site.settings.max_limit)
        .is_some_and(|(limit, max)| u64::from(limit.0) > max.as_secs());
    let is_slurm = !matches!(site.scheduler, Scheduler::Pbs);
    let of_shape = applying([
        (shape.heterogeneous, Withheld::Heterogeneous),
        (shape.deadline, Withheld::Deadline),
        (shape.reservation, Withheld::InReservation),
        (shape.own_minimum, Withheld::OwnMinimum),
        (shape.burst_buffer, Withheld::BurstBuffer),
        (shape.recurring, Withheld::Recurring),
        (shape.array && is_slurm, Withheld::UnsplitArray),
        (limit.is_none(), Withheld::NoLimit),
        (is_long, Withheld::LongLimit),
    ]);
    let of_place = match (site.scheduler, limit) {
        (Scheduler::Slurm(_, cluster), Some(limit)) => {
            Some(place_objections(job, limit, cluster, site.now))
        }
        _ => None,
    };
    of_shape.chain(of_place.into_iter().flatten())
}

/// The reasons that lie in where, and under whose account, the job would run.
fn place_objections(
    job: &Submission,
    limit: Seconds,
    cluster: &Cluster,
    now: UnixTime,
) -> impl Iterator<Item = Withheld> + use<> {
    let partitions = cluster.partitions_of(job.partition.as_deref());
    let each = || partitions.iter().flatten();
    let reach = now + limit + RESERVATION_MARGIN;
    let is_over =
        each().any(|partition| partition.max_time.seconds().is_some_and(|max| max < limit));
    let crosses = each().any(|partition| {
        partition
            .next_reservation
            .is_some_and(|start| start <= reach)
    });
    let is_bound = cluster.limits.as_ref().is_some_and(|limits| {
        let mut of_partitions = each().filter_map(|partition| partition.qos.as_deref());
        limits.qos_binds(job.qos.as_deref(), limit)
            || of_partitions.any(|qos| limits.qos_binds(Some(qos), limit))
            || limits.association_binds(&job.user, job.account.as_deref(), limit)
    });
    applying([
        (partitions.is_none(), Withheld::UnknownPartition),
        (is_over, Withheld::OverPartitionLimit),
        (crosses, Withheld::CrossesReservation),
        (is_bound, Withheld::AccountingLimit),
    ])
}

fn mode(job: &Submission, site: &Site) -> Mode {
    let default_partition = || match site.scheduler {
        Scheduler::Slurm(_, cluster) => Some(cluster.partitions_of(None)?.first()?.name.as_str()),
        Scheduler::Pbs | Scheduler::Unseen => None,
    };
    let partitions = job.partition.as_deref().or_else(default_partition);
    site.settings
        .mode_for(&job.user, job.account.as_deref(), partitions)
}

fn applying<const N: usize>(reasons: [(bool, Withheld); N]) -> impl Iterator<Item = Withheld> {
    reasons
        .into_iter()
        .filter_map(|(applies, reason)| applies.then_some(reason))
}
