//! A job in sacct's JSON, from 21.08 to 26.05, put in the words of sacct's table. Between releases
//! a number became `{"set", "infinite", "number"}` and a word a list of words, so such values are
//! taken in any shape.

use foretime_job::Seconds;
use serde::Deserialize;
use serde_json::Value;

use crate::slurm::field::Field;
use crate::slurm::row::OwnedRow;

/// From this on a number is Slurm's `NO_VAL` or `INFINITE`.
const NO_VAL: u64 = 0xffff_fffe;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct JsonJob {
    job_id: Value,
    array: Value,
    het: Value,
    cluster: Value,
    user: Value,
    group: Value,
    account: Value,
    partition: Value,
    qos: Value,
    name: Value,
    constraints: Value,
    working_directory: Value,
    submit_line: Value,
    script: Value,
    comment: Value,
    nodes: Value,
    state: Value,
    exit_code: Value,
    time: Value,
    required: Value,
    tres: Value,
    steps: Option<Vec<Step>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    time: Total,
    tres: StepTres,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Total {
    total: Value,
}

/// A step's `requested` is what the table calls `TRESUsageIn`: what it used.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StepTres {
    requested: Total,
}

impl JsonJob {
    pub fn fields(&self) -> OwnedRow {
        let time = |key| digits(&self.time[key]);
        OwnedRow(vec![
            (Field::JobId, self.printed_id()),
            (Field::JobIdRaw, digits(&self.job_id)),
            (Field::Cluster, text(&self.cluster)),
            (Field::User, text(&self.user)),
            (Field::Group, text(&self.group)),
            (Field::Account, text(&self.account)),
            (Field::Partition, text(&self.partition)),
            (Field::Qos, text(&self.qos)),
            (Field::JobName, text(&self.name)),
            (Field::Constraints, text(&self.constraints)),
            (Field::WorkDir, text(&self.working_directory)),
            (Field::SubmitLine, text(&self.submit_line)),
            (Field::Script, text(&self.script)),
            (Field::AdminComment, text(&self.comment["administrator"])),
            (Field::Comment, text(&self.comment["job"])),
            (Field::NodeList, text(&self.nodes)),
            (Field::State, text(&self.state["current"])),
            (Field::ExitCode, self.exit_code()),
            (Field::Submit, time("submission")),
            (Field::Start, time("start").or(Some("None".to_owned()))),
            (Field::End, time("end")),
            (Field::ElapsedRaw, time("elapsed")),
            (Field::TimelimitRaw, limit(&self.time["limit"])),
            (Field::TotalCpu, cpu_time(&self.time["total"])),
            (Field::ReqCpus, digits(&self.required["CPUs"])),
            (Field::ReqTres, tres(&self.tres["requested"])),
            (Field::AllocTres, tres(&self.tres["allocated"])),
        ])
    }

    pub fn steps(&self) -> impl Iterator<Item = OwnedRow> {
        self.steps.iter().flatten().map(|step| {
            OwnedRow(vec![
                (Field::TotalCpu, cpu_time(&step.time.total)),
                (Field::UsageTotal, tres(&step.tres.requested.total)),
            ])
        })
    }

    /// `12_3`, `12_[4-9]` or `12+1`; `None` for a plain job.
    fn printed_id(&self) -> Option<String> {
        let whole = |of: &Value| small(&of["job_id"]).filter(|&id| id > 0);
        if let Some(array) = whole(&self.array) {
            return Some(match small(&self.array["task_id"]) {
                Some(task) => format!("{array}_{task}"),
                None => format!(
                    "{array}_[{}]",
                    text(&self.array["task"]).unwrap_or_default()
                ),
            });
        }
        Some(format!(
            "{}+{}",
            whole(&self.het)?,
            small(&self.het["job_offset"])?
        ))
    }

    fn exit_code(&self) -> Option<String> {
        let signal = &self.exit_code["signal"];
        match small(&signal["id"])
            .or(small(&signal["signal_id"]))
            .filter(|&signal| signal > 0)
        {
            Some(signal) => Some(format!("0:{signal}")),
            None => digits(&self.exit_code["return_code"]),
        }
    }
}

fn number(value: &Value) -> Option<u64> {
    match value {
        Value::Object(_) if value["set"] == true => number(&value["number"]),
        Value::String(digits) => digits.parse().ok(),
        _ => value.as_u64().or_else(|| {
            value
                .as_f64()
                .filter(|number| *number >= 0.0)
                .map(|number| number as u64)
        }),
    }
}

fn small(value: &Value) -> Option<u64> {
    number(value).filter(|&number| number < NO_VAL)
}

fn digits(value: &Value) -> Option<String> {
    small(value).map(|number| number.to_string())
}

/// A text, or the first of a list, which for a state is the state itself before its flags.
fn text(value: &Value) -> Option<String> {
    value.as_str().or(value[0].as_str()).map(str::to_owned)
}

fn limit(value: &Value) -> Option<String> {
    let is_infinite = value["infinite"] == true || number(value) == Some(NO_VAL + 1);
    if is_infinite {
        Some("UNLIMITED".to_owned())
    } else {
        digits(value)
    }
}

fn cpu_time(total: &Value) -> Option<String> {
    let microseconds = small(&total["microseconds"]).unwrap_or(0);
    let seconds = small(&total["seconds"])? + microseconds / 1_000_000;
    Some(format!(
        "{}.{:06}",
        Seconds(seconds.try_into().ok()?),
        microseconds % 1_000_000
    ))
}

fn tres(list: &Value) -> Option<String> {
    let entries = list.as_array()?.iter().filter_map(|entry| {
        let (kind, count) = (entry["type"].as_str()?, number(&entry["count"])?);
        // `NO_VAL64` and `INFINITE64`.
        let count = i64::try_from(count).ok()?;
        Some(match entry["name"].as_str() {
            None | Some("") => format!("{kind}={count}"),
            Some(name) => format!("{kind}/{name}={count}"),
        })
    });
    Some(entries.collect::<Vec<_>>().join(","))
}
