//! The history that a command works on: files, folders, standard input or live sacct.

mod files;
mod pass;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use foretime_history::{DateOrder, Options, Summary};
use foretime_job::{Job, Printable, UnixTime};
use jiff::tz::TimeZone;

use pass::Pass;

use crate::output::note;

const HEADING: &str = "Reading a history";

/// A history named by the command's arguments.
#[derive(Args, Clone)]
pub struct Input {
    /// Histories: SWF, sacct's output, Slurm's jobcomp text, or PBS or Torque accounting logs. Each
    /// is a file, gzipped or not, a folder of files, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "sacct")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

/// A history that a command may read in place of asking the server.
#[derive(Args)]
pub struct OptionalInput {
    /// Read this history instead of asking the server: a file, a folder, or - for standard input
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args, Clone)]
struct Reading {
    /// Ask Slurm's accounting for the history, by running sacct
    #[arg(long, requires = "since", help_heading = HEADING)]
    sacct: bool,
    /// With --sacct, where to begin: 2026-01-01, yesterday, now-90days
    #[arg(long, value_name = "DATE", value_parser = date, requires = "sacct", help_heading = HEADING)]
    since: Option<UnixTime>,
    /// With --sacct, where to stop [default: now]
    #[arg(long, value_name = "DATE", value_parser = date, requires = "sacct", help_heading = HEADING)]
    until: Option<UnixTime>,
    /// The columns of sacct output that has no header, as given to its --format
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = HEADING)]
    columns: Option<Vec<String>>,
    /// The zone of the history's local times, such as Europe/Paris [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = zone, help_heading = HEADING)]
    time_zone: Option<TimeZone>,
    /// How to take a date such as 01/02/2026, where the history does not settle it
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    date_order: Option<Order>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    DayFirst,
    MonthFirst,
}

pub struct History {
    /// In order of submission; jobs of the same second keep the order that they were read in.
    pub jobs: Vec<Job>,
}

/// A `value_parser` for dates: `2026-03-01`, `2026-03-01T08:00`, `yesterday`, `now-30days`, `30d`.
pub fn date(text: &str) -> Result<UnixTime, String> {
    foretime_history::parse_date(text, UnixTime::now(), &Options::default())
}

fn zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).map_err(|_| "not a time zone such as UTC or Europe/Paris".to_owned())
}

impl OptionalInput {
    /// `None` where the command should ask the server.
    pub fn given(&self) -> Option<Input> {
        (!self.from.is_empty() || self.reading.sacct).then(|| Input {
            files: self.from.clone(),
            reading: self.reading.clone(),
        })
    }
}

impl Input {
    /// Reads the whole history into memory.
    pub fn load(&self) -> anyhow::Result<History> {
        let mut jobs = Vec::new();
        self.for_each(|job| {
            jobs.push(job);
            Ok(())
        })?;
        // A job is several hundred bytes, so this sorts keys and moves each job only once.
        jobs.sort_by_cached_key(|job| job.submission.at);
        Ok(History { jobs })
    }

    /// Hands each run to `each` once, then prints the summary on standard error.
    pub fn for_each(&self, each: impl FnMut(Job) -> anyhow::Result<()>) -> anyhow::Result<Summary> {
        let mut pass = Pass::new(self.reading.options(), each);
        pass.read_files(&self.files)?;
        if let Some(since) = self.reading.since {
            pass.read_sacct(since, self.reading.until.unwrap_or_else(UnixTime::now))?;
        }
        let summary = pass.finish()?;
        note!("{summary}");
        Ok(summary)
    }

    /// Refuses an output file that is part of the history. An earlier output in its folder is not.
    pub fn refuse_to_overwrite(&self, output: &Path) -> anyhow::Result<()> {
        let options = self.reading.options();
        for file in files::list(&self.files)? {
            let has_jobs = || {
                let (origin, source) = file.open().ok()?;
                let read =
                    foretime_history::read(source, &origin, &options, |_| ControlFlow::Break(()));
                Some(read.ok()?.jobs > 0)
            };
            ensure!(
                !file.is(output) || (file.in_folder && has_jobs() != Some(true)),
                "{} is a history that this command reads; give the output another name",
                Printable(&output.to_string_lossy())
            );
        }
        Ok(())
    }

    /// Whether a history was named, for a command that makes FILE optional.
    pub fn is_given(&self) -> bool {
        !self.files.is_empty() || self.reading.sacct
    }

    /// What to call this history in a title.
    pub fn name(&self) -> String {
        let name = |path: &PathBuf| match path.file_name() {
            Some(name) if name == "-" => "standard input".to_owned(),
            Some(name) => name.to_string_lossy().into_owned(),
            None => path.display().to_string(),
        };
        match self.files.as_slice() {
            [] => "sacct".to_owned(),
            [only] => name(only),
            [first, more @ ..] => format!("{} and {} more", name(first), more.len()),
        }
    }
}

impl Reading {
    fn options(&self) -> Options {
        Options {
            columns: self.columns.clone(),
            time_zone: self.time_zone.clone(),
            date_order: self.date_order.map(|order| match order {
                Order::DayFirst => DateOrder::DayFirst,
                Order::MonthFirst => DateOrder::MonthFirst,
            }),
        }
    }
}
