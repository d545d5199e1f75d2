//! When a scheduler expects the running jobs to end, and so where it sees room to backfill.

use std::collections::BTreeMap;

use foretime_job::{Cpus, Seconds, UnixTime};
use serde::Serialize;

use crate::Task;
use crate::queue::Hole;

/// How a scheduler plans a running job that has an estimate. None plans past the job's limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// At its limit: the estimate counts only while the job waits. Slurm before 25.05.4.
    Limit,
    /// At its estimate and, once past that, at half of the time left. Slurm from 25.05.4.
    Halve,
    /// At its estimate, which is added again whenever the job passes it. PBS's `soft_walltime`.
    Extend,
}

impl Rule {
    /// The rule of a Slurm release, given as major, minor and micro number.
    pub fn of_slurm(version: [u32; 3]) -> Self {
        match version < [25, 5, 4] {
            true => Self::Limit,
            false => Self::Halve,
        }
    }
}

#[derive(Clone, Copy)]
struct Running {
    cpus: Cpus,
    planned: Seconds,
    limit_end: UnixTime,
}

pub(crate) struct Plan {
    rule: Rule,
    /// By planned end and task.
    on_time: BTreeMap<(UnixTime, usize), Running>,
    /// The jobs past their estimate under [`Rule::Halve`], by the end of their limit. Their
    /// planned ends move with the clock, but keep this order.
    overdue: BTreeMap<(UnixTime, usize), Running>,
    /// The time under which each running task is filed.
    filed: Vec<UnixTime>,
}

impl Plan {
    pub fn new(rule: Rule, tasks: usize) -> Self {
        Self {
            rule,
            on_time: BTreeMap::new(),
            overdue: BTreeMap::new(),
            filed: vec![UnixTime(0); tasks],
        }
    }

    pub fn start(&mut self, index: usize, task: &Task, planned: Seconds, now: UnixTime) {
        let running = Running {
            cpus: task.cpus,
            planned,
            limit_end: now + task.limit,
        };
        self.filed[index] = match self.rule {
            Rule::Limit => running.limit_end,
            Rule::Halve | Rule::Extend => now + planned,
        };
        self.on_time.insert((self.filed[index], index), running);
    }

    pub fn end(&mut self, index: usize) {
        let key = (self.filed[index], index);
        if self.on_time.remove(&key).is_none() {
            self.overdue.remove(&key);
        }
    }

    /// The room left by a job that needs `needed` processors, when only `free` are.
    pub fn hole(&mut self, needed: Cpus, free: Cpus, now: UnixTime) -> Hole {
        self.catch_up(now);
        let (mut span, mut available) = (Seconds(0), free.0);
        for (left, cpus) in self.releases(now) {
            if available >= needed.0 && left > span {
                break;
            }
            span = left;
            available += cpus.0;
        }
        Hole {
            cpus: free,
            span,
            spare: Cpus(available - needed.0).min(free),
        }
    }

    /// Plans again the jobs that are still running at their planned end.
    fn catch_up(&mut self, now: UnixTime) {
        while let Some(entry) = self.on_time.first_entry().filter(|e| e.key().0 <= now) {
            let ((end, index), running) = entry.remove_entry();
            let (jobs, end) = match self.rule {
                Rule::Extend => {
                    let step = running.planned.0;
                    let next = now + Seconds(step - now.since(end).0 % step);
                    (&mut self.on_time, next.min(running.limit_end))
                }
                Rule::Limit | Rule::Halve => (&mut self.overdue, running.limit_end),
            };
            self.filed[index] = end;
            jobs.insert((end, index), running);
        }
    }

    /// The time that each running job is planned to need yet, soonest first, and what it frees.
    fn releases(&self, now: UnixTime) -> impl Iterator<Item = (Seconds, Cpus)> {
        let left =
            move |(&(end, _), job): (&(UnixTime, usize), &Running)| (end.since(now), job.cpus);
        let halve = |(left, cpus): (Seconds, Cpus)| (Seconds(left.0 / 2), cpus);
        let mut on_time = self.on_time.iter().map(left).peekable();
        let mut overdue = self.overdue.iter().map(left).map(halve).peekable();
        std::iter::from_fn(move || match (on_time.peek(), overdue.peek()) {
            (Some(a), Some(b)) if b < a => overdue.next(),
            _ => on_time.next().or_else(|| overdue.next()),
        })
    }
}
