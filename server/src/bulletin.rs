//! What the submit socket and the watcher tell each other about jobs that are being changed. Jobs
//! go by their family: the number before any `_` or `+`.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use foretime_job::Name;

use crate::store::family;

/// Far more changes than slurmctld can take between two passes.
const MAX_HANDS: usize = 1_000_000;

#[derive(Default)]
pub struct Bulletin {
    /// Jobs whose limit someone changed since the last pass, and in the round before that.
    hands: [HashSet<Name>; 2],
    minimums: Minimums,
    /// When the queue was read that `minimums` tells of.
    read_at: Option<Instant>,
    last_soft_submission: Option<Instant>,
}

/// Whose TimeMin the waiting jobs have.
#[derive(Default)]
pub struct Minimums {
    pub ours: HashSet<Name>,
    pub others: HashSet<Name>,
}

impl Bulletin {
    pub fn note_hand(&mut self, id: &str) {
        if self.hands[0].len() < MAX_HANDS {
            self.hands[0].insert(family(id).into());
        }
    }

    /// The jobs whose limit someone changed lately. A change can reach the bulletin just before a
    /// pass that does not show it yet, so each is told twice.
    pub fn take_hands(&mut self) -> HashSet<Name> {
        let [new, old] = std::mem::take(&mut self.hands);
        let both = new.union(&old).cloned().collect();
        self.hands[1] = new;
        both
    }

    pub fn note_soft_submission(&mut self) {
        self.last_soft_submission = Some(Instant::now());
    }

    /// Gives back the previous ones, to be freed outside the lock.
    pub fn post(&mut self, minimums: Minimums, read_at: Instant) -> Minimums {
        self.read_at = Some(read_at);
        std::mem::replace(&mut self.minimums, minimums)
    }

    /// Whether a job is known to have no TimeMin of ours. In doubt the plugin clears it, which
    /// harms no job.
    pub fn is_not_ours(&self, id: &str, freshness: Duration) -> bool {
        let Some(read_at) = self.read_at.filter(|at| at.elapsed() < freshness) else {
            return false;
        };
        // A job that was answered just before the queue was read may not have been in it yet.
        let may_be_unseen = |at: Instant| at + Duration::from_secs(1) >= read_at;
        let Minimums { ours, others } = &self.minimums;
        !ours.contains(family(id))
            && (others.contains(family(id))
                || !self.last_soft_submission.is_some_and(may_be_unseen))
    }
}
