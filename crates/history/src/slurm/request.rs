//! What a job's row says was asked for.

use foretime_job::script::{
    fingerprint_submit_line, folder_fingerprint, gres_gpus, script_fingerprint,
};
use foretime_job::{Bytes, Cpus, Submission};

use super::field::Field;
use super::row::{Fault, Row, count};
use super::tres::{Tres, size};

/// All but its time and its limit.
pub(super) fn submission(
    row: &Row,
    allocated_cpus: Option<u32>,
    allocated: &Tres,
) -> Result<Submission, Fault> {
    let asked = Tres::read(row.get(Field::ReqTres));
    let some = |field| row.get(field).and_then(count).filter(|&count| count > 0);
    let cpus = row
        .count(Field::ReqCpus)?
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
        user: row
            .name(Field::User)
            .or_else(|| row.name(Field::Uid))
            .unwrap_or_default(),
        group: row.name(Field::Group).or_else(|| row.name(Field::Gid)),
        account: row.name(Field::Account),
        partition: row.name(Field::Partition),
        qos: row.name(Field::Qos),
        name: row.name(Field::JobName),
        script: row.get(Field::Script).and_then(script_fingerprint),
        folder: row.get(Field::WorkDir).and_then(folder_fingerprint),
        constraints: row.name(Field::Constraints),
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
