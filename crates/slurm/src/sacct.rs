//! Jobs from Slurm's accounting. A long time is read in windows, because sites limit the span of
//! one query and sacct holds the whole of its answer in memory.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use foretime_history::{Options, Problem, Reason, SACCT_FORMAT, Summary};
use foretime_job::{Job, Seconds, UnixTime, Usage};

use crate::{Error, Slurm};

const NARROWEST: Seconds = Seconds::HOUR;
const WIDEST: Seconds = Seconds(16 * Seconds::DAY.0);
/// Windows are widened and narrowed to hold about this many jobs.
const JOBS_IN_A_WINDOW: usize = 50_000;
const JOBS_BY_ID: usize = 1000;

/// The jobs of one window, in sacct's order.
#[derive(Debug)]
pub struct Window {
    pub jobs: Vec<Job>,
    /// Every job that ended before this has now been given.
    pub until: UnixTime,
    pub summary: Summary,
}

/// The windows of a span of time, oldest first. It ends after its first error.
pub struct Windows<'a> {
    slurm: &'a Slurm,
    left: Range<UnixTime>,
    width: Seconds,
    widest: Seconds,
}

impl Slurm {
    /// Every run of every user that was eligible, running or ending at some time from `since` to
    /// `until`, with what its steps used. A run comes once, in the window of its end; those that
    /// had not ended by `until` come in the last.
    pub fn accounting(&self, since: UnixTime, until: UnixTime) -> Windows<'_> {
        Windows {
            slurm: self,
            // Slurm takes a start of 0 for none.
            left: since.max(UnixTime(2 * 86_400))..until + Seconds(1),
            width: Seconds::DAY,
            widest: WIDEST,
        }
    }

    fn sacct(
        &self,
        span: Range<UnixTime>,
        ids: Option<String>,
    ) -> Result<(Vec<Job>, Summary), Error> {
        let mut arguments = ["--allusers", "--duplicates", "--parsable2", "--noconvert"]
            .map(String::from)
            .to_vec();
        arguments.extend([
            format!("--delimiter={}", delimiter()),
            format!("--format={SACCT_FORMAT}"),
            format!("--starttime={}", unambiguous(span.start, |at, by| at - by)),
            format!("--endtime={}", unambiguous(span.end, |at, by| at + by)),
        ]);
        arguments.extend(ids.map(|ids| format!("--jobs={ids}")));
        let text = self.run("sacct", arguments)?;
        let mut jobs = Vec::new();
        let read = foretime_history::read(text.as_bytes(), "sacct", &Options::default(), |job| {
            jobs.push(job);
            ControlFlow::Continue(())
        });
        match read.map_err(|error| error.problem) {
            Ok(summary) => Ok((jobs, summary)),
            // One bad row, alone in its window, must not stop all that comes after it.
            Err(Problem::NoJobs(row)) => {
                let mut summary = Summary::default();
                summary.skip(Reason::BadValue, || *row);
                Ok((jobs, summary))
            }
            Err(problem) => Err(Error::Unexpected("sacct", problem.to_string())),
        }
    }

    /// sacct gives only the steps inside its window, so jobs that began earlier are asked for again
    /// by id, which no limit on spans applies to. Failing that, their usage is not known.
    fn complete_usage(&self, jobs: &mut [Job], window: &Range<UnixTime>) {
        let began_earlier = |job: &&mut Job| job.start.is_some_and(|start| start < window.start);
        let mut partial: Vec<_> = jobs.iter_mut().filter(began_earlier).collect();
        partial.retain_mut(|job| {
            job.usage = Usage::default();
            job.state.has_ended()
        });
        for batch in partial.chunks_mut(JOBS_BY_ID) {
            let ids: Vec<_> = batch.iter().map(|job| job.raw_id.as_str()).collect();
            let first = batch
                .iter()
                .filter_map(|job| job.start)
                .min()
                .unwrap_or(window.start);
            let last = batch
                .iter()
                .filter_map(|job| job.end)
                .max()
                .unwrap_or(window.end);
            let Ok((whole, _)) = self.sacct(first..last + Seconds(1), Some(ids.join(","))) else {
                return;
            };
            let usage: HashMap<_, _> = whole.iter().map(|job| (job.key(), job.usage)).collect();
            for job in batch {
                job.usage = usage.get(&job.key()).copied().unwrap_or_default();
            }
        }
    }
}

impl Windows<'_> {
    fn read(&mut self) -> Result<Window, Error> {
        loop {
            let span = self.left.start..self.left.end.min(self.left.start + self.width);
            let width = span.end.since(span.start);
            match self.slurm.sacct(span.clone(), None) {
                Ok((jobs, summary)) => return Ok(self.advance(span, jobs, summary)),
                Err(Error::Failed(..) | Error::TimedOut(..)) if width > NARROWEST => {
                    self.widest = Seconds(width.0 / 2).max(NARROWEST);
                    self.width = self.widest;
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn advance(&mut self, span: Range<UnixTime>, mut jobs: Vec<Job>, summary: Summary) -> Window {
        self.width = match jobs.len() {
            count if count > JOBS_IN_A_WINDOW => Seconds(self.width.0 / 2).max(NARROWEST),
            count if count < JOBS_IN_A_WINDOW / 2 => Seconds(self.width.0 * 2).min(self.widest),
            _ => self.width,
        };
        self.left.start = span.end;
        let is_last = self.left.is_empty();
        jobs.retain(|job| {
            job.end.map_or(is_last, |end| {
                end >= span.start && (is_last || end < span.end)
            })
        });
        self.slurm.complete_usage(&mut jobs, &span);
        // Steps were counted with jobs that belong to other windows too.
        let summary = Summary {
            jobs: jobs.len() as u64,
            steps: 0,
            ..summary
        };
        Window {
            jobs,
            until: span.end,
            summary,
        }
    }
}

impl Iterator for Windows<'_> {
    type Item = Result<Window, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.left.is_empty() {
            return None;
        }
        Some(self.read().inspect_err(|_| self.left.start = self.left.end))
    }
}

/// sacct escapes nothing, so a job's name could spell out a whole record of somebody else's, but
/// not with a delimiter that is chosen after the job was named.
fn delimiter() -> String {
    const MARKS: &[u8; 16] = b"!#$&*+-./:<=>@^~";
    let marks = (0..8).map(|_| char::from(MARKS[rand::random_range(0..MARKS.len())]));
    std::iter::once('\x1f').chain(marks).collect()
}

/// sacct takes local times. One in the hour that the end of summer time repeats is moved out of it.
fn unambiguous(at: UnixTime, widen: fn(UnixTime, Seconds) -> UnixTime) -> UnixTime {
    let is_repeated = [at - Seconds::HOUR, at + Seconds::HOUR]
        .iter()
        .any(|other| other.to_string() == at.to_string());
    if is_repeated {
        widen(at, Seconds(2 * Seconds::HOUR.0))
    } else {
        at
    }
}
