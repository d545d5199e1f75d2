//! One reading of all a command's sources, in which each run comes out once.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::bail;
use foretime_config::Config;
use foretime_history::{Distinct, Example, Options, Problem, Reason, Skipped, Summary};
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

impl<F: FnMut(Job) -> anyhow::Result<()>> Pass<F> {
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
            .and_then(|job| (self.each)(job).err());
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
        for file in &files {
            let (origin, source) = file.open()?;
            let source = bar.wrap_read(source);
            match foretime_history::read(source, &origin, &options, |job| self.take(job)) {
                Ok(summary) => self.add(summary)?,
                Err(error) if file.in_folder && matches!(error.problem, Problem::UnknownFormat) => {
                    let detail = "no line of it was recognised".to_owned();
                    let example = || Example {
                        origin,
                        line: None,
                        detail,
                    };
                    self.summary.skip(Reason::NotAHistory, example);
                }
                Err(error) => return Err(error.into()),
            }
        }
        if self.summary.formats.is_empty() && self.summary.skipped_for(Reason::NotAHistory) > 0 {
            bail!(
                "{}: {}",
                Printable(&paths[0].to_string_lossy()),
                Problem::UnknownFormat
            );
        }
        Ok(())
    }

    pub fn read_sacct(&mut self, since: UnixTime, until: UnixTime) -> anyhow::Result<()> {
        if since > until {
            bail!("--since {since} is later than {until}, where the reading would stop");
        }
        let template = "{bar:30} sacct up to {msg}, {eta} left";
        let bar = progress(until.since(since).0.into(), template)?.with_message(since.to_string());
        bar.tick();
        // Reading a history needs no configuration, so one that cannot be read is passed over.
        let bin_dir = Config::load(None)
            .ok()
            .and_then(|config| config.slurm.bin_dir);
        for window in Slurm::new(bin_dir).accounting(since, until) {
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

/// A bar on standard error, if that is a terminal, which is gone once it is dropped.
fn progress(length: u64, template: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("Reading {template}"))?;
    Ok(ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}
