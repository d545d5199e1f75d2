//! One pass over the queue: store what changed, review each job, act, and save the plans.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use foldhash::HashMap;
use foretime_job::{Job, Name, State, UnixTime};
use foretime_predict::Query;
use foretime_protocol::{Tag, Withheld};
use foretime_slurm::{Queued, Slurm};

use super::act::Actor;
use super::review::{self, Step, Witness};
use super::tracked::{Roll, Tracked};
use crate::bulletin::Minimums;
use crate::decide::{Scheduler, Site};
use crate::forecast::Forecast;
use crate::server::Server;
use crate::store::jobs::{self, Source};
use crate::store::{self, family, plans};

/// Jobs are predicted in the order of their priority, and those past this number wait a pass.
const PREDICTIONS_PER_PASS: usize = 10_000;
const PLANS_PER_WRITE: usize = 2000;

pub struct Watcher<'a> {
    server: &'a Server,
    slurm: &'a Slurm,
    tracked: Roll,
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
            passes: 0,
            has_recalled: false,
        }
    }

    /// A failing store does not stop the pass: soft limits may have to be cleared all the same.
    pub fn pass(&mut self) -> Result<()> {
        let read_at = Instant::now();
        let queue = self.slurm.queue()?;
        self.passes += 1;
        self.server.metrics.last_pass.set(UnixTime::now().0 as f64);
        let stored = self.recall().and_then(|()| self.store(&queue));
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
        stored
            .and_then(|()| self.save_plans())
            .and_then(|()| self.drop_gone(&queue))?;
        Ok(acted?)
    }

    /// Takes up the jobs that were in the queue before a restart.
    fn recall(&mut self) -> store::Result<()> {
        if !self.has_recalled {
            for stored in self.server.store.read(jobs::watched)? {
                let tracked = self.tracked.of(&stored.job);
                tracked.has_started |= stored.job.state == State::Running;
                (tracked.row, tracked.job) = (Some(stored.row), stored.job);
            }
            self.has_recalled = true;
        }
        Ok(())
    }

    fn store(&mut self, queue: &[Queued]) -> store::Result<()> {
        let has_changed = |queued: &&Queued| {
            let seen = self
                .tracked
                .get(&queued.job)
                .and_then(|tracked| tracked.seen.as_ref());
            seen != Some(&queued.job)
        };
        let mut changed: Vec<_> = queue.iter().filter(has_changed).collect();
        // The predictor wants jobs in the order of their ends.
        changed.sort_by_key(|queued| queued.job.end.unwrap_or(UnixTime(i64::MAX)));
        let cluster = self
            .server
            .cluster()
            .map(|cluster| cluster.settings.cluster.clone());
        for batch in changed.chunks(PLANS_PER_WRITE) {
            let news = batch.iter().map(|queued| Job {
                cluster: cluster.clone().unwrap_or_default(),
                comment: Some(
                    queued
                        .text_of(self.server.config.estimates.tag_field)
                        .into(),
                ),
                ..queued.job.clone()
            });
            let recorded = self
                .server
                .record(&news.collect::<Vec<_>>(), Source::Queue)?;
            for (queued, recorded) in batch.iter().zip(recorded) {
                self.server
                    .logins
                    .remember(queued.uid, &queued.job.submission.user);
                self.tracked
                    .of(&queued.job)
                    .take(queued.job.clone(), recorded);
            }
        }
        Ok(())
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
            tracked.found_in = self.passes;
            if predictions < PREDICTIONS_PER_PASS {
                predictions += usize::from(predict(server, queued, tracked, &site));
            }
            review::reconcile(queued, tracked, site.settings.tag_field);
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

    /// Tells the submit socket whose TimeMin each job has, or is about to have.
    fn post_minimums(&self, queue: &[Queued], steps: &[(&Queued, Step)], read_at: Instant) {
        let ids = |queued: &Queued| [family(&queued.job.id).into(), queued.job.raw_id.clone()];
        let mut minimums = Minimums::default();
        for queued in queue.iter().filter(|queued| queued.time_min.is_some()) {
            match self
                .tracked
                .get(&queued.job)
                .and_then(|tracked| tracked.held)
            {
                Some(_) => minimums.ours.extend(ids(queued)),
                None => minimums.others.extend(ids(queued)),
            }
        }
        let to_be_set = steps
            .iter()
            .filter(|(_, step)| matches!(step, Step::Tag(Some(_)) | Step::Split { .. }));
        minimums
            .ours
            .extend(to_be_set.flat_map(|(queued, _)| ids(queued)));
        let _previous = self.server.bulletin.lock().post(minimums, read_at);
    }

    fn save_plans(&mut self) -> store::Result<()> {
        let now = UnixTime::now();
        let mut unsaved: Vec<_> = self
            .tracked
            .0
            .values_mut()
            .filter(|tracked| tracked.unsaved.is_some())
            .collect();
        for batch in unsaved.chunks_mut(PLANS_PER_WRITE) {
            self.server.store.write(|db| {
                batch
                    .iter()
                    .try_for_each(|tracked| match (tracked.row, &tracked.plan) {
                        (Some(row), Some(plan)) => plans::save(
                            db,
                            row,
                            plan,
                            now,
                            tracked.unsaved.iter().flatten().cloned(),
                        ),
                        _ => Ok(()),
                    })
            })?;
            batch.iter_mut().for_each(|tracked| tracked.unsaved = None);
        }
        Ok(())
    }

    /// Lets go of the jobs that have left the queue, and closes those whose end was never seen.
    fn drop_gone(&mut self, queue: &[Queued]) -> store::Result<()> {
        let gone = self
            .tracked
            .0
            .values()
            .filter(|tracked| tracked.found_in < self.passes);
        let unfinished = gone.filter(|tracked| !tracked.job.state.has_ended());
        let lost: Vec<_> = unfinished
            .filter_map(|tracked| Some((tracked.row?, &tracked.job.raw_id)))
            .collect();
        if !lost.is_empty() {
            let submits: HashMap<_, _> = queue
                .iter()
                .map(|queued| (&queued.job.raw_id, queued.job.submission.at))
                .collect();
            self.server.store.write(|db| {
                lost.iter()
                    .try_for_each(|(row, raw_id)| match submits.get(raw_id) {
                        Some(requeued_at) => {
                            jobs::lose(db, *row, State::Requeued, Some(*requeued_at))
                        }
                        None => jobs::lose(db, *row, State::Unknown, None),
                    })
            })?;
        }
        self.tracked
            .0
            .retain(|_, tracked| tracked.found_in == self.passes);
        Ok(())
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
