//! What each call does, once its caller is known to be allowed.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use foretime_job::UnixTime;
use foretime_predict::{Explanation, Query};
use foretime_protocol::{
    Backup, Detail, FindNetwork, Forget, FoundNetwork, GetStatus, Import, Imported, ListJobs, Page,
    Pause, Reports, Resume, ShowJob, Status, Stop, Verdict,
};
use tracing::info;

use super::access::Caller;
use crate::agents;
use crate::explain::Explain;
use crate::server::Server;
use crate::store::jobs::{self, Outcome, Source};
use crate::store::{erase, lessons, query};

/// Enough to learn from tens of millions of jobs.
const LEARNING_PATIENCE: Duration = Duration::from_secs(3600);

pub fn list_jobs(server: &Server, caller: &Caller, mut list: ListJobs) -> Result<Page> {
    if let Some(own) = caller.confined_to() {
        let users = &mut list.filter.users;
        if !users.is_empty() && !users.contains(own) {
            return Ok(Page {
                records: Vec::new(),
                next: None,
            });
        }
        *users = vec![own.clone()];
    }
    Ok(server.store.read(|db| query::page(db, &list))?)
}

pub fn show_job(server: &Server, caller: &Caller, show: ShowJob) -> Result<Vec<Detail>> {
    Ok(server
        .store
        .read(|db| query::details(db, &show.id, caller.confined_to()))?)
}

pub fn explain(server: &Server, caller: &Caller, mut explain: Explain) -> Result<Explanation> {
    if caller.confined_to().is_some() || explain.submission.user.is_empty() {
        explain.submission.user = caller.login.clone();
    }
    let query = Query::new(&explain.submission, UnixTime::now());
    let mut explanation = server.predictor.read().explain(&query);
    for neighbour in &mut explanation.neighbours {
        if caller
            .confined_to()
            .is_some_and(|own| neighbour.user != *own)
        {
            *neighbour = neighbour.clone().anonymous();
        }
    }
    Ok(explanation)
}

pub fn status(server: &Server, _: &Caller, _: GetStatus) -> Result<Status> {
    Ok(Status {
        version: env!("CARGO_PKG_VERSION").into(),
        uptime_s: server.started.elapsed().as_secs(),
        stop: server.stop(),
        faults: server.faults.messages(),
        last_submission: *server.last_submission.lock(),
        agents: server.agents.statuses(),
    })
}

pub fn reports(server: &Server, _: &Caller, news: Reports) -> Result<Vec<Verdict>> {
    if let Some(before) = server.agents.greet(&news.node, &news.health) {
        server.metrics.count_health(&before, &news.health);
    }
    if news.reports.is_empty() {
        return Ok(Vec::new());
    }
    let take_all = |db: &_| {
        news.reports
            .iter()
            .map(|report| agents::take_report(db, &news.node, report))
            .collect()
    };
    let verdicts: Vec<_> = server.store.write(take_all)?;
    for _ in verdicts
        .iter()
        .filter(|verdict| matches!(verdict, Verdict::Refused(_)))
    {
        server.metrics.count_refusal("report");
    }
    Ok(verdicts)
}

pub fn find_network(server: &Server, _: &Caller, find: FindNetwork) -> Result<FoundNetwork> {
    Ok(server.store.read(|db| agents::find_network(db, &find))?)
}

pub fn import(server: &Server, _: &Caller, import: Import) -> Result<Imported> {
    server.learning.hold_back();
    let (counts, epoch) = server.store.write(|db| {
        let mut counts = Imported::default();
        for job in &import.jobs {
            match jobs::record(db, job, Source::Import)?.map(|recorded| recorded.outcome) {
                Some(Outcome::Added) => counts.added += 1,
                Some(Outcome::Updated) => counts.updated += 1,
                Some(Outcome::Unchanged) | None => counts.unchanged += 1,
            }
        }
        if counts.added + counts.updated > 0 {
            lessons::begin_epoch(db)?;
        }
        Ok((counts, lessons::epoch(db)?))
    })?;
    if import.learn {
        server.learning.release();
        let has_learned = server.learning.wait_for(epoch, LEARNING_PATIENCE);
        ensure!(
            has_learned,
            "the jobs are stored, but the server is still learning from them"
        );
    }
    Ok(counts)
}

pub fn pause(server: &Server, caller: &Caller, _: Pause) -> Result<()> {
    info!("paused by {}", caller.login);
    // A pause must not hide a cut limit that nobody has looked at yet.
    Ok(server.set_stop(server.stop().or(Some(Stop::Paused)))?)
}

pub fn resume(server: &Server, caller: &Caller, _: Resume) -> Result<()> {
    info!("resumed by {}", caller.login);
    Ok(server.set_stop(None)?)
}

pub fn forget(server: &Server, caller: &Caller, forget: Forget) -> Result<u64> {
    server.save_tickets()?;
    // Learning anew reads for minutes, and the log could not be emptied meanwhile.
    server.learning.hold_back();
    let jobs = server
        .store
        .write(|db| erase::forget(db, &forget.user, UnixTime::now()))?;
    server.predictor.write().forget(&forget.user);
    let scrubbed = server.store.scrub();
    server.learning.release();
    scrubbed.context("the user is erased, but not yet from the store's log; run this again")?;
    info!("{} had a user's {jobs} jobs erased", caller.login);
    Ok(jobs)
}

pub fn backup(server: &Server, _: &Caller, _: Backup) -> Result<PathBuf> {
    Ok(server.store.back_up(UnixTime::now())?)
}
