//! Carries out a pass's steps through scontrol: first those that keep jobs from harm, all of them,
//! and then as many new estimates as the budget of calls allows.

use foretime_job::{Seconds, State};
use foretime_protocol::{Action, Stop, Tag};
use foretime_slurm::{Error, Queued, Slurm};
use tracing::{debug, error};

use super::review::Step;
use super::tracked::{Roll, Tracked};
use crate::faults::Part;
use crate::server::Server;

/// A job that Slurm would not change, such as one from scrontab, is left alone this many passes.
const REST: u64 = 20;
/// So many refusals in a row mean that the fault is not the jobs', and end the pass's changes.
const REFUSALS_OF_A_FAULT: usize = 5;

pub struct Actor<'a> {
    pub server: &'a Server,
    pub slurm: &'a Slurm,
    pub pass: u64,
}

impl Actor<'_> {
    pub fn act(
        &self,
        steps: &[(&Queued, Step)],
        roll: &mut Roll,
        budget: usize,
    ) -> Result<(), Error> {
        let mut restored = Ok(());
        for (queued, step) in steps {
            if let Step::Restore { cut_to, limit } = *step {
                restored = restored.and(self.restore(queued, roll.of(&queued.job), cut_to, limit));
            }
        }
        let cleared = self.clear(steps, roll);
        restored
            .and(cleared)
            .and(self.estimate(steps, roll, budget))
    }

    fn restore(
        &self,
        queued: &Queued,
        tracked: &mut Tracked,
        cut_to: Seconds,
        limit: Seconds,
    ) -> Result<(), Error> {
        if !std::mem::replace(&mut tracked.has_raised_alarm, true) {
            let job = queued.job.id.clone();
            error!("Slurm cut job {job}'s limit from {limit} to {cut_to}; see `foretime resume`");
            let stopped = self.server.set_stop(Some(Stop::Cut { job }));
            self.server.faults.note(Part::Store, stopped);
        }
        if queued.job.state == State::Running {
            self.slurm.restore_limit(&queued.job.id, limit)?;
            tracked.log(Action::Restored {
                cut_to_s: cut_to,
                limit_s: limit,
            });
            self.count("restored");
        }
        Ok(())
    }

    fn clear(&self, steps: &[(&Queued, Step)], roll: &mut Roll) -> Result<(), Error> {
        let mut ids = Vec::new();
        for (queued, step) in steps {
            if let Step::Clear(reason) = *step {
                ids.push(queued.job.id.as_str());
                // Where it fails, the next pass finds the soft limit still held, and says so.
                roll.of(&queued.job).note(Err(reason));
                self.count("cleared");
            }
        }
        self.slurm.clear_time_min(&ids)
    }

    fn estimate(
        &self,
        steps: &[(&Queued, Step)],
        roll: &mut Roll,
        budget: usize,
    ) -> Result<(), Error> {
        let write = |(queued, step): &(_, Step)| match *step {
            Step::Tag(soft_limit) => Some((*queued, None, soft_limit)),
            Step::Split { task, soft_limit } => Some((*queued, Some(task), Some(soft_limit))),
            Step::Clear(_) | Step::Restore { .. } => None,
        };
        let mut writes: Vec<(&Queued, _, _)> = steps.iter().filter_map(write).collect();
        writes.retain(|(queued, ..)| roll.of(&queued.job).rests_until <= self.pass);
        // A soft limit steers the scheduler; a bare tag can wait.
        writes.sort_by_key(|(.., soft_limit)| soft_limit.is_none());
        let mut refusals = 0;
        for (queued, task, soft_limit) in writes.into_iter().take(budget) {
            if soft_limit.is_some() && self.server.halt().is_some() || self.server.is_closing() {
                break;
            }
            if self.server.bulletin.lock().changed.may_have(&queued.job) {
                continue;
            }
            let tracked = roll.of(&queued.job);
            match self.write(queued, tracked, task, soft_limit) {
                Ok(()) => refusals = 0,
                Err(refusal @ Error::Failed(..)) => {
                    debug!("job {}: {refusal}", queued.job.id);
                    tracked.rests_until = self.pass + REST;
                    self.count("refused");
                    refusals += 1;
                    if refusals == REFUSALS_OF_A_FAULT {
                        return Err(refusal);
                    }
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(())
    }

    fn write(
        &self,
        queued: &Queued,
        tracked: &mut Tracked,
        task: Option<u32>,
        soft_limit: Option<Seconds>,
    ) -> Result<(), Error> {
        let (Some(plan), Some((_, forecast))) = (&tracked.plan, tracked.forecast) else {
            return Ok(());
        };
        let tag = Tag {
            estimate: forecast.estimate.ok(),
            class: forecast.class,
            soft_limit,
            token: plan.token,
        }
        .to_string();
        let field = self.server.config.estimates.tag_field;
        let id = task.map_or_else(|| queued.job.id.clone(), |task| queued.task_id(task));
        if task.is_some() {
            self.server.bulletin.lock().note_unseen_minimum();
        }
        self.slurm.tag(
            &id,
            field,
            &Tag::put(queued.text_of(field), &tag),
            soft_limit,
        )?;
        self.count(if soft_limit.is_some() {
            "set"
        } else {
            "tagged"
        });
        // A task's own record shows in the next pass, which logs its soft limit.
        if task.is_none() {
            tracked.lacks_tag = false;
            tracked.log(Action::Tagged { tag });
            soft_limit
                .into_iter()
                .for_each(|soft_limit| tracked.note(Ok(soft_limit)));
        }
        Ok(())
    }

    fn count(&self, action: &str) {
        self.server
            .metrics
            .updates
            .with_label_values(&[action])
            .inc();
    }
}
