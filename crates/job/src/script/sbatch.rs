//! What sbatch's options ask for.

use super::BadValue;
use crate::{Bytes, Cpus, Limit, Name, Submission};

#[derive(Default)]
pub(super) struct SbatchRequest {
    name: Option<Name>,
    account: Option<Name>,
    partition: Option<Name>,
    qos: Option<Name>,
    constraints: Option<Name>,
    limit: Option<Limit>,
    nodes: Option<u32>,
    tasks: Option<u32>,
    tasks_per_node: Option<u32>,
    tasks_per_gpu: Option<u32>,
    cpus_per_task: Option<u32>,
    cpus_per_gpu: Option<u32>,
    gpus: Option<(u32, Per)>,
    memory: Option<(Bytes, Per)>,
    pub folder: Option<String>,
    pub wrapped: Option<String>,
}

#[derive(Clone, Copy)]
enum Per {
    Job,
    Node,
    Task,
    Cpu,
    Gpu,
}

impl SbatchRequest {
    /// Takes an option by its full name, over any earlier one.
    pub fn set(&mut self, option: &str, value: &str) -> Result<(), BadValue> {
        let bad = |expected| BadValue::new(&format!("--{option}"), value, expected);
        let text = || {
            Some(value.trim())
                .filter(|text| !text.is_empty())
                .map(Name::from)
        };
        let count = || {
            value
                .trim()
                .parse::<u32>()
                .map_err(|_| bad("a whole number"))
        };
        let size = || Bytes::parse(value, Bytes::MIB).map_err(|_| bad("a size such as 500M or 4G"));
        let gpus = || typed_count(value).ok_or_else(|| bad("a count such as 2 or a100:2"));
        match option {
            "job-name" => self.name = text(),
            "account" => self.account = text(),
            "partition" => self.partition = text(),
            "qos" => self.qos = text(),
            "constraint" => self.constraints = text(),
            "time" => {
                let limit = Limit::from_slurm(value);
                self.limit = Some(limit.map_err(|_| bad("a limit such as 90, 1:30:00 or 2-12"))?);
            }
            "nodes" => {
                self.nodes =
                    Some(fewest_nodes(value).ok_or_else(|| bad("a count such as 2 or 2-4"))?)
            }
            "ntasks" => self.tasks = Some(count()?),
            "ntasks-per-node" | "tasks-per-node" => self.tasks_per_node = Some(count()?),
            "ntasks-per-gpu" => self.tasks_per_gpu = Some(count()?),
            "cpus-per-task" => self.cpus_per_task = Some(count()?),
            "cpus-per-gpu" => self.cpus_per_gpu = Some(count()?),
            "gpus" => self.gpus = Some((gpus()?, Per::Job)),
            "gpus-per-node" | "gpus-per-socket" => self.gpus = Some((gpus()?, Per::Node)),
            "gpus-per-task" => self.gpus = Some((gpus()?, Per::Task)),
            "gres" => {
                self.gpus = gres_gpus(value)
                    .map(|count| (count, Per::Node))
                    .or(self.gpus)
            }
            "mem" => self.memory = Some((size()?, Per::Node)),
            "mem-per-cpu" => self.memory = Some((size()?, Per::Cpu)),
            "mem-per-gpu" => self.memory = Some((size()?, Per::Gpu)),
            "chdir" => self.folder = Some(value.to_owned()),
            "wrap" => self.wrapped = Some(value.to_owned()),
            _ => {}
        }
        Ok(())
    }

    /// Sets what was asked for, and leaves the rest of the submission as it is.
    pub fn fill(&self, job: &mut Submission) {
        let prefer = |field: &mut Option<Name>, asked: &Option<Name>| {
            *field = asked.clone().or(field.take())
        };
        prefer(&mut job.name, &self.name);
        prefer(&mut job.account, &self.account);
        prefer(&mut job.partition, &self.partition);
        prefer(&mut job.qos, &self.qos);
        prefer(&mut job.constraints, &self.constraints);
        job.limit = self.limit.unwrap_or(job.limit);

        let implied_nodes = self
            .tasks
            .zip(self.tasks_per_node)
            .map(|(all, each)| all.div_ceil(each.max(1)));
        let nodes = self.nodes.or(implied_nodes).or(job.nodes).unwrap_or(1);
        let tasks = self
            .tasks
            .unwrap_or(nodes.saturating_mul(self.tasks_per_node.unwrap_or(1)));
        let gpus = match self.gpus {
            Some((count, Per::Node)) => count.saturating_mul(nodes),
            Some((count, Per::Task)) => count.saturating_mul(tasks),
            Some((count, _)) => count,
            None => job.gpus.unwrap_or(0),
        };
        let cpus = match job.cpus {
            Some(cpus) if !self.sizes_the_job() => cpus.0,
            _ => self.cpus(tasks, gpus),
        };
        if let Some((size, per)) = self.memory {
            let total = size.times(match per {
                Per::Cpu => cpus,
                Per::Gpu => gpus,
                _ => nodes,
            });
            // `--mem=0` is all that the nodes have, which is not known here.
            job.memory = Some(total).filter(|total| total.0 > 0);
        }
        (job.nodes, job.cpus, job.gpus) = (Some(nodes), Some(Cpus(cpus)), Some(gpus));
    }

    fn sizes_the_job(&self) -> bool {
        let counts = [
            self.nodes,
            self.tasks,
            self.tasks_per_node,
            self.cpus_per_task,
            self.cpus_per_gpu,
        ];
        counts.iter().any(Option::is_some)
    }

    fn cpus(&self, tasks: u32, gpus: u32) -> u32 {
        let per_gpu = |each: Option<u32>| each.unwrap_or(0).saturating_mul(gpus);
        let tasks = tasks.max(per_gpu(self.tasks_per_gpu));
        tasks
            .saturating_mul(self.cpus_per_task.unwrap_or(1))
            .max(per_gpu(self.cpus_per_gpu))
            .max(1)
    }
}

/// The first number of `2`, `2-4`, `2,4,8` or `1k`.
fn fewest_nodes(value: &str) -> Option<u32> {
    let first = value.split(['-', ',']).next()?;
    Bytes::parse(first, Bytes::BYTE).ok()?.0.try_into().ok()
}

/// The sum over `2` or `a100:2,v100:1`.
fn typed_count(value: &str) -> Option<u32> {
    value.split(',').try_fold(0u32, |sum, kind| {
        sum.checked_add(kind.rsplit(':').next()?.trim().parse().ok()?)
    })
}

/// The GPUs in a list of generic resources such as `gpu`, `gpu:2` or `gpu:a100:2,scratch:10G`.
pub fn gres_gpus(list: &str) -> Option<u32> {
    let counts = list.split(',').filter_map(|resource| {
        let mut parts = resource.trim_start_matches("gres/").split(':');
        let is_gpu = parts.next() == Some("gpu");
        is_gpu.then(|| {
            parts
                .next_back()
                .and_then(|count| count.parse().ok())
                .unwrap_or(1)
        })
    });
    counts.reduce(u32::saturating_add)
}
