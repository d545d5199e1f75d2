//! The event loop. At each second in which something happens, jobs end, then jobs arrive, then the
//! policy starts what it can.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foretime_job::{Cpus, Seconds, UnixTime};

use crate::plan::Plan;
use crate::queue::Queue;
use crate::{Policy, Rule, Schedule, Task, Workload};

/// Gives a scheduler its estimates, and hears what happens in the order that it happens. A task
/// with no estimate is planned at its limit.
pub trait Estimator {
    fn submitted(&mut self, task: usize, now: UnixTime) -> Option<Seconds>;

    fn started(&mut self, _task: usize, _now: UnixTime) {}

    fn ended(&mut self, _task: usize, _now: UnixTime) {}

    /// A waiting task and its new estimate. Asked before each pass, until there is none.
    fn revised(&mut self, _now: UnixTime) -> Option<(usize, Option<Seconds>)> {
        None
    }
}

/// Estimates that are known beforehand.
impl<F: FnMut(usize) -> Option<Seconds>> Estimator for F {
    fn submitted(&mut self, task: usize, _now: UnixTime) -> Option<Seconds> {
        self(task)
    }
}

impl Workload {
    /// Plans every job, waiting or running, with its limit.
    pub fn schedule(&self, policy: Policy) -> Schedule<'_> {
        self.schedule_with(policy, Rule::Limit, &mut |_| None)
    }

    /// Plans every job, waiting or running, with its true run time.
    pub fn schedule_knowing_runs(&self, policy: Policy) -> Schedule<'_> {
        // No job passes its estimate, so the rest of the rule never applies.
        self.schedule_with(policy, Rule::Halve, &mut |task: usize| {
            Some(self.tasks()[task].run)
        })
    }

    pub fn schedule_with(
        &self,
        policy: Policy,
        rule: Rule,
        estimator: &mut dyn Estimator,
    ) -> Schedule<'_> {
        let tasks = self.tasks();
        let mut engine = Engine {
            tasks,
            policy,
            estimator,
            now: self.begin(),
            arrived: 0,
            free: self.cpus(),
            queue: Queue::new(tasks, policy),
            plan: Plan::new(rule, tasks.len()),
            ends: BinaryHeap::new(),
            starts: vec![UnixTime(0); tasks.len()],
        };
        while let Some(now) = engine.next_event() {
            engine.now = now;
            engine.end_jobs();
            engine.admit_jobs();
            engine.start_jobs();
        }
        Schedule::new(self, engine.starts)
    }
}

struct Engine<'a> {
    tasks: &'a [Task],
    policy: Policy,
    estimator: &'a mut dyn Estimator,
    now: UnixTime,
    /// How many tasks have been submitted.
    arrived: usize,
    free: Cpus,
    queue: Queue<'a>,
    plan: Plan,
    /// The true ends of the running tasks.
    ends: BinaryHeap<Reverse<(UnixTime, usize)>>,
    starts: Vec<UnixTime>,
}

impl Engine<'_> {
    fn next_event(&self) -> Option<UnixTime> {
        let arrival = self.tasks.get(self.arrived).map(|task| task.submit);
        let end = self.ends.peek().map(|&Reverse((end, _))| end);
        arrival.into_iter().chain(end).min()
    }

    fn end_jobs(&mut self) {
        while let Some(&Reverse((end, task))) = self.ends.peek()
            && end <= self.now
        {
            self.ends.pop();
            self.free.0 += self.tasks[task].cpus.0;
            self.plan.end(task);
            self.estimator.ended(task, end);
        }
    }

    fn admit_jobs(&mut self) {
        while let Some(task) = self.tasks.get(self.arrived)
            && task.submit <= self.now
        {
            let estimate = self.estimator.submitted(self.arrived, self.now);
            self.enqueue(self.arrived, estimate);
            self.arrived += 1;
        }
        while let Some((task, estimate)) = self.estimator.revised(self.now) {
            self.enqueue(task, estimate);
        }
    }

    fn enqueue(&mut self, task: usize, estimate: Option<Seconds>) {
        let limit = self.tasks[task].limit;
        let planned = estimate.map_or(limit, |estimate| estimate.clamp(Seconds(1), limit));
        self.queue.put(task, planned);
    }

    fn start_jobs(&mut self) {
        while let Some(head) = self.queue.head() {
            if self.tasks[head].cpus > self.free {
                return self.pass(head);
            }
            self.start(head);
        }
    }

    /// Starts the jobs that the policy lets pass a `head` that does not fit.
    fn pass(&mut self, head: usize) {
        match self.policy {
            Policy::Fcfs | Policy::Ljf => {}
            Policy::Fpfs => {
                while let Some(task) = self.queue.first_fit(self.free) {
                    self.start(task);
                }
            }
            Policy::Easy | Policy::EasySjbf => self.backfill(head),
        }
    }

    fn backfill(&mut self, head: usize) {
        // On a busy machine most passes end here, before the dearer search for the hole.
        if self.queue.first_fit(self.free).is_none() {
            return;
        }
        let pick = match self.policy {
            Policy::EasySjbf => Queue::shortest_in,
            _ => Queue::first_in,
        };
        let mut hole = self.plan.hole(self.tasks[head].cpus, self.free, self.now);
        while let Some(task) = pick(&self.queue, hole) {
            if self.start(task) > hole.span {
                hole.spare.0 -= self.tasks[task].cpus.0;
            }
            hole.cpus = self.free;
            hole.spare = hole.spare.min(self.free);
        }
    }

    /// Gives the time that was planned for the task.
    fn start(&mut self, index: usize) -> Seconds {
        let task = &self.tasks[index];
        let planned = self.queue.take(index);
        self.free.0 -= task.cpus.0;
        self.starts[index] = self.now;
        self.plan.start(index, task, planned, self.now);
        self.ends.push(Reverse((self.now + task.run, index)));
        self.estimator.started(index, self.now);
        planned
    }
}
