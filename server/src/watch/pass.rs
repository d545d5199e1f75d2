//! One pass over the queue: store what changed, review each job, act, and save the plans.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use foldhash::HashMap;
use foretime_job::{Name, Seconds, State, UnixTime};
use foretime_predict::Query;
use foretime_protocol::{Tag, Withheld};
use foretime_slurm::{Queued, Slurm};

use super::act::Actor;
use super::ledger;
use super::review::{self, Step, Witness};
use super::tracked::{Roll, Tracked};
use crate::bulletin::{Jobs, Minimums};
use crate::decide::{Scheduler, Site};
use crate::forecast::Forecast;
use crate::server::Server;
use crate::store;

/// Jobs are predicted in the order of their priority, and those past this number wait a pass.
const PREDICTIONS_PER_PASS: usize = 10_000;

pub struct Watcher<'a> {
    server: &'a Server,
    slurm: &'a Slurm,
    tracked: Roll,
    /// The soft limits that jobs are known to have, by their printed ids.
    expected: HashMap<Name, Seconds>,
    /// The number of times that the queue has been read.
    passes: u64,
    has_recalled: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(server: &'a Server, slurm: &'a Slurm) -> Self {
        Self {
            server,
            slurm,
            tracked: Roll::default(),
            expected: HashMap::default(),
            passes: 0,
            has_recalled: false,
        }
    }

    /// A failing store does not stop the pass: soft limits may have to be cleared all the same.
    pub fn pass(&mut self) -> Result<()> {
        let (server, read_at) = (self.server, Instant::now());
        server.bulletin.lock().changed = Jobs::default();
        let queue = self.slurm.queue()?;
        self.passes += 1;
        server.metrics.last_pass.set(UnixTime::now().0 as f64);
        let stored = self.store(&queue);
        let steps = self.review(&queue);
        self.post_minimums(&queue, &steps, read_at);

        let actor = Actor {
            server: self.server,
            slurm: self.slurm,
            pass: self.passes,
        };
        let may_set = stored.is_ok() && !self.server.lacks_rights.load(Ordering::Relaxed);
        let budget = if may_set {
            self.server.config.slurm.max_updates
        } else {
            0
        };
        let acted = actor.act(&steps, &mut self.tracked, budget);
        stored?;
        ledger::save_plans(server, &mut self.tracked)?;
        ledger::drop_gone(server, &mut self.tracked, &queue, self.passes)?;
        Ok(acted?)
    }

    fn store(&mut self, queue: &[Queued]) -> store::Result<()> {
        if !self.has_recalled {
            ledger::recall(self.server, &mut self.tracked)?;
            self.has_recalled = true;
        }
        ledger::record(self.server, &mut self.tracked, queue)
    }

    /// What each job needs.
    fn review<'q>(&mut self, queue: &'q [Queued]) -> Vec<(&'q Queued, Step)> {
        let (server, cluster) = (self.server, self.server.cluster());
        let settings = cluster.as_ref().map(|cluster| &cluster.settings);
        let site = Site {
            settings: &server.config.estimates,
            scheduler: cluster.as_ref().map_or(Scheduler::Unseen, |cluster| {
                Scheduler::Slurm(&cluster.settings, cluster)
            }),
            halt: server.halt(),
            now: UnixTime::now(),
        };
        let witness = Witness {
            hands: server.bulletin.lock().take_hands(),
            saw_all: self.passes > 1 && settings.is_some_and(|settings| settings.has_plugin()),
            lacks_flag: settings.is_some_and(|settings| !settings.has_soft_limit_flag()),
        };
        let split_tasks = waiting_split_tasks(queue);
        let (mut steps, mut predictions) = (Vec::new(), 0);
        for queued in queue {
            let tracked = self.tracked.of(&queued.job);
            if std::mem::replace(&mut tracked.found_in, self.passes) == 0 {
                tracked.held = self.expected.get(&queued.job.id).copied().or(tracked.held);
            }
            if queued.is_completing {
                continue;
            }
            if predictions < PREDICTIONS_PER_PASS {
                predictions += usize::from(predict(server, queued, tracked, &site));
            }
            review::reconcile(queued, tracked);
            if queued.job.state == State::Pending {
                let split = split_tasks.get(&queued.job.raw_id).copied().unwrap_or(0);
                let room = server.config.slurm.array_tasks.saturating_sub(split);
                steps.extend(
                    review::waiting(queued, tracked, &site, room)
                        .into_iter()
                        .map(|step| (queued, step)),
                );
            } else {
                steps.extend(review::started(queued, tracked, &witness).map(|step| (queued, step)));
            }
        }
        steps
    }

    /// Notes whose TimeMin each job has, or is about to have: for the submit socket, and for the
    /// next pass, in which a split task or a requeued job has a new record.
    fn post_minimums(&mut self, queue: &[Queued], steps: &[(&Queued, Step)], read_at: Instant) {
        let mut minimums = Minimums::default();
        self.expected.clear();
        for Queued { job, .. } in queue.iter().filter(|queued| queued.time_min.is_some()) {
            match self.tracked.get(job).and_then(|tracked| tracked.held) {
                Some(held) => {
                    minimums.ours.add(job);
                    self.expected.insert(job.id.clone(), held);
                }
                None => minimums.others.add(job),
            }
        }
        for (queued, step) in steps {
            if let Step::Split { task, soft_limit } = *step {
                self.expected.insert(queued.task_id(task), soft_limit);
            }
            if matches!(step, Step::Tag(Some(_)) | Step::Split { .. }) {
                minimums.ours.add(&queued.job);
            }
        }
        let _previous = self.server.bulletin.lock().post(minimums, read_at);
    }
}

/// Predicts a job that has no plan, or a waiting one whose user's history has changed.
fn predict(server: &Server, queued: &Queued, tracked: &mut Tracked, site: &Site) -> bool {
    let is_waiting = queued.job.state == State::Pending;
    let lacks_plan = tracked.plan.is_none() && !queued.job.state.has_ended();
    if tracked.seen.is_none() || !(is_waiting || lacks_plan) {
        return false;
    }
    let predictor = server.predictor.read();
    let revision = predictor.revision(&tracked.job.submission.user);
    if tracked.forecast.is_some_and(|(known, _)| known == revision) {
        return false;
    }
    let forecast = Forecast::new(
        &predictor,
        &Query::of(&tracked.job, site.now),
        site.settings,
    );
    tracked.forecast = Some((revision, forecast));
    if lacks_plan {
        let token = Tag::find(queued.text_of(site.settings.tag_field)).map(|tag| tag.token);
        let reason = if is_waiting {
            Withheld::NotYet
        } else {
            Withheld::AlreadyStarted
        };
        tracked.begin(&forecast, token, reason, site.now);
    }
    true
}

/// For each array, the number of its waiting tasks that have a record of their own.
fn waiting_split_tasks(queue: &[Queued]) -> HashMap<&Name, usize> {
    let split = queue
        .iter()
        .filter(|queued| queued.job.state == State::Pending && !queued.shape.array);
    let mut counts = HashMap::default();
    for array in split.filter_map(|queued| queued.job.array.as_ref()) {
        *counts.entry(array).or_default() += 1;
    }
    counts
}
