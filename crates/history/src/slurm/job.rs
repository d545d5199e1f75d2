//! The meaning of a job's row.

use foretime_job::script::{
    fingerprint_submit_line, folder_fingerprint, gres_gpus, script_fingerprint,
};
use foretime_job::{Bytes, Cpus, Job, Name, State, Submission};

use super::field::Field;
use super::row::{Fault, Row, count};
use super::steps;
use super::times::{self, Times};
use super::tres::{Tres, size};
use crate::dates::Calendar;

const STATES: [(&str, State); 17] = [
    ("COMPLETED", State::Completed),
    ("FAILED", State::Failed),
    ("CANCELLED", State::Cancelled),
    ("TIMEOUT", State::Timeout),
    ("OUT_OF_MEMORY", State::OutOfMemory),
    ("NODE_FAIL", State::NodeFailure),
    ("BOOT_FAIL", State::NodeFailure),
    ("PREEMPTED", State::Preempted),
    ("REQUEUED", State::Requeued),
    // The run goes on under another record, as after a requeue.
    ("RESIZING", State::Requeued),
    ("DEADLINE", State::Cancelled),
    ("REVOKED", State::Cancelled),
    ("RUNNING", State::Running),
    ("SUSPENDED", State::Running),
    ("COMPLETING", State::Running),
    ("CONFIGURING", State::Running),
    ("PENDING", State::Pending),
];

pub(super) fn describe(row: &Row, calendar: &mut Calendar) -> Result<Job, Fault> {
    let (id, raw_id) = ids(row)?;
    let stated = row.get(Field::State).map(state);
    let mut times = Times::read(row, calendar, stated.is_none_or(State::has_ended))?;
    let node_list = row.get(Field::NodeList);
    let state = stated.unwrap_or(match row.get(Field::End) {
        Some(end) if end.eq_ignore_ascii_case("Unknown") => {
            times.start.map_or(State::Pending, |_| State::Running)
        }
        _ => State::Unknown,
    });
    let allocated = Tres::read(row.get(Field::AllocTres));
    let counted = number(row, Field::AllocCpus)?.or(number(row, Field::NCpus)?);
    // Slurm up to 22.05 gives a job that was cancelled in the queue a start.
    let had_nothing = counted == Some(0) || node_list.is_some_and(is_no_node);
    let took_no_time = times.run.is_none_or(|run| run.0 == 0);
    if state == State::Pending || id.contains('[') || (had_nothing && took_no_time) {
        (times.start, times.run) = (None, None);
    }
    let cpus = counted.filter(|&cpus| cpus > 0).or(allocated.cpus());
    let ran = |_: &_| times.start.is_some();
    Ok(Job {
        cluster: name(row, Field::Cluster).unwrap_or_default(),
        id: id.into(),
        raw_id: raw_id.into(),
        array: id.split_once('_').map(|(array, _)| array.into()),
        submission: Submission {
            at: times.submit,
            ..submission(row, cpus, &allocated)?
        },
        state,
        start: times.start,
        end: times.end,
        run: times.run,
        exit_code: row
            .get(Field::ExitCode)
            .filter(|_| times.run.is_some())
            .and_then(|code| exit_code(code, state)),
        allocated_cpus: cpus.filter(ran).map(Cpus),
        node_list: node_list
            .filter(|list| !is_no_node(list) && !list.ends_with('+'))
            .map(Name::from),
        usage: steps::usage(row),
        comment: comment(row),
    })
}

fn ids<'a>(row: &Row<'a>) -> Result<(&'a str, &'a str), Fault> {
    // A spreadsheet can make 12 into 12.0.
    let read = |field| row.get(field).map(|id| id.strip_suffix(".0").unwrap_or(id));
    let is_whole = |id: &&str| !id.ends_with('+') || id.contains('[');
    let (printed, raw) = (read(Field::JobId), read(Field::JobIdRaw));
    let Some(id) = printed.filter(is_whole).or(raw.filter(is_whole)) else {
        return Err(Fault::Bad(match printed.or(raw) {
            Some(cut) => format!("JobID {cut:?} is cut short; sacct -P prints it whole"),
            None => "JobID is missing".to_owned(),
        }));
    };
    // A spreadsheet's 1.23457E+11 stands for many jobs.
    if !id.starts_with(|c: char| c.is_ascii_digit()) || id.contains("E+") {
        return Err(Fault::Bad(format!("JobID {id:?} is not a job's id")));
    }
    Ok((id, raw.filter(is_whole).unwrap_or(id)))
}

/// Reads `CANCELLED by 1234`, and the `OUT_OF_ME+` of a fixed width.
pub(super) fn state(text: &str) -> State {
    let word = text.split([' ', '+']).next().unwrap_or(text);
    let is_cut = text.ends_with('+') && word.len() >= 4;
    let matches = |name: &str| {
        name.get(..if is_cut { word.len() } else { name.len() })
            .is_some_and(|name| name.eq_ignore_ascii_case(word))
    };
    STATES
        .iter()
        .find(|(name, _)| matches(name))
        .map_or(State::Unknown, |&(_, state)| state)
}

fn is_no_node(list: &str) -> bool {
    list.starts_with("None") || list == "(null)"
}

/// `code:signal`, with a signal counted as a shell does. A job that did not complete has no exit
/// code of 0: Slurm prints that when it does not know, and 22.05's JSON always does.
fn exit_code(text: &str, state: State) -> Option<i32> {
    let mut numbers = text
        .split(':')
        .map(|number| number.parse::<u8>().ok().map(i32::from));
    match (numbers.next()??, numbers.next().flatten().unwrap_or(0)) {
        (0, 0) => matches!(state, State::Completed | State::Unknown).then_some(0),
        (0, signal) => Some(128 + signal),
        (code, _) => Some(code),
    }
}

/// The admin's comment, unless only the user's has the tag, which is where some sites put it.
fn comment(row: &Row) -> Option<Name> {
    let has_tag = |text: &&str| text.contains("foretime");
    let (admin, user) = (row.get(Field::AdminComment), row.get(Field::Comment));
    admin
        .filter(has_tag)
        .or(user.filter(has_tag))
        .or(admin)
        .map(Name::from)
}

fn name(row: &Row, field: Field) -> Option<Name> {
    row.get(field)
        .filter(|text| *text != "(null)")
        .map(Name::from)
}

fn number(row: &Row, field: Field) -> Result<Option<u32>, Fault> {
    row.parse(field, "a whole number", count)
}

fn submission(
    row: &Row,
    allocated_cpus: Option<u32>,
    allocated: &Tres,
) -> Result<Submission, Fault> {
    let asked = Tres::read(row.get(Field::ReqTres));
    let some = |field| row.get(field).and_then(count).filter(|&count| count > 0);
    let cpus = number(row, Field::ReqCpus)?
        .filter(|&cpus| cpus > 0)
        .or(asked.cpus())
        .or(allocated_cpus);
    let nodes = asked
        .nodes()
        .or_else(|| some(Field::ReqNodes))
        .or_else(|| some(Field::NNodes))
        .or(allocated.nodes());
    let by_gres = || Some(gres_gpus(row.get(Field::ReqGres)?)?.saturating_mul(nodes.unwrap_or(1)));
    let would_show_gpus = row
        .get(Field::ReqTres)
        .or(row.get(Field::AllocTres))
        .is_some();
    let mut submission = Submission {
        user: name(row, Field::User)
            .or_else(|| name(row, Field::Uid))
            .unwrap_or_default(),
        group: name(row, Field::Group).or_else(|| name(row, Field::Gid)),
        account: name(row, Field::Account),
        partition: name(row, Field::Partition),
        qos: name(row, Field::Qos),
        name: name(row, Field::JobName),
        script: row.get(Field::Script).and_then(script_fingerprint),
        folder: row.get(Field::WorkDir).and_then(folder_fingerprint),
        constraints: name(row, Field::Constraints),
        cpus: cpus.map(Cpus),
        nodes,
        gpus: asked
            .gpus()
            .or(allocated.gpus())
            .or_else(by_gres)
            .or(would_show_gpus.then_some(0)),
        memory: (asked.memory(Bytes::MIB))
            .or_else(|| requested_memory(row.get(Field::ReqMem)?, cpus, nodes))
            .or_else(|| allocated.memory(Bytes::MIB)),
        limit: times::limit(row)?,
        ..Submission::default()
    };
    if let Some(line) = row.get(Field::SubmitLine) {
        fingerprint_submit_line(line, &mut submission);
    }
    Ok(submission)
}

/// `ReqMem` is the job's total from 21.08 on. Before, it ends in `c` or `n`: per CPU or per node.
fn requested_memory(text: &str, cpus: Option<u32>, nodes: Option<u32>) -> Option<Bytes> {
    // Some releases left the flag for "per CPU" in the number of MiB.
    const PER_CPU_FLAG: u64 = (1 << 31) << 20;
    let amount = size(text.trim_end_matches(['c', 'n']), Bytes::MIB)?;
    Some(match text.as_bytes().last() {
        Some(b'n') if amount.0 > PER_CPU_FLAG => Bytes(amount.0 - PER_CPU_FLAG).times(cpus?),
        Some(b'n') => amount.times(nodes.unwrap_or(1)),
        Some(b'c') => amount.times(cpus?),
        _ => amount,
    })
}
