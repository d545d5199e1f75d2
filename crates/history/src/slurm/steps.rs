//! Slurm measures steps, not jobs: a job's memory and processor time are in the rows after its own.

use foretime_job::{Bytes, Job, Usage};

use super::field::Field;
use super::row::{Row, count};
use super::times::cpu_seconds;
use super::tres::{Tres, size};

/// A job whose steps are being read.
pub(super) struct Gathering {
    pub job: Job,
    steps_cpu_s: Option<f64>,
}

impl Gathering {
    pub fn new(job: Job) -> Self {
        Self {
            job,
            steps_cpu_s: None,
        }
    }

    /// Steps mostly run one after another, so the job's peak is that of its largest.
    pub fn add_step(&mut self, step: &Row) {
        let (job, step) = (&mut self.job.usage, usage(step));
        job.peak_memory = job.peak_memory.max(step.peak_memory);
        job.gpu_percent = job
            .gpu_percent
            .into_iter()
            .chain(step.gpu_percent)
            .reduce(f32::max);
        if let Some(seconds) = step.cpu_s {
            *self.steps_cpu_s.get_or_insert(0.0) += seconds;
        }
    }

    /// Where the job's own row has a processor time, it is already the sum over its steps.
    pub fn finish(mut self) -> Job {
        self.job.usage.cpu_s = self.job.usage.cpu_s.or(self.steps_cpu_s);
        self.job
    }
}

/// `MaxRSS` is that of one task, so it is the last resort.
pub(super) fn usage(row: &Row) -> Usage {
    let total = Tres::read(row.get(Field::UsageTotal));
    let memory = |field| size(row.get(field)?, Bytes::BYTE);
    let over_tasks = || Some(memory(Field::AveRss)?.times(count(row.get(Field::NTasks)?)?));
    Usage {
        cpu_s: row.get(Field::TotalCpu).and_then(cpu_seconds),
        peak_memory: total
            .memory(Bytes::BYTE)
            .or_else(|| over_tasks().max(memory(Field::MaxRss))),
        gpu_percent: total
            .gpu_percent()
            .or_else(|| Tres::read(row.get(Field::UsageAverage)).gpu_percent()),
    }
}
