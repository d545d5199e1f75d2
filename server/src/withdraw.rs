//! Takes foretime's soft limits out of the queue, knowing them by their tags alone.

use foretime_job::State;
use foretime_protocol::{Tag, TagField};
use foretime_slurm::{Error, Queued, Slurm};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Withdrawal {
    /// Waiting jobs whose soft limit was cleared.
    pub cleared: usize,
    /// Waiting jobs whose soft limit Slurm would not clear.
    pub waiting: usize,
    /// Running jobs with a soft limit. Nothing can clear that, and it would cut a requeued job.
    pub running: usize,
    /// The latest time, in seconds from now, at which those reach their limits.
    pub running_for_s: u32,
    /// What Slurm said where it would not clear one.
    pub refusal: Option<String>,
}

pub fn withdraw(slurm: &Slurm, field: TagField) -> Result<Withdrawal, Error> {
    let mut queue = slurm.queue()?;
    let ids: Vec<_> = ours(&queue, field, State::Pending)
        .map(|ours| ours.job.id.as_str())
        .collect();
    let (asked, mut refusal) = (ids.len(), None);
    if asked > 0 {
        refusal = slurm.clear_time_min(&ids).err();
        queue = slurm.queue()?;
    }
    let waiting = ours(&queue, field, State::Pending).count();
    let time_left = |ours: &Queued| {
        Some(
            ours.job
                .submission
                .limit
                .seconds()?
                .0
                .saturating_sub(ours.job.run?.0),
        )
    };
    Ok(Withdrawal {
        cleared: asked.saturating_sub(waiting),
        waiting,
        running: ours(&queue, field, State::Running).count(),
        running_for_s: ours(&queue, field, State::Running)
            .filter_map(time_left)
            .max()
            .unwrap_or(0),
        refusal: refusal
            .filter(|_| waiting > 0)
            .map(|error| error.to_string()),
    })
}

fn ours(queue: &[Queued], field: TagField, state: State) -> impl Iterator<Item = &Queued> {
    queue
        .iter()
        .filter(move |queued| queued.job.state == state && is_tagged_minimum(queued, field))
}

/// Whether the job has the very TimeMin that its tag says foretime set. No user writes AdminComment,
/// so a tag there counts even after the site has moved its tags to the comment.
pub fn is_tagged_minimum(queued: &Queued, field: TagField) -> bool {
    let says_so = |field| {
        Tag::find(queued.text_of(field)).is_some_and(|tag| tag.soft_limit == queued.time_min)
    };
    queued.time_min.is_some() && (says_so(field) || says_so(TagField::AdminComment))
}
