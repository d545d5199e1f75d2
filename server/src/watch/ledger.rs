//! Keeps the store in step with the queue and with what the watcher knows of each job.

use foldhash::HashMap;
use foretime_job::{Job, State, UnixTime};
use foretime_protocol::Tag;
use foretime_slurm::Queued;

use super::tracked::Roll;
use crate::server::Server;
use crate::store::jobs::{self, Source};
use crate::store::{Result, plans};

const JOBS_AT_A_TIME: usize = 2000;
/// Of a flood of waiting jobs, those of low priority are stored in later passes.
const WAITING_PER_PASS: usize = 20_000;

/// Takes up the jobs that were in the queue before a restart.
pub fn recall(server: &Server, roll: &mut Roll) -> Result<()> {
    for stored in server.store.read(jobs::watched)? {
        let tracked = roll.of(&stored.job);
        tracked.has_started |= stored.job.state == State::Running;
        (tracked.row, tracked.job) = (Some(stored.row), stored.job);
    }
    Ok(())
}

/// Stores the jobs that are new or have changed.
pub fn record(server: &Server, roll: &mut Roll, queue: &[Queued]) -> Result<()> {
    let field = server.config.estimates.tag_field;
    let is_news = |queued: &&Queued| {
        let seen = roll
            .get(&queued.job)
            .and_then(|tracked| tracked.seen.as_ref());
        !queued.is_completing && seen != Some(&queued.job)
    };
    let is_waiting = |queued: &&Queued| queued.job.state == State::Pending;
    let (waiting, mut changed): (Vec<_>, Vec<_>) =
        queue.iter().filter(is_news).partition(is_waiting);
    changed.extend(waiting.into_iter().take(WAITING_PER_PASS));
    // Tagged jobs claim their tickets first, and the others take those left in the order of arrival.
    changed.sort_by_cached_key(|queued| {
        let is_untagged = Tag::find(queued.text_of(field)).is_none();
        (is_untagged, queued.job.raw_id.parse::<u32>().ok())
    });
    let cluster = server
        .cluster()
        .map(|cluster| cluster.settings.cluster.clone());
    for batch in changed.chunks(JOBS_AT_A_TIME) {
        let news = batch.iter().map(|queued| Job {
            cluster: cluster.clone().unwrap_or_default(),
            comment: Some(queued.text_of(field).into()),
            ..queued.job.clone()
        });
        let recorded = server.record(&news.collect::<Vec<_>>(), Source::Queue)?;
        for (Queued { job, uid, .. }, recorded) in batch.iter().zip(recorded) {
            server.logins.remember(*uid, &job.submission.user);
            roll.of(job).take(job.clone(), recorded);
        }
    }
    Ok(())
}

pub fn save_plans(server: &Server, roll: &mut Roll) -> Result<()> {
    let now = UnixTime::now();
    let mut unsaved: Vec<_> = roll
        .0
        .values_mut()
        .filter(|tracked| tracked.unsaved.is_some())
        .collect();
    for batch in unsaved.chunks_mut(JOBS_AT_A_TIME) {
        server.store.write(|db| {
            for tracked in batch.iter() {
                if let (Some(row), Some(plan)) = (tracked.row, &tracked.plan) {
                    let actions = tracked.unsaved.iter().flatten().cloned();
                    plans::save(db, row, plan, now, actions)?;
                }
            }
            Ok(())
        })?;
        batch.iter_mut().for_each(|tracked| tracked.unsaved = None);
    }
    Ok(())
}

/// Lets go of the jobs that this pass did not find, and closes those whose end was never seen.
pub fn drop_gone(server: &Server, roll: &mut Roll, queue: &[Queued], pass: u64) -> Result<()> {
    let gone = roll.0.values().filter(|tracked| tracked.found_in < pass);
    let unfinished = gone.filter(|tracked| !tracked.job.state.has_ended());
    let lost: Vec<_> = unfinished
        .filter_map(|tracked| Some((tracked.row?, &tracked.job.raw_id)))
        .collect();
    if !lost.is_empty() {
        let submits = queue
            .iter()
            .map(|Queued { job, .. }| (&job.raw_id, job.submission.at));
        let submits: HashMap<_, _> = submits.collect();
        server.store.write(|db| {
            lost.iter()
                .try_for_each(|(row, raw_id)| match submits.get(raw_id) {
                    Some(requeued_at) => jobs::lose(db, *row, State::Requeued, Some(*requeued_at)),
                    None => jobs::lose(db, *row, State::Unknown, None),
                })
        })?;
    }
    roll.0.retain(|_, tracked| tracked.found_in == pass);
    Ok(())
}
