//! Every user's recent jobs, and the questions that can be asked of them.

use std::collections::{BTreeMap, VecDeque};
use std::marker::PhantomData;

use foretime_job::{Bytes, Class, Job, Name, Seconds, Submission, UnixTime};
use serde::{Deserialize, Serialize};

use crate::{Amount, Basis, Doubt, Neighbour, Prediction};

/// Changes whenever a serialised [`Predictor`] would be read differently.
pub const SNAPSHOT_VERSION: u32 = 0;

/// A job to predict.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub submission: &'a Submission,
    /// Later than the submission when a pending job is estimated again.
    pub now: UnixTime,
    /// The id of the job's array, once it has one.
    pub array: Option<&'a str>,
}

impl<'a> Query<'a> {
    pub fn new(submission: &'a Submission, now: UnixTime) -> Self {
        Self {
            submission,
            now,
            array: None,
        }
    }

    /// Asks about a job that the scheduler already knows.
    pub fn of(job: &'a Job, now: UnixTime) -> Self {
        Self {
            submission: &job.submission,
            now,
            array: job.array.as_deref(),
        }
    }
}

/// Differs from an earlier one if what a user's predictions rest on has changed since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Revision(u64);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Predictor {
    users: BTreeMap<Name, (Revision, VecDeque<(Job, Option<Class>)>)>,
    latest: Revision,
}

impl Predictor {
    pub fn predict(&self, submission: &Submission, now: UnixTime) -> Prediction {
        self.run_time(&Query::new(submission, now))
    }

    pub fn run_time(&self, query: &Query) -> Prediction {
        let limit = query.submission.limit.seconds().map(Seconds::as_f64);
        let guess = limit.map_or(600.0, |limit| limit / 10.0).max(1.0);
        let value = |job: &Job| Some(job.run?.as_f64().min(limit.unwrap_or(f64::MAX)).max(1.0));
        self.answer(query, value).unwrap_or(Prediction {
            steps: vec![(guess as f32, 1.0)],
            amount: PhantomData,
            basis: Basis::None,
            confidence: 0.0,
            doubt: Some(Doubt::NoHistory),
            class: None,
        })
    }

    /// `None` where no neighbour's memory was recorded.
    pub fn peak_memory(&self, query: &Query) -> Option<Prediction<Bytes>> {
        self.answer(query, |job| Some(job.usage.peak_memory?.to_f64()))
    }

    /// `None` where no neighbour's CPU time was recorded.
    pub fn cpu_time(&self, query: &Query) -> Option<Prediction<Seconds>> {
        self.answer(query, |job| job.usage.cpu_s)
    }

    /// The `count` jobs that weigh most in the run time, the heaviest first.
    pub fn neighbours(&self, query: &Query, count: usize) -> Vec<Neighbour> {
        let near = self.weigh(query).into_iter().take(count);
        near.map(|(weight, (job, _))| Neighbour {
            id: job.id.clone(),
            user: job.submission.user.clone(),
            name: job.submission.name.clone(),
            weight,
            run: job.run.unwrap_or_default(),
            state: job.state,
        })
        .collect()
    }

    /// Notes a running job, as a lower bound for its siblings.
    pub fn started(&mut self, _job: &Job) {}

    /// Learns from a job that has ended. One that never ran is ignored.
    pub fn finished(&mut self, job: &Job) {
        if job.run.is_some() && job.state.has_ended() {
            self.latest.0 += 1;
            let (revision, jobs) = self.users.entry(job.submission.user.clone()).or_default();
            *revision = self.latest;
            jobs.push_front((job.clone(), None));
            jobs.truncate(128);
        }
    }

    /// Adds the class, and the job's `usage`, to a job that was learned before they were known.
    pub fn amend(&mut self, job: &Job, class: Option<Class>) {
        let jobs = self
            .users
            .get_mut(&job.submission.user)
            .map(|user| &mut user.1);
        if let Some(past) = jobs.into_iter().flatten().find(|p| p.0.key() == job.key()) {
            *past = (job.clone(), class.or(past.1));
        }
    }

    pub fn forget(&mut self, user: &str) {
        self.latest.0 += 1;
        self.users.remove(user);
    }

    pub fn revision(&self, user: &str) -> Revision {
        self.users.get(user).map_or(self.latest, |user| user.0)
    }

    fn weigh(&self, query: &Query) -> Vec<(f32, &(Job, Option<Class>))> {
        let new = query.submission;
        let jobs = self.users.get(&new.user).into_iter().flat_map(|u| &u.1);
        let apart = |a: Option<u32>, b: Option<u32>, step: f32, slope: f32| match a.zip(b) {
            Some((a, b)) if a != b => step + slope * (a.max(1) as f32 / b.max(1) as f32).ln().abs(),
            _ => 0.0,
        };
        let differ =
            |a: &Option<Name>, b: &Option<Name>| f32::from(a.is_some() && b.is_some() && a != b);
        let mut near: Vec<_> = jobs
            .enumerate()
            .map(|(rank, past)| {
                let old = &past.0.submission;
                let limit = |s: &Submission| s.limit.seconds().map(|limit| limit.0);
                let distance = 1.75
                    * (differ(&new.executable, &old.executable) + differ(&new.name, &old.name))
                    + apart(limit(new), limit(old), 1.0, 0.99)
                    + apart(new.cpus.map(|c| c.0), old.cpus.map(|c| c.0), 0.92, 1.06)
                    + 0.29 * differ(&new.partition, &old.partition)
                    + 0.65 * (rank as f32).ln_1p();
                ((-distance).exp(), past)
            })
            .collect();
        let total: f32 = near.iter().map(|n| n.0).sum();
        near.iter_mut().for_each(|n| n.0 /= total);
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        near
    }

    fn answer<A>(
        &self,
        query: &Query,
        value: impl Fn(&Job) -> Option<f64>,
    ) -> Option<Prediction<A>> {
        let near = self.weigh(query);
        let mut steps: Vec<_> = near
            .iter()
            .filter_map(|(w, past)| Some((value(&past.0)? as f32, *w)))
            .collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f32 = steps.iter().map(|s| s.1).sum();
        let mut sum = 0.0;
        for step in &mut steps {
            sum += step.1 / total;
            step.1 = sum;
        }
        let median = steps.iter().find(|s| s.1 >= 0.5)?.0;
        let below = |x: f32| steps.iter().rfind(|s| s.0 <= x).map_or(0.0, |s| s.1);
        let confidence = below(median * 2.0 + 30.0) - below(median / 2.0 - 30.0);
        let doubt = if steps.len() < 5 {
            Some(Doubt::FewLikeJobs)
        } else {
            (confidence < 0.6).then_some(Doubt::Disagreement)
        };
        Some(Prediction {
            steps,
            amount: PhantomData,
            basis: Basis::User,
            confidence,
            doubt,
            class: near.iter().find_map(|n| n.1.1),
        })
    }
}
