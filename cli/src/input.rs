//! The history that a command works on: files, folders, standard input or live sacct.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use foretime_history::{
    DateOrder, Distinct, Example, Facts, Options, Problem, Reason, Skipped, Summary,
};
use foretime_job::{Job, Printable, UnixTime};
use foretime_slurm::Slurm;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use walkdir::WalkDir;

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
    pub facts: Facts,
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
        let summary = self.for_each(|job| {
            jobs.push(job);
            Ok(())
        })?;
        // A job is several hundred bytes, so this sorts keys and moves each job only once.
        jobs.sort_by_cached_key(|job| job.submission.at);
        Ok(History {
            jobs,
            facts: summary.facts,
        })
    }

    /// Hands each run to `each` once, then prints the summary on standard error.
    pub fn for_each(&self, each: impl FnMut(Job) -> anyhow::Result<()>) -> anyhow::Result<Summary> {
        let mut pass = Pass {
            options: self.reading.options(),
            distinct: Distinct::default(),
            summary: Summary::default(),
            each,
            failure: None,
        };
        pass.read_files(&self.files)?;
        if let Some(since) = self.reading.since {
            pass.read_sacct(since, self.reading.until.unwrap_or_else(UnixTime::now))?;
        }
        let summary = pass.finish()?;
        eprintln!("{summary}");
        Ok(summary)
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

/// One reading of all the sources.
struct Pass<F> {
    options: Options,
    distinct: Distinct,
    summary: Summary,
    each: F,
    /// Why `each` broke off.
    failure: Option<anyhow::Error>,
}

impl<F: FnMut(Job) -> anyhow::Result<()>> Pass<F> {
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

    fn read_files(&mut self, paths: &[PathBuf]) -> anyhow::Result<()> {
        let mut files = Vec::new();
        for path in paths {
            list(path, &mut files)?;
        }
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

    fn read_sacct(&mut self, since: UnixTime, until: UnixTime) -> anyhow::Result<()> {
        if since > until {
            bail!("--since {since} is later than {until}, where the reading would stop");
        }
        let template = "{bar:30} sacct up to {msg}, {eta} left";
        let bar = progress(until.since(since).0.into(), template)?.with_message(since.to_string());
        bar.tick();
        for window in Slurm::new(None).accounting(since, until) {
            let window = window?;
            let _ = window.jobs.into_iter().try_for_each(|job| self.take(job));
            self.add(window.summary)?;
            bar.set_message(window.until.to_string());
            bar.set_position(window.until.since(since).0.into());
        }
        Ok(())
    }

    fn finish(mut self) -> anyhow::Result<Summary> {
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

struct Listed {
    path: PathBuf,
    /// Not known of a pipe.
    size: Option<u64>,
    in_folder: bool,
}

impl Listed {
    fn open(&self) -> anyhow::Result<(String, Box<dyn Read>)> {
        if self.path == Path::new("-") {
            return Ok(("standard input".to_owned(), Box::new(io::stdin().lock())));
        }
        let file = File::open(&self.path).with_context(|| cannot_read(&self.path))?;
        Ok((self.path.display().to_string(), Box::new(file)))
    }
}

/// Adds a file, or those in and below a folder by name. Hidden ones are not the scheduler's.
fn list(path: &Path, files: &mut Vec<Listed>) -> anyhow::Result<()> {
    if !path.is_dir() {
        let size = path
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len());
        files.push(Listed {
            path: path.to_owned(),
            size,
            in_folder: false,
        });
        return Ok(());
    }
    let before = files.len();
    let walk = WalkDir::new(path)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name();
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| cannot_read(path))?;
        if entry.file_type().is_file() {
            let size = entry.metadata().ok().map(|file| file.len());
            files.push(Listed {
                path: entry.into_path(),
                size,
                in_folder: true,
            });
        }
    }
    if files.len() == before {
        bail!("{} has no files in it", Printable(&path.to_string_lossy()));
    }
    Ok(())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", Printable(&path.to_string_lossy()))
}

/// A bar on standard error, if that is a terminal, which is gone once it is dropped.
fn progress(length: u64, template: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("Reading {template}"))?;
    Ok(ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}
