//! The history that a command works on: files, folders, standard input or live sacct.

mod files;
mod pass;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{Args, ValueEnum};
use foretime_config::Config;
use foretime_history::{DateOrder, Options, Summary, Telling};
use foretime_job::{Job, Printable, UnixTime};
use foretime_protocol::{Filter, Record};
use foretime_slurm::Slurm;
use jiff::tz::TimeZone;

use pass::Pass;

use crate::output::note;
use crate::site::Site;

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
    #[arg(skip)]
    slurm: Option<Slurm>,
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

/// Reading a history needs no configuration, so one that cannot be read is passed over.
fn slurm(config: anyhow::Result<Config>) -> Slurm {
    let config =
        config.inspect_err(|error| note!("foretime: {error:#}; looking for sacct on PATH"));
    Slurm::new(config.ok().and_then(|config| config.slurm.bin_dir))
}

impl OptionalInput {
    /// `None` where the command should ask the server.
    pub fn given(&self) -> Option<Input> {
        (!self.from.is_empty() || self.reading.sacct).then(|| Input {
            files: self.from.clone(),
            reading: self.reading.clone(),
            slurm: None,
        })
    }
}

impl Input {
    /// Has `--sacct` look for Slurm where the command's `--config` says.
    pub fn at(mut self, site: &Site) -> Self {
        self.slurm = self.reading.sacct.then(|| slurm(site.config()));
        self
    }

    /// Reads the whole history into memory.
    pub fn load(&self) -> anyhow::Result<History> {
        self.load_matching(&Filter::default())
    }

    /// Of a run that several dumps tell of, keeps the fullest telling.
    pub fn load_matching(&self, filter: &Filter) -> anyhow::Result<History> {
        let mut kept: Vec<Telling> = Vec::new();
        self.for_each_telling(|told| {
            let record = Record::from(told.job);
            if filter.matches(&record) {
                let told = Telling {
                    job: record.job,
                    ..told
                };
                let place = match told.is_repeat {
                    true => kept.binary_search_by_key(&told.run, |kept| kept.run),
                    false => Err(kept.len()),
                };
                match place {
                    Ok(place) if told.is_fuller_than(&kept[place]) => kept[place] = told,
                    Ok(_) => {}
                    Err(place) => kept.insert(place, told),
                }
            }
            Ok(())
        })?;
        let mut jobs: Vec<_> = kept.into_iter().map(|told| told.job).collect();
        // A job is several hundred bytes, so this sorts keys and moves each job only once.
        jobs.sort_by_cached_key(|job| job.submission.at);
        Ok(History { jobs })
    }

    /// Hands each run to `each` once, as it is first told, and holds none.
    pub fn for_each(
        &self,
        mut each: impl FnMut(Job) -> anyhow::Result<()>,
    ) -> anyhow::Result<Summary> {
        let mut has_lost = false;
        let summary = self.for_each_telling(|told| {
            has_lost |= told.is_repeat;
            if told.is_repeat {
                Ok(())
            } else {
                each(told.job)
            }
        })?;
        if has_lost {
            note!("A later dump says more of some runs than the one that was used. Name it first.");
        }
        Ok(summary)
    }

    /// Hands on all that is new, then prints the summary on standard error.
    pub fn for_each_telling(
        &self,
        each: impl FnMut(Telling) -> anyhow::Result<()>,
    ) -> anyhow::Result<Summary> {
        let mut pass = Pass::new(self.reading.options(), each);
        pass.read_files(&self.files)?;
        if let Some(since) = self.reading.since {
            let by_default = || slurm(Config::load(None).map_err(Into::into));
            let slurm = self.slurm.clone().unwrap_or_else(by_default);
            pass.read_sacct(
                &slurm,
                since,
                self.reading.until.unwrap_or_else(UnixTime::now),
            )?;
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
