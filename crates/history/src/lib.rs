//! Reads a scheduler's history of jobs as a stream, whatever form it is in. The form is told from
//! the content, never from a file's name.

mod dates;
mod distinct;
mod error;
mod format;
mod options;
pub mod pbs;
mod sink;
mod slurm;
mod summary;
mod swf;
mod text;

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use foretime_job::Job;

pub use dates::parse_date;
pub use distinct::{Distinct, Telling};
pub use error::{Error, Problem};
pub use format::Format;
pub use options::{DateOrder, Options};
pub use slurm::SACCT_FORMAT;
pub use summary::{Caveat, Example, Facts, Reason, Skipped, Summary};

use sink::{Halt, Sink};
use text::Text;

/// Hands each job of a history, gzipped or not, to `each`, in the history's own order, until that
/// breaks off. `origin` names the source in messages.
pub fn read(
    source: impl Read,
    origin: &str,
    options: &Options,
    mut each: impl FnMut(Job) -> ControlFlow<()>,
) -> Result<Summary, Error> {
    let mut sink = Sink::new(origin, &mut each);
    match read_into(Box::new(source), options, &mut sink) {
        Ok(()) | Err(Halt::Stopped) => Ok(sink.summary),
        Err(Halt::Failed(problem)) => Err(Error::new(origin, problem)),
    }
}

/// All the jobs of one file, in the file's order.
pub fn read_file(path: impl AsRef<Path>, options: &Options) -> Result<(Vec<Job>, Summary), Error> {
    let origin = path.as_ref().display().to_string();
    let file = File::open(path).map_err(|cause| Error::new(&origin, cause.into()))?;
    let mut jobs = Vec::new();
    let summary = read(file, &origin, options, |job| {
        jobs.push(job);
        ControlFlow::Continue(())
    })?;
    Ok((jobs, summary))
}

fn read_into(source: Box<dyn Read + '_>, options: &Options, sink: &mut Sink) -> Result<(), Halt> {
    let text = Text::open(source)?;
    if text.head().trim().is_empty() {
        return Ok(());
    }
    let format = Format::detect(&text, options).ok_or(Problem::UnknownFormat)?;
    sink.summary.formats.push(format);
    match format {
        Format::Swf => swf::read(text.lines(), sink),
        Format::Pbs => pbs::read(text.lines(), sink),
        Format::Sacct => slurm::table::read(text, options, sink),
        Format::SacctJson => slurm::json::read(text, options, sink),
        Format::Jobcomp => slurm::jobcomp::read(text.lines(), options, sink),
    }?;
    match sink.summary.first_fault() {
        Some(example) if sink.summary.jobs == 0 => {
            Err(Problem::NoJobs(Box::new(example.clone())).into())
        }
        _ => Ok(()),
    }
}
