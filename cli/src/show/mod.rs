//! `foretime show`: all that is known of one job, or of an array as a whole.

mod array;
mod job;

use anyhow::bail;
use foretime_audit::{Advice, Array, advise};
use foretime_job::{Name, Printable};
use foretime_protocol::{Detail, Filter, Record, ShowJob};
use serde::Serialize;

use crate::input::OptionalInput;
use crate::jobs::fields::{self, Object};
use crate::output;
use crate::site::Site;

#[derive(clap::Args)]
// Otherwise `--from FILE JOB` would take the id for a second file.
#[command(mut_arg("from", |from| from.num_args(1)))]
pub struct Args {
    /// A job's id, a task's such as 12_3, or an array's
    job: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    site: Site,
    #[command(flatten)]
    input: OptionalInput,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let id = Name::from(args.job.trim());
    let details = find(&id, &args)?;
    let Some((latest, earlier)) = details.split_last() else {
        match args.input.given() {
            Some(input) => bail!("{} has no job {}", Printable(&input.name()), Printable(&id)),
            None => bail!(
                "the server knows no job {} that you may see; a new job appears at its next look at the queue",
                Printable(&id)
            ),
        }
    };
    let job = &latest.record.job;
    // The id of a task, of which there is one, does not stand for its array.
    let is_whole = job.array.as_ref() == Some(&id)
        || earlier
            .iter()
            .any(|other| other.record.job.array == job.array && other.record.job.id != job.id);
    match job.array.as_ref().filter(|_| is_whole) {
        Some(array) => {
            let tasks = details
                .iter()
                .filter(|task| task.record.job.array == job.array);
            show_array(array, &tasks.collect::<Vec<_>>(), args.json)
        }
        None => show_job(latest, earlier, args.json),
    }
}

/// Oldest first.
fn find(id: &Name, args: &Args) -> anyhow::Result<Vec<Detail>> {
    let Some(input) = args.input.given() else {
        return Ok(args.site.client()?.call(&ShowJob { id: id.clone() })?);
    };
    let filter = Filter {
        ids: vec![id.clone()],
        ..Filter::default()
    };
    let jobs = input.at(&args.site).load_matching(&filter)?.jobs;
    let detail = |job| Detail {
        record: Record::from(job),
        changes: Vec::new(),
        profile: None,
    };
    Ok(jobs.into_iter().map(detail).collect())
}

#[derive(Serialize)]
struct RunJson<'a> {
    #[serde(flatten)]
    fields: Object<'a>,
    changes: &'a [foretime_protocol::Change],
    profile: &'a Option<foretime_classify::Profile>,
}

impl<'a> From<&'a Detail> for RunJson<'a> {
    fn from(detail: &'a Detail) -> Self {
        Self {
            fields: Object(&detail.record, fields::ALL),
            changes: &detail.changes,
            profile: &detail.profile,
        }
    }
}

/// `others` are earlier runs under the same id, or the other components of a heterogeneous job.
fn show_job(latest: &Detail, others: &[Detail], json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        #[serde(flatten)]
        run: RunJson<'a>,
        advice: Vec<Advice>,
        other_runs: Vec<RunJson<'a>>,
    }
    if json {
        let (advice, other_runs) = (
            advise(&[&latest.record]),
            others.iter().map(RunJson::from).collect(),
        );
        return Ok(output::print_json(&Json {
            run: latest.into(),
            advice,
            other_runs,
        })?);
    }
    let runs: Vec<_> = others
        .iter()
        .chain([latest])
        .map(|detail| job::Text(detail).to_string())
        .collect();
    Ok(output::print(runs.join("\n\n\n"))?)
}

fn show_array(id: &str, tasks: &[&Detail], json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        job: &'a str,
        summary: Array,
        advice: Vec<Advice>,
        tasks: Vec<RunJson<'a>>,
    }
    let records: Vec<_> = tasks.iter().map(|task| &task.record).collect();
    if json {
        let tasks = tasks.iter().map(|&task| task.into()).collect();
        return Ok(output::print_json(&Json {
            job: id,
            summary: Array::of(&records),
            advice: advise(&records),
            tasks,
        })?);
    }
    Ok(output::print(array::Text {
        id,
        records: &records,
    })?)
}
