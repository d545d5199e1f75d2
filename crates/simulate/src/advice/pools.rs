//! Sorts a history into pools of processors. Partitions that share a node compete for the same
//! processors; the others never meet.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foretime_job::{Job, Name};

use super::{Pool, Question};
use crate::{Replay, WorkloadError};

/// One replay for each pool in which any job ran. Never empty.
pub(super) fn replays<'a>(
    history: &'a [Job],
    question: &Question,
) -> Result<Vec<Replay<'a>>, WorkloadError> {
    if question.one_pool {
        return Ok(vec![Replay::new(history, question.machine)?]);
    }
    let pools = by_shared_nodes(history).into_values();
    let replays: Vec<_> = pools
        .filter_map(|jobs| Replay::new(jobs, question.machine).ok())
        .collect();
    match replays.is_empty() {
        true => Err(WorkloadError::Empty),
        false => Ok(replays),
    }
}

pub(super) fn describe(replay: &Replay) -> Pool {
    let jobs = replay.jobs().iter();
    let names: BTreeSet<_> = jobs.flat_map(|job| &job.submission.partition).collect();
    Pool {
        partitions: names.into_iter().cloned().collect(),
        cpus: replay.workload().cpus(),
    }
}

pub(super) fn partition(job: &Job) -> &str {
    job.submission.partition.as_deref().unwrap_or_default()
}

/// The jobs of each pool, under the first name of its partitions.
fn by_shared_nodes(history: &[Job]) -> BTreeMap<&str, Vec<&Job>> {
    let mut joined = Joined::default();
    let mut first_user = HashMap::new();
    for job in history.iter().filter(|job| job.run.is_some()) {
        if let Some(nodes) = &job.node_list {
            let first = first_user.entry(first_node(nodes));
            joined.join(first.or_insert(partition(job)), partition(job));
        }
    }
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for job in history {
        pools
            .entry(joined.root(partition(job)))
            .or_default()
            .push(job);
    }
    pools
}

/// `n03` of `n[03-09,12],m1`. Over many jobs, first nodes are enough to show what is shared.
fn first_node(list: &str) -> Name {
    let first = list.split(',').next().unwrap_or(list);
    match first.split_once('[') {
        Some((prefix, range)) => {
            let number = range.split(['-', ']']).next().unwrap_or(range);
            Name::from_iter([prefix, number])
        }
        None => first.into(),
    }
}

/// Disjoint sets of names, in which each name leads to a smaller one of its set.
#[derive(Default)]
struct Joined<'a>(HashMap<&'a str, &'a str>);

impl<'a> Joined<'a> {
    fn root(&self, mut name: &'a str) -> &'a str {
        while let Some(smaller) = self.0.get(name) {
            name = smaller;
        }
        name
    }

    fn join(&mut self, a: &'a str, b: &'a str) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.0.insert(a.max(b), a.min(b));
        }
    }
}
