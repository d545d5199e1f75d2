//! What the watcher remembers of a job from one pass to the next.

use foldhash::HashMap;
use foretime_job::{Job, Name, Seconds, UnixTime};
use foretime_predict::Revision;
use foretime_protocol::{Action, Token, Withheld};

use crate::forecast::Forecast;
use crate::store::RowId;
use crate::store::jobs::Recorded;
use crate::store::plans::Plan;

/// The tracked jobs, by raw id and submit time. A requeue changes the latter.
#[derive(Default)]
pub struct Roll(pub HashMap<(Name, UnixTime), Box<Tracked>>);

impl Roll {
    pub fn get(&self, job: &Job) -> Option<&Tracked> {
        self.0
            .get(&(job.raw_id.clone(), job.submission.at))
            .map(Box::as_ref)
    }

    pub fn of(&mut self, job: &Job) -> &mut Tracked {
        self.0
            .entry((job.raw_id.clone(), job.submission.at))
            .or_default()
    }
}

#[derive(Debug, Default)]
pub struct Tracked {
    /// The job as squeue showed it when it was last stored.
    pub seen: Option<Job>,
    /// The same, with what only the plugin saw.
    pub job: Job,
    /// `None` until it is stored, and for a forgotten user's job.
    pub row: Option<RowId>,
    pub plan: Option<Plan>,
    /// The log entries that are yet to be saved, with the plan; `None` if the store is up to date.
    pub unsaved: Option<Vec<Action>>,
    pub forecast: Option<(Revision, Forecast)>,
    /// The TimeMin of ours that it was last seen with.
    pub held: Option<Seconds>,
    pub has_started: bool,
    pub is_owed_its_limit: bool,
    /// Its cut limit has stopped the estimates, which an admin may have resumed since.
    pub has_raised_alarm: bool,
    /// No plugin tagged it.
    pub lacks_tag: bool,
    /// Slurm refused a change, so the next is not tried before this pass.
    pub rests_until: u64,
    /// The last pass that found it in the queue.
    pub found_in: u64,
}

impl Tracked {
    pub fn take(&mut self, seen: Job, recorded: Option<Recorded>) {
        (self.row, self.job) = match &recorded {
            Some(recorded) => (Some(recorded.stored.row), recorded.stored.job.clone()),
            None => (None, seen.clone()),
        };
        // What is in memory can be ahead of the store.
        if self.plan.is_none() {
            let unconfirmed = recorded.as_ref().and_then(|recorded| recorded.unconfirmed);
            self.plan = recorded.and_then(|recorded| recorded.plan);
            self.held = self
                .soft_limit()
                .or(unconfirmed.and_then(|tag| tag.soft_limit))
                .or(self.held);
            self.lacks_tag = unconfirmed.is_some();
        }
        self.seen = Some(seen);
        self.forecast = None;
    }

    /// Makes the first plan of a job that no plugin asked about.
    pub fn begin(
        &mut self,
        forecast: &Forecast,
        token: Option<Token>,
        reason: Withheld,
        now: UnixTime,
    ) {
        self.plan = Some(Plan {
            estimate: forecast.record(now, Err(reason)),
            token: token.unwrap_or_else(|| Token(rand::random())),
            known_limit: None,
        });
        self.lacks_tag = token.is_none();
        self.unsaved.get_or_insert_default();
    }

    pub fn soft_limit(&self) -> Option<Seconds> {
        self.plan.as_ref()?.estimate.soft_limit_s
    }

    pub fn known_limit(&self) -> Option<Seconds> {
        self.plan.as_ref()?.known_limit
    }

    pub fn know_limit(&mut self, limit: Option<Seconds>) {
        if let Some(plan) = self.plan.as_mut().filter(|plan| plan.known_limit != limit) {
            plan.known_limit = limit;
            self.unsaved.get_or_insert_default();
        }
    }

    /// Notes the job's soft limit or the reason for none, and logs it if that is news.
    pub fn note(&mut self, decision: Result<Seconds, Withheld>) {
        let Some(Plan { estimate, .. }) = &mut self.plan else {
            return;
        };
        let noted = (decision.ok(), decision.err());
        if (estimate.soft_limit_s, estimate.withheld) == noted {
            return;
        }
        let action = match (decision, estimate.soft_limit_s) {
            (Ok(soft_limit_s), _) => Action::Set { soft_limit_s },
            (Err(reason), Some(_)) => Action::Cleared { reason },
            (Err(reason), None) => Action::Withheld { reason },
        };
        (estimate.soft_limit_s, estimate.withheld) = noted;
        self.log(action);
    }

    pub fn log(&mut self, action: Action) {
        self.unsaved.get_or_insert_default().push(action);
    }
}
