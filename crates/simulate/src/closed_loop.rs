//! foretime inside the simulation. The predictor hears of a job when it starts and ends there, not
//! when the history says that it did.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foretime_job::{Job, Seconds, State, UnixTime};
use foretime_predict::{Prediction, Predictor, Query, Revision};

use crate::setting::Guard;
use crate::{Estimator, Replay, Setting};

/// A waiting job is looked at again after this long, and then each time that its wait has doubled.
/// The server looks at every pass, which would cost a replay the square of the queue's length.
const FIRST_LOOK: Seconds = Seconds::MINUTE;

/// Learns from a replay as it unfolds.
pub(crate) struct Learner<'a> {
    replay: &'a Replay<'a>,
    predictor: Predictor,
}

impl<'a> Learner<'a> {
    pub fn new(replay: &'a Replay<'a>) -> Self {
        let predictor = Predictor::default();
        Self { replay, predictor }
    }

    /// `None` for a job that a guard keeps from having an estimate.
    pub fn predict(&self, task: usize, now: UnixTime) -> Option<Prediction> {
        let job = self.replay.jobs()[task];
        let allowed = Guard::of(job).is_none();
        allowed.then(|| self.predictor.run_time(&Query::of(job, now)))
    }

    pub fn started(&mut self, task: usize, now: UnixTime) {
        let job = self.replay.jobs()[task];
        // Nothing of how the job went may show yet.
        self.predictor.started(&Job {
            cluster: job.cluster.clone(),
            id: job.id.clone(),
            raw_id: job.raw_id.clone(),
            array: job.array.clone(),
            submission: job.submission.clone(),
            state: State::Running,
            start: Some(now),
            ..Job::default()
        });
    }

    pub fn ended(&mut self, task: usize, now: UnixTime) {
        let run = self.replay.workload().tasks()[task].run;
        self.predictor.finished(&Job {
            start: Some(now - run),
            end: Some(now),
            run: Some(run),
            ..self.replay.jobs()[task].clone()
        });
    }

    fn revision(&self, task: usize) -> Revision {
        let user = &self.replay.jobs()[task].submission.user;
        self.predictor.revision(user)
    }
}

/// Sets estimates as the server does.
pub struct ClosedLoop<'a> {
    learner: Learner<'a>,
    setting: Setting,
    in_queue: bool,
    from: UnixTime,
    estimates: Vec<Option<Seconds>>,
    /// What each waiting task's estimate rests on; `None` once it has started.
    revisions: Vec<Option<Revision>>,
    looks: BinaryHeap<Reverse<(UnixTime, usize)>>,
}

impl<'a> ClosedLoop<'a> {
    /// With `in_queue`, a waiting job is estimated again once more is known of its user.
    pub fn new(replay: &'a Replay<'a>, setting: Setting, in_queue: bool) -> Self {
        Self {
            learner: Learner::new(replay),
            setting,
            in_queue,
            from: replay.workload().begin(),
            estimates: vec![None; replay.jobs().len()],
            revisions: vec![None; replay.jobs().len()],
            looks: BinaryHeap::new(),
        }
    }

    /// Only learns until `from`, as the server does in `observe` mode.
    pub(crate) fn acting_from(self, from: UnixTime) -> Self {
        Self { from, ..self }
    }

    /// The estimate that each task had when it started.
    pub fn into_estimates(self) -> Vec<Option<Seconds>> {
        self.estimates
    }

    fn limit(&self, task: usize) -> Seconds {
        self.learner.replay.workload().tasks()[task].limit
    }

    fn estimate(&mut self, task: usize, now: UnixTime) -> Option<Seconds> {
        let prediction = self.learner.predict(task, now)?;
        self.revisions[task] = Some(self.learner.revision(task));
        self.estimates[task] = self.setting.estimate(self.limit(task), &prediction);
        self.estimates[task]
    }

    fn look_again(&mut self, task: usize, now: UnixTime) {
        let waited = now.since(self.learner.replay.jobs()[task].submission.at);
        self.looks
            .push(Reverse((now + waited.max(FIRST_LOOK), task)));
    }
}

impl Estimator for ClosedLoop<'_> {
    fn submitted(&mut self, task: usize, now: UnixTime) -> Option<Seconds> {
        if now < self.from || !self.setting.covers(self.limit(task)) {
            return None;
        }
        if self.in_queue {
            self.look_again(task, now);
        }
        self.estimate(task, now)
    }

    fn started(&mut self, task: usize, now: UnixTime) {
        self.revisions[task] = None;
        self.learner.started(task, now);
    }

    fn ended(&mut self, task: usize, now: UnixTime) {
        self.learner.ended(task, now);
    }

    fn revised(&mut self, now: UnixTime) -> Option<(usize, Option<Seconds>)> {
        while let Some(&Reverse((due, task))) = self.looks.peek()
            && due <= now
        {
            self.looks.pop();
            let Some(revision) = self.revisions[task] else {
                continue;
            };
            self.look_again(task, now);
            if revision != self.learner.revision(task) {
                return Some((task, self.estimate(task, now)));
            }
        }
        None
    }
}
