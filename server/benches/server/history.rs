//! A made-up history: 5,000 users, each with eight applications whose run times scatter.

use std::ops::Range;

use anyhow::Result;
use foretime_client::Client;
use foretime_job::{Cpus, Fingerprint, Job, Limit, Seconds, State, Submission, UnixTime};
use foretime_protocol::Import;
use rand::{RngExt, SeedableRng};

pub const USERS: u32 = 5000;

pub fn job(number: u32) -> Job {
    let mut random = rand_pcg::Pcg32::seed_from_u64(number.into());
    let (user, application) = (number % USERS, random.random_range(0..8u32));
    let at = UnixTime(1_700_000_000 + 3 * i64::from(number));
    let run = Seconds(300 * (1 + application) + random.random_range(0..200));
    let fingerprint = |what| Some(Fingerprint::of(format!("{what} {user} {application}")));
    Job {
        id: number.to_string().into(),
        raw_id: number.to_string().into(),
        submission: Submission {
            at,
            user: format!("u{user}").into(),
            account: Some(format!("a{}", user / 10).into()),
            partition: Some("main".into()),
            name: Some(format!("solver-{application}").into()),
            script: fingerprint("script"),
            folder: fingerprint("folder"),
            cpus: Some(Cpus(1 << application)),
            limit: Limit::Of(Seconds(4 * Seconds::HOUR.0)),
            ..Submission::default()
        },
        state: State::Completed,
        start: Some(at),
        end: Some(at + run),
        run: Some(run),
        node_list: Some(format!("n{user}").into()),
        ..Job::default()
    }
}

/// Returns once the server has learned from them.
pub fn import(client: &Client, numbers: Range<u32>) -> Result<()> {
    for first in numbers.clone().step_by(Import::BATCH) {
        let end = numbers.end.min(first + Import::BATCH as u32);
        client.call(&Import {
            jobs: (first..end).map(job).collect(),
            learn: end == numbers.end,
        })?;
    }
    Ok(())
}
