//! Overlapping dumps, and sacct's windows, tell of one run more than once.

use std::collections::{BTreeMap, HashSet};

use foretime_job::{Job, JobKey, Name};
use xxhash_rust::xxh3::xxh3_128;

/// Lets each run through once. It keeps 16 bytes for a run that has ended, and holds back the
/// others whole, since a later file may tell how they ended.
#[derive(Default)]
pub struct Distinct {
    /// The first cluster to be named. A dump that names none is taken to be of this one.
    home: Name,
    ended: HashSet<u128>,
    open: BTreeMap<JobKey, Job>,
    repeats: u64,
    first_repeat: Option<JobKey>,
    key_bytes: Vec<u8>,
}

impl Distinct {
    /// The job, if it has ended and is new.
    pub fn admit(&mut self, job: Job) -> Option<Job> {
        let key = self.key(&job);
        let digest = self.digest(&key);
        let has_ended = self.ended.contains(&digest);
        let known = self.open.remove(&key);
        if has_ended || known.is_some() {
            self.repeats += 1;
            self.first_repeat.get_or_insert_with(|| key.clone());
        }
        if has_ended {
            return None;
        }
        if job.state.has_ended() {
            self.ended.insert(digest);
            return Some(job);
        }
        let latest = known.filter(|known| known.run > job.run).unwrap_or(job);
        self.open.insert(key, latest);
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

    fn key(&mut self, job: &Job) -> JobKey {
        let mut key = job.key();
        if self.home.is_empty() {
            self.home = key.cluster.clone();
        }
        if key.cluster == self.home {
            key.cluster = Name::default();
        }
        key
    }

    fn digest(&mut self, key: &JobKey) -> u128 {
        self.key_bytes.clear();
        // No text has the byte between the two names.
        let parts = [
            &key.submit.0.to_le_bytes(),
            key.cluster.as_bytes(),
            &[0xff],
            key.raw_id.as_bytes(),
        ];
        parts
            .iter()
            .for_each(|part| self.key_bytes.extend_from_slice(part));
        xxh3_128(&self.key_bytes)
    }
}
