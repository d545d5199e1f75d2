//! Overlapping dumps, and sacct's windows, tell of one run more than once.

use std::collections::{BTreeMap, HashSet};

use foretime_job::{Job, JobKey};
use xxhash_rust::xxh3::xxh3_128;

/// Lets each run through once. It keeps 16 bytes for a run that has ended, and holds back the
/// others whole, since a later file may tell how they ended.
#[derive(Default)]
pub struct Distinct {
    ended: HashSet<u128>,
    open: BTreeMap<JobKey, Job>,
    repeats: u64,
    first_repeat: Option<JobKey>,
    key_bytes: Vec<u8>,
}

impl Distinct {
    /// The job, if it has ended and is new.
    pub fn admit(&mut self, job: Job) -> Option<Job> {
        let digest = self.digest(&job);
        if job.state.has_ended() {
            if !self.ended.insert(digest) {
                self.count_repeat(job.key());
                return None;
            }
            if !self.open.is_empty() && self.open.remove(&job.key()).is_some() {
                self.count_repeat(job.key());
            }
            return Some(job);
        }
        let known = self.open.get(&job.key());
        let is_news = known.is_none_or(|known| job.run >= known.run);
        let has_ended = self.ended.contains(&digest);
        if has_ended || known.is_some() {
            self.count_repeat(job.key());
        }
        if is_news && !has_ended {
            self.open.insert(job.key(), job);
        }
        None
    }

    /// How many jobs were dropped, and the first of them.
    pub fn repeats(&self) -> Option<(u64, &JobKey)> {
        Some((self.repeats, self.first_repeat.as_ref()?))
    }

    /// The jobs that were still pending or running when last heard of.
    pub fn into_open(self) -> impl Iterator<Item = Job> {
        self.open.into_values()
    }

    fn count_repeat(&mut self, key: JobKey) {
        self.repeats += 1;
        self.first_repeat.get_or_insert(key);
    }

    fn digest(&mut self, job: &Job) -> u128 {
        self.key_bytes.clear();
        self.key_bytes
            .extend_from_slice(&job.submission.at.0.to_le_bytes());
        self.key_bytes.extend_from_slice(job.cluster.as_bytes());
        // No text has this byte.
        self.key_bytes.push(0xff);
        self.key_bytes.extend_from_slice(job.raw_id.as_bytes());
        xxh3_128(&self.key_bytes)
    }
}
