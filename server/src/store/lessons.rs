//! The predictor's journal. A lesson is written with the change that it tells of, so after any
//! crash the snapshot and the lessons since are exactly what the jobs say.

use foretime_job::{Class, Job, State};
use foretime_protocol::Estimate;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::rows::{AFTER_JOB, Json, job_columns, read_job, read_json};
use super::{Result, RowId, notes};

const EPOCH: &str = "history-epoch";
const SNAPSHOT_EPOCH: &str = "snapshot-epoch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Started,
    Finished,
    /// A job left the queue, and its end was not seen.
    Lost,
    /// A finished job got its first class.
    Classified,
    /// A finished job's usage or class changed.
    Amended,
}

impl Kind {
    /// What there is to learn from a job's change, if anything.
    pub(super) fn between(before: Option<&Job>, after: &Job) -> Option<Self> {
        let has_finished = |job: &Job| job.state.has_ended() && job.run.is_some();
        match before {
            Some(before) if has_finished(before) => {
                (before.usage != after.usage).then_some(Self::Amended)
            }
            _ if has_finished(after) => Some(Self::Finished),
            Some(before) if before.state == State::Running => None,
            _ => (after.state == State::Running).then_some(Self::Started),
        }
    }
}

pub struct Lesson {
    pub number: i64,
    pub kind: Kind,
    pub job: Job,
    pub class: Option<Class>,
    pub estimate: Option<Estimate>,
}

pub(super) fn add(db: &Connection, job: RowId, kind: Kind) -> Result<()> {
    let sql = "INSERT INTO lessons (job, kind) VALUES (?, ?)";
    db.prepare_cached(sql)?.execute(params![job, Json(kind)])?;
    Ok(())
}

/// The next few lessons after this number.
pub fn after(db: &Connection, number: i64) -> Result<Vec<Lesson>> {
    let mut select = db.prepare_cached(concat!(
        "SELECT ",
        job_columns!(),
        ", class, number, kind, estimate
         FROM lessons CROSS JOIN jobs ON row = lessons.job LEFT JOIN plans ON plans.job = row
         WHERE number > ? ORDER BY number LIMIT 1000"
    ))?;
    let lessons = select.query_map([number], |row| {
        Ok(Lesson {
            job: read_job(row)?,
            class: read_class(row)?,
            number: row.get(AFTER_JOB + 1)?,
            kind: row.get::<_, Json<_>>(AFTER_JOB + 2)?.0,
            estimate: read_json(row, AFTER_JOB + 3)?,
        })
    })?;
    Ok(lessons.collect::<rusqlite::Result<_>>()?)
}

/// Hands over every finished job in the order of their ends, and then those that are running.
/// Gives the number of the last lesson that this covers.
pub fn history(db: &Connection, mut each: impl FnMut(&Job, Option<Class>)) -> Result<i64> {
    let mut select = db.prepare(concat!(
        "SELECT ",
        job_columns!(),
        ", class FROM jobs
         WHERE run IS NOT NULL AND (is_watched OR state NOT IN ('pending', 'running'))
         ORDER BY is_watched, coalesce(finish, start + run, submit + run), row"
    ))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        each(&read_job(row)?, read_class(row)?);
    }
    let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'lessons'";
    Ok(db.query_row(last, [], |row| row.get(0))?)
}

fn read_class(row: &Row) -> rusqlite::Result<Option<Class>> {
    let class = row.get_ref(AFTER_JOB)?.as_str_or_null()?;
    Ok(class.and_then(|class| class.parse().ok()))
}

/// Counts the changes to history that no lesson tells of, after which all is learned anew.
pub fn epoch(db: &Connection) -> Result<u64> {
    Ok(notes::get(db, EPOCH)?.unwrap_or(0))
}

pub fn begin_epoch(db: &Connection) -> Result<()> {
    notes::set(db, EPOCH, &(epoch(db)? + 1))
}

/// How far a predictor has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub epoch: u64,
    pub lesson: i64,
}

/// Decodes the snapshot where it lies, unless it is of another version.
pub fn load_snapshot<T>(
    db: &Connection,
    version: u32,
    decode: impl FnOnce(&[u8]) -> Option<T>,
) -> Result<Option<(T, Place)>> {
    let epoch = notes::get(db, SNAPSHOT_EPOCH)?.unwrap_or(0);
    let read = |row: &Row| {
        let place = Place {
            epoch,
            lesson: row.get(0)?,
        };
        Ok(decode(row.get_ref(1)?.as_blob()?).map(|predictor| (predictor, place)))
    };
    let sql = "SELECT lesson, predictor FROM snapshot WHERE version = ?";
    Ok(db.query_row(sql, [version], read).optional()?.flatten())
}

/// Saves nothing of a past epoch: it may hold a user who has been forgotten since.
pub fn save_snapshot(db: &Connection, version: u32, place: Place, predictor: &[u8]) -> Result<()> {
    if place.epoch == epoch(db)? {
        db.execute("DELETE FROM snapshot", [])?;
        db.execute(
            "INSERT INTO snapshot VALUES (?, ?, ?)",
            params![version, place.lesson, predictor],
        )?;
        db.execute("DELETE FROM lessons WHERE number <= ?", [place.lesson])?;
        notes::set(db, SNAPSHOT_EPOCH, &place.epoch)?;
    }
    Ok(())
}
