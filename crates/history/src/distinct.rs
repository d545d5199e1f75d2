//! Overlapping dumps, and sacct's windows, tell of one run more than once.

use std::collections::{BTreeMap, HashMap};

use foretime_job::{Job, JobKey, Limit, Name, State};
use xxhash_rust::xxh3::xxh3_128;

/// Lets each run through once, and again only to tell something new of it. It keeps 24 bytes for
/// each id of a run that has ended, and holds back the others whole, since a later file may tell how
/// they ended.
#[derive(Default)]
pub struct Distinct {
    /// The first cluster to be named. A dump that names none is taken to be of this one.
    home: Name,
    ended: HashMap<Digest, Ended>,
    open: BTreeMap<JobKey, Job>,
    /// Where in `open` a run is, by either of its ids.
    open_keys: HashMap<Digest, JobKey>,
    runs: u32,
    repeats: u64,
    first_repeat: Option<JobKey>,
    key_bytes: Vec<u8>,
}

/// What one source says of a run.
pub struct Telling {
    /// Runs are numbered as they first come through.
    pub run: u32,
    pub is_repeat: bool,
    pub job: Job,
}

type Digest = [u8; 16];

#[derive(Clone, Copy)]
struct Ended {
    run: u32,
    facts: u32,
}

impl Telling {
    pub fn is_fuller_than(&self, other: &Self) -> bool {
        facts(&self.job).count_ones() > facts(&other.job).count_ones()
    }
}

impl Distinct {
    /// `None` for a job that has not ended, or of which nothing is new.
    pub fn admit(&mut self, job: Job) -> Option<Telling> {
        let key = self.key(&job);
        // A dump may have only one of a task's two ids, `5_1` and 6.
        let raw = self.digest(&key, &job.raw_id);
        let printed = (job.id != job.raw_id).then(|| self.digest(&key, &job.id));
        let ids = || [raw].into_iter().chain(printed);
        let ended = ids().find_map(|id| self.ended.get(&id).copied());
        let open = ids().find_map(|id| self.open.remove(self.open_keys.get(&id)?));
        if ended.is_some() || open.is_some() {
            self.repeats += 1;
            self.first_repeat.get_or_insert_with(|| key.clone());
        }
        if !job.state.has_ended() {
            if ended.is_none() {
                self.open_keys.extend(ids().map(|id| (id, key.clone())));
                let latest = open.filter(|open| open.run > job.run).unwrap_or(job);
                self.open.insert(key, latest);
            }
            return None;
        }
        let (run, told) = (
            ended.map_or(self.runs, |ended| ended.run),
            ended.map_or(0, |ended| ended.facts),
        );
        let facts = told | facts(&job);
        self.ended
            .extend(ids().map(|id| (id, Ended { run, facts })));
        let is_repeat = ended.is_some();
        self.runs += u32::from(!is_repeat);
        (!is_repeat || facts != told).then_some(Telling {
            run,
            is_repeat,
            job,
        })
    }

    /// How many jobs told of a run that was known, and the first of them.
    pub fn repeats(&self) -> Option<(u64, &JobKey)> {
        Some((self.repeats, self.first_repeat.as_ref()?))
    }

    /// The jobs that were still pending or running when last heard of.
    pub fn into_open(self) -> impl Iterator<Item = Telling> {
        let numbered = self.open.into_values().zip(self.runs..);
        numbered.map(|(job, run)| Telling {
            run,
            is_repeat: false,
            job,
        })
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

    fn digest(&mut self, key: &JobKey, id: &str) -> Digest {
        self.key_bytes.clear();
        // No text has the byte between the two names.
        let parts = [
            &key.submit.0.to_le_bytes(),
            key.cluster.as_bytes(),
            &[0xff],
            id.as_bytes(),
        ];
        parts
            .iter()
            .for_each(|part| self.key_bytes.extend_from_slice(part));
        xxh3_128(&self.key_bytes).to_le_bytes()
    }
}

/// A bit for each thing that one dump may have a column for and another not.
fn facts(job: &Job) -> u32 {
    let (asked, used) = (&job.submission, &job.usage);
    let known = [
        job.id != job.raw_id,
        job.state != State::Unknown,
        job.exit_code.is_some(),
        job.allocated_cpus.is_some(),
        job.node_list.is_some(),
        !asked.user.is_empty(),
        asked.group.is_some(),
        asked.account.is_some(),
        asked.partition.is_some(),
        asked.qos.is_some(),
        asked.name.is_some(),
        asked.script.is_some(),
        asked.arguments.is_some(),
        asked.folder.is_some(),
        asked.constraints.is_some(),
        asked.cpus.is_some(),
        asked.nodes.is_some(),
        asked.gpus.is_some(),
        asked.memory.is_some(),
        asked.limit != Limit::Unset,
        used.cpu_s.is_some(),
        used.peak_memory.is_some(),
        used.gpu_percent.is_some(),
    ];
    known
        .into_iter()
        .fold(0, |bits, is_known| bits << 1 | u32::from(is_known))
}
