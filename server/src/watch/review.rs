//! What one job in the queue needs. Nothing here does I/O.

use foretime_job::{Limit, Seconds, State, Submission};
use foretime_protocol::socket::Shape;
use foretime_protocol::{Tag, TagField, Withheld};
use foretime_slurm::Queued;

use super::tracked::Tracked;
use crate::bulletin::Jobs;
use crate::decide::{Scheduler, Site, decide};

/// A new estimate is worth a call to slurmctld if it differs by more than this share.
const WORTH_AN_UPDATE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Write the tag, and with it a soft limit if there is one.
    Tag(Option<Seconds>),
    /// Give this soft limit to one task of an unsplit array.
    Split {
        task: u32,
        soft_limit: Seconds,
    },
    Clear(Withheld),
    Restore {
        cut_to: Seconds,
        limit: Seconds,
    },
}

/// Squares the plan with the TimeMin that the job really has. One that is not ours stays unheld.
/// A tag in the user's own comment proves nothing.
pub fn reconcile(queued: &Queued, tracked: &mut Tracked) {
    let is_ours = [tracked.soft_limit(), tracked.held].contains(&queued.time_min)
        || queued.has_tagged_minimum(TagField::AdminComment);
    let held = queued.time_min.filter(|_| is_ours);
    if held != tracked.soft_limit() {
        let came_too_late =
            queued.job.state != State::Pending && tracked.held != tracked.soft_limit();
        tracked.note(held.ok_or(if came_too_late {
            Withheld::AlreadyStarted
        } else {
            Withheld::Overridden
        }));
    }
    tracked.held = held;
}

/// What a waiting job needs. Of an unsplit array, `room` more tasks may get a record of their own.
pub fn waiting(queued: &Queued, tracked: &mut Tracked, site: &Site, room: usize) -> Vec<Step> {
    let forecast = tracked.forecast.map(|(_, forecast)| forecast.estimate);
    // The guards are checked at every pass, even where there was no time to predict again.
    let Some(estimate) = forecast.or(tracked.held.map(Ok)) else {
        return Vec::new();
    };
    let job = Submission {
        limit: real_limit(queued, tracked, site),
        ..queued.job.submission.clone()
    };
    let own_minimum = queued.time_min.is_some() && tracked.held.is_none();
    let shape = Shape {
        own_minimum,
        array: false,
        ..queued.shape
    };
    let decision = decide(&job, shape, estimate, site);
    if queued.shape.array && tracked.held.is_some() {
        return vec![Step::Clear(Withheld::UnsplitArray)];
    }
    if queued.shape.array {
        tracked.note(decision.and(Err(Withheld::UnsplitArray)));
        return decision.map_or(Vec::new(), |soft_limit| {
            next_tasks(queued, room, soft_limit)
        });
    }
    let step = match (decision, tracked.held) {
        (Ok(soft_limit), held) => {
            tracked.know_limit(job.limit.seconds());
            let is_near = |held: Seconds| {
                let change = f64::from(held.0.abs_diff(soft_limit.0)) / held.as_f64();
                change <= WORTH_AN_UPDATE && job.limit.seconds() > Some(held)
            };
            // `withdraw` needs the tag, so one that another tool has overwritten is put back.
            let is_tagged = queued.has_tagged_minimum(site.settings.tag_field);
            (!(is_tagged && held.is_some_and(is_near))).then_some(Step::Tag(Some(soft_limit)))
        }
        (Err(reason), Some(_)) => Some(Step::Clear(reason)),
        (Err(reason), None) => {
            tracked.note(Err(reason));
            let tag = Tag::find(queued.text_of(site.settings.tag_field));
            let is_stale = tag.is_some_and(|tag| tag.soft_limit.is_some());
            let is_wanted = tracked.lacks_tag && site.settings.tag && !shape.opted_out;
            (is_stale || is_wanted).then_some(Step::Tag(None))
        }
    };
    Vec::from_iter(step)
}

/// The last task is left out: changing it would change the array's own record.
fn next_tasks(array: &Queued, room: usize, soft_limit: Seconds) -> Vec<Step> {
    let tasks = array
        .unsplit_tasks
        .split_last()
        .map_or(&[][..], |(_, rest)| rest);
    tasks
        .iter()
        .take(room)
        .map(|&task| Step::Split { task, soft_limit })
        .collect()
}

/// squeue shows an unset limit as the partition's MaxTime, and TimeMin on such a job can hang
/// slurmctld. So a limit of just that size counts only if the plugin saw it being asked for.
fn real_limit(queued: &Queued, tracked: &Tracked, site: &Site) -> Limit {
    let Submission {
        limit, partition, ..
    } = &queued.job.submission;
    let Scheduler::Slurm(_, cluster) = site.scheduler else {
        return *limit;
    };
    let partitions = cluster
        .partitions_of(partition.as_deref())
        .unwrap_or_default();
    let is_doubtful = limit.seconds() != tracked.known_limit()
        && partitions
            .iter()
            .any(|partition| partition.max_time == *limit);
    if is_doubtful { Limit::Unset } else { *limit }
}

/// What tells a limit that Slurm cut from one that somebody lowered.
pub struct Witness {
    /// The jobs whose limit the plugin saw being changed.
    pub hands: [Jobs; 2],
    /// The plugin is loaded and the server was there all along, so `hands` is complete.
    pub saw_all: bool,
    /// Slurm is known to take TimeMin for a real minimum, and to cut limits down to it.
    pub lacks_flag: bool,
}

/// The backstop for whatever the guards have missed. Gives the step that undoes a cut.
pub fn started(queued: &Queued, tracked: &mut Tracked, witness: &Witness) -> Option<Step> {
    let is_first_sight = !std::mem::replace(&mut tracked.has_started, true);
    let (held, had, has) = (
        tracked.held?,
        tracked.known_limit()?,
        queued.job.submission.limit.seconds(),
    );
    let by_hand = witness.hands.iter().any(|jobs| jobs.may_have(&queued.job));
    let is_cut = |has: &Seconds| {
        // With the flag, backfill can cut a job only as it starts it.
        let is_slurms_doing =
            witness.lacks_flag || is_first_sight && (witness.saw_all || *has == held);
        *has < had && !by_hand && (is_slurms_doing || tracked.is_owed_its_limit)
    };
    let cut_to = has.filter(is_cut);
    tracked.is_owed_its_limit = cut_to.is_some() && queued.job.state == State::Running;
    if !tracked.is_owed_its_limit {
        tracked.know_limit(has);
    }
    cut_to.map(|cut_to| Step::Restore { cut_to, limit: had })
}

#[cfg(test)]
mod tests {
    use foretime_protocol::{Estimate, Token};

    use super::*;
    use crate::store::plans::Plan;

    const SOFT: Seconds = Seconds::from_minutes(5);
    const HOLE: Seconds = Seconds::from_minutes(12);

    /// A job that waited with a soft limit and an hour's limit, and now runs with `limit`.
    fn running(limit: Seconds) -> (Queued, Tracked) {
        let mut queued = Queued {
            time_min: Some(SOFT),
            ..Queued::default()
        };
        (queued.job.id, queued.job.state) = ("7".into(), State::Running);
        queued.job.submission.limit = Limit::Of(limit);
        let plan = Plan {
            estimate: Estimate {
                soft_limit_s: Some(SOFT),
                ..Estimate::default()
            },
            token: Token(1),
            known_limit: Some(Seconds::HOUR),
        };
        (
            queued,
            Tracked {
                plan: Some(plan),
                held: Some(SOFT),
                ..Tracked::default()
            },
        )
    }

    fn witness(saw_all: bool, ids: &[&str]) -> Witness {
        let mut hands = <[Jobs; 2]>::default();
        ids.iter().for_each(|id| hands[0].add_typed(id));
        Witness {
            hands,
            saw_all,
            lacks_flag: false,
        }
    }

    fn restore(cut_to: Seconds) -> Option<Step> {
        Some(Step::Restore {
            cut_to,
            limit: Seconds::HOUR,
        })
    }

    #[test]
    fn a_cut_limit_is_owed_until_it_is_back() {
        let (mut queued, mut tracked) = running(HOLE);
        assert_eq!(
            started(&queued, &mut tracked, &witness(true, &[])),
            restore(HOLE)
        );
        assert_eq!(
            started(&queued, &mut tracked, &witness(true, &[])),
            restore(HOLE)
        );
        queued.job.submission.limit = Limit::Of(Seconds::HOUR);
        assert_eq!(started(&queued, &mut tracked, &witness(true, &[])), None);
    }

    #[test]
    fn a_limit_lowered_by_hand_stays_after_the_hand_is_forgotten() {
        let (queued, mut tracked) = running(SOFT);
        assert_eq!(started(&queued, &mut tracked, &witness(true, &["7"])), None);
        let later = Witness {
            lacks_flag: true,
            ..witness(true, &[])
        };
        assert_eq!(started(&queued, &mut tracked, &later), None);
    }

    #[test]
    fn with_no_plugin_to_tell_of_hands_only_a_cut_to_the_estimate_counts() {
        let (queued, mut tracked) = running(HOLE);
        assert_eq!(started(&queued, &mut tracked, &witness(false, &[])), None);
        let (queued, mut tracked) = running(SOFT);
        assert_eq!(
            started(&queued, &mut tracked, &witness(false, &[])),
            restore(SOFT)
        );
    }

    #[test]
    fn a_time_min_that_someone_changed_is_no_longer_held() {
        let (mut queued, mut tracked) = running(Seconds::HOUR);
        queued.time_min = Some(HOLE);
        reconcile(&queued, &mut tracked);
        assert_eq!((tracked.held, tracked.soft_limit()), (None, None));
    }
}
