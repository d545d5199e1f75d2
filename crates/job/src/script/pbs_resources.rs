//! The resources of `qsub -l`, which read the same in a script and in the accounting log.

use super::BadValue;
use crate::{Bytes, Cpus, Limit, Name, Seconds, Submission};

/// Parts of a chunk that tell how to run, not which nodes will do.
const NOT_CONSTRAINTS: [&str; 3] = ["mpiprocs", "ompthreads", "vmem"];

/// A job's request in PBS's terms (`select=2:ncpus=4:mem=8gb`) or Torque's (`nodes=2:ppn=4`).
#[derive(Debug, Default)]
pub struct PbsResources {
    limit: Limit,
    /// What was asked for the job as a whole.
    whole: Amounts,
    /// The sum over its chunks or nodes.
    chunks: Amounts,
    memory_per_cpu: Option<Bytes>,
    virtual_memory: Option<Bytes>,
    constraints: Vec<Name>,
}

#[derive(Debug, Default)]
struct Amounts {
    nodes: Option<u32>,
    cpus: Option<u32>,
    gpus: Option<u32>,
    memory: Option<Bytes>,
}

impl PbsResources {
    /// Reads pairs of name and value. Of a repeated name the last counts; a site's own are ignored.
    pub fn read<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, BadValue> {
        let mut asked = Self::default();
        let (mut select, mut nodes) = (None, None);
        for (name, value) in pairs {
            match name {
                "walltime" => asked.limit = walltime(value)?,
                "select" => select = Some(value),
                "nodes" => nodes = Some(value),
                "nodect" => asked.whole.nodes = Some(count(name, value)?),
                "ncpus" | "procs" => asked.whole.cpus = Some(count(name, value)?),
                "ngpus" | "gpus" => asked.whole.gpus = Some(count(name, value)?),
                "mem" => asked.whole.memory = Some(size(name, value)?),
                "pmem" => asked.memory_per_cpu = Some(size(name, value)?),
                "vmem" => asked.virtual_memory = Some(size(name, value)?),
                _ => {}
            }
        }
        for chunk in select.or(nodes).iter().flat_map(|all| all.split('+')) {
            asked.add_chunk(chunk)?;
        }
        // Torque's `ncpus=1` is often a site's default, beside the user's own `nodes`.
        if select.is_none() {
            asked.whole.cpus = asked.whole.cpus.max(asked.chunks.cpus);
        }
        asked.constraints.sort();
        asked.constraints.dedup();
        Ok(asked)
    }

    fn add_chunk(&mut self, chunk: &str) -> Result<(), BadValue> {
        // Torque's `#excl` and the like follow the last chunk.
        let mut parts = chunk
            .split('#')
            .next()
            .unwrap_or(chunk)
            .split(':')
            .peekable();
        let copies = parts.next_if(|first| first.parse::<u32>().is_ok());
        let copies = copies.map_or(Ok(1), |copies| count("select", copies))?;
        let add = |sum: &mut Option<u32>, each: u32| {
            *sum = Some(sum.unwrap_or(0).saturating_add(each.saturating_mul(copies)));
        };
        let mut cpus = 1;
        for part in parts.filter(|part| !part.is_empty()) {
            match part.split_once('=') {
                Some((name @ ("ncpus" | "ppn"), value)) => cpus = count(name, value)?,
                Some((name @ ("ngpus" | "gpus"), value)) => {
                    add(&mut self.chunks.gpus, count(name, value)?)
                }
                Some((name @ "mem", value)) => {
                    let more = size(name, value)?.times(copies);
                    let sum = self.chunks.memory.get_or_insert_default();
                    sum.0 = sum.0.saturating_add(more.0);
                }
                Some((name, _)) if NOT_CONSTRAINTS.contains(&name) => {}
                _ => self.constraints.push(part.into()),
            }
        }
        add(&mut self.chunks.cpus, cpus);
        add(&mut self.chunks.nodes, 1);
        Ok(())
    }

    /// Sets the limit, processors, nodes, GPUs, memory and constraints of a submission.
    pub fn fill(self, submission: &mut Submission) {
        let cpus = self
            .whole
            .cpus
            .or(self.chunks.cpus)
            .filter(|&count| count > 0);
        let per_cpu = self
            .memory_per_cpu
            .map(|each| each.times(cpus.unwrap_or(1)));
        let memory = self.whole.memory.or(self.chunks.memory).or(per_cpu);
        submission.limit = self.limit;
        submission.cpus = cpus.map(Cpus);
        submission.nodes = self.whole.nodes.or(self.chunks.nodes);
        submission.gpus = Some(self.whole.gpus.or(self.chunks.gpus).unwrap_or(0));
        submission.memory = memory.or(self.virtual_memory).filter(|size| size.0 > 0);
        submission.constraints =
            (!self.constraints.is_empty()).then(|| self.constraints.join(",").into());
    }
}

fn walltime(value: &str) -> Result<Limit, BadValue> {
    match Seconds::from_pbs(value) {
        Ok(Seconds(0)) => Ok(Limit::Unset),
        Ok(limit) => Ok(Limit::Of(limit)),
        Err(_) => Err(BadValue::new(
            "walltime",
            value,
            "a duration such as 01:30:00",
        )),
    }
}

fn count(name: &str, value: &str) -> Result<u32, BadValue> {
    value
        .parse()
        .map_err(|_| BadValue::new(name, value, "a whole number"))
}

/// PBS also counts in words of 8 bytes: `2mw`.
fn size(name: &str, value: &str) -> Result<Bytes, BadValue> {
    let read = match value.strip_suffix(['w', 'W']) {
        Some(words) => Bytes::parse(words, Bytes::BYTE).map(|size| size.times(8)),
        None => Bytes::parse(value, Bytes::BYTE),
    };
    read.map_err(|_| BadValue::new(name, value, "a size such as 4gb"))
}
