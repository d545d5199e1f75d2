//! One reading of all a command's sources, in which no run is told of twice in vain.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::bail;
use foretime_history::{Distinct, Example, Options, Problem, Reason, Skipped, Summary, Telling};
use foretime_job::{Job, Printable, UnixTime};
use foretime_slurm::Slurm;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::files::list;

pub struct Pass<F> {
    options: Options,
    distinct: Distinct,
    summary: Summary,
    each: F,
    /// Why `each` broke off.
    failure: Option<anyhow::Error>,
}

impl<F: FnMut(Telling) -> anyhow::Result<()>> Pass<F> {
    pub fn new(options: Options, each: F) -> Self {
        Self {
            options,
            distinct: Distinct::default(),
            summary: Summary::default(),
            each,
            failure: None,
        }
    }

    fn take(&mut self, job: Job) -> ControlFlow<()> {
        self.failure = self
            .distinct
            .admit(job)
            .and_then(|told| (self.each)(told).err());
        match self.failure {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn add(&mut self, summary: Summary) -> anyhow::Result<()> {
        self.summary.add(summary);
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn read_files(&mut self, paths: &[PathBuf]) -> anyhow::Result<()> {
        let files = list(paths)?;
        let bar = match files.iter().map(|file| file.size).sum() {
            Some(bytes) => progress(bytes, "{bar:30} {bytes} of {total_bytes}, {eta} left")?,
            None => progress(0, "{spinner} {bytes}")?,
        };
        let options = self.options.clone();
        let mut first_stray = None;
        for file in &files {
            let (origin, source) = file.open()?;
            let mut has_jobs = false;
            let read = foretime_history::read(bar.wrap_read(source), &origin, &options, |job| {
                has_jobs = true;
                self.take(job)
            });
            match read {
                Ok(summary) => self.add(summary)?,
                Err(error) if file.in_folder && !has_jobs && error.problem.may_be_no_history() => {
                    let example = || Example {
                        origin,
                        line: None,
                        detail: gist(&error.problem),
                    };
                    self.summary.skip(Reason::NotAHistory, example);
                    first_stray.get_or_insert(error);
                }
                Err(error) => return Err(error.into()),
            }
        }
        match (first_stray, paths.first()) {
            (Some(error), _) if self.summary.jobs == 0 => Err(error.into()),
            (_, Some(path)) if self.summary.formats.is_empty() => {
                bail!(
                    "{}: there is nothing in it",
                    Printable(&path.to_string_lossy())
                )
            }
            _ => Ok(()),
        }
    }

    pub fn read_sacct(
        &mut self,
        slurm: &Slurm,
        since: UnixTime,
        until: UnixTime,
    ) -> anyhow::Result<()> {
        if since > until {
            bail!("--since {since} is later than {until}, where the reading would stop");
        }
        let template = "{bar:30} sacct up to {msg}, {eta} left";
        let bar = progress(until.since(since).0.into(), template)?.with_message(since.to_string());
        bar.tick();
        for window in slurm.accounting(since, until) {
            let window = window?;
            let _ = window.jobs.into_iter().try_for_each(|job| self.take(job));
            self.add(window.summary)?;
            bar.set_message(window.until.to_string());
            bar.set_position(window.until.since(since).0.into());
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<Summary> {
        if let Some((rows, key)) = self.distinct.repeats() {
            self.summary.jobs -= rows;
            let first = vec![Example {
                origin: format!("job {}", key.raw_id),
                line: None,
                detail: format!("submitted {}", key.submit),
            }];
            self.summary
                .skipped
                .insert(Reason::Repeated, Skipped { rows, first });
        }
        self.distinct.into_open().try_for_each(self.each)?;
        Ok(self.summary)
    }
}

/// The first sentence, without the advice.
fn gist(problem: &Problem) -> String {
    let text = problem.to_string();
    let end = [". ", ": it reads"].iter().find_map(|end| text.find(end));
    text[..end.unwrap_or(text.len())].to_owned()
}

/// A bar on standard error, if that is a terminal, which is gone once it is dropped.
fn progress(length: u64, template: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("Reading {template}"))?;
    Ok(ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}
