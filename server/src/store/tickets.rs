//! A submission has no job id yet. Its answer is kept as a ticket until the job shows up.

use foretime_job::{Job, Seconds, Submission, UnixTime};
use foretime_protocol::{Action, Estimate, Tag, Token, Withheld};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::plans::{self, Plan};
use super::rows::{Json, family};
use super::{Result, RowId};

/// How far the scheduler's time of a submission can be from the server's.
const SLACK: Seconds = Seconds(10);
/// An array's last tasks can get their own records weeks after its first.
const ARRAY_LIFE: Seconds = Seconds(60 * Seconds::DAY.0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub token: Token,
    pub submission: Submission,
    pub estimate: Estimate,
    pub tag: Option<String>,
}

impl Ticket {
    /// Takes back what was to be done to a job that does not show the tag, and gives that tag. The
    /// answer may have come too late, or another tool may have overwritten it.
    pub(super) fn unconfirm(&mut self, job: &Job) -> Option<Tag> {
        let tag = Tag::find(&self.tag.take_if(|_| tag_of(job).is_none())?)?;
        if self.estimate.soft_limit_s.take().is_some() {
            self.estimate.withheld = Some(Withheld::Unconfirmed);
        }
        Some(tag)
    }

    /// Makes the ticket a job's plan, and logs what was done at submission.
    pub(super) fn hand_over(self, db: &Connection, job: RowId) -> Result<Plan> {
        let Estimate {
            at,
            soft_limit_s,
            withheld,
            ..
        } = self.estimate;
        let actions = [
            self.tag.map(|tag| Action::Tagged { tag }),
            soft_limit_s.map(|soft_limit_s| Action::Set { soft_limit_s }),
            withheld.map(|reason| Action::Withheld { reason }),
        ];
        let plan = Plan {
            estimate: self.estimate,
            token: self.token,
            known_limit: self.submission.limit.seconds(),
        };
        plans::save(db, job, &plan, at, actions.into_iter().flatten())?;
        Ok(plan)
    }
}

pub fn add(db: &Connection, ticket: &Ticket) -> Result<()> {
    let Submission { user, at, .. } = &ticket.submission;
    let sql =
        "INSERT OR IGNORE INTO tickets (token, user, at, expiry, ticket) VALUES (?, ?, ?, ?, ?)";
    let (token, expiry) = (ticket.token.0.cast_signed(), *at + Seconds::DAY);
    db.prepare_cached(sql)?
        .execute(params![token, user.as_str(), at.0, expiry.0, Json(ticket)])?;
    Ok(())
}

/// Finds a job's ticket and binds it. An array's tasks and a job's later runs share theirs.
pub fn claim(db: &Connection, job: &Job) -> Result<Option<Ticket>> {
    let ticket = match tag_of(job) {
        Some(tag) => by_tag(db, job, tag)?,
        None => by_likeness(db, job)?,
    };
    if let Some(ticket) = &ticket {
        let life = if job.array.is_some() {
            ARRAY_LIFE
        } else {
            Seconds::DAY
        };
        let expiry = ticket.submission.at + life;
        let sql = "UPDATE tickets SET family = ?, expiry = ? WHERE token = ? AND family IS NULL";
        db.prepare_cached(sql)?.execute(params![
            family(&job.id),
            expiry.0,
            ticket.token.0.cast_signed()
        ])?;
    }
    Ok(ticket)
}

fn tag_of(job: &Job) -> Option<Tag> {
    job.comment.as_deref().and_then(Tag::find)
}

/// Anyone can read a tag, so it counts only on a job of the same user and the same moment.
fn by_tag(db: &Connection, job: &Job, tag: Tag) -> Result<Option<Ticket>> {
    let sql = "SELECT ticket FROM tickets
               WHERE token = ? AND user = ? AND (family = ? OR abs(at - ?) <= ?)";
    let (token, Submission { user, at, .. }) = (tag.token.0.cast_signed(), &job.submission);
    let values = params![token, user.as_str(), family(&job.id), at.0, SLACK.0];
    Ok(db.prepare_cached(sql)?.query_row(values, read).optional()?)
}

/// For a job that was never tagged, or whose tag another tool overwrote.
fn by_likeness(db: &Connection, job: &Job) -> Result<Option<Ticket>> {
    let Submission { user, at, .. } = &job.submission;
    let sql = "SELECT ticket FROM tickets WHERE user = ? AND family IS ? AND at BETWEEN ? AND ?
               ORDER BY at, number LIMIT 200";
    let mut select = db.prepare_cached(sql)?;
    let mut nearest: Option<(usize, Ticket)> = None;
    // Its own array's ticket first, then those of the very second, then any that is near.
    for (bound_to, slack) in [
        (Some(family(&job.id)), SLACK),
        (None, Seconds(0)),
        (None, SLACK),
    ] {
        let values = params![user.as_str(), bound_to, (*at - slack).0, (*at + slack).0];
        for ticket in select.query_map(values, read)? {
            let ticket = ticket?;
            match differences(&ticket.submission, &job.submission) {
                Some(count) if count == 0 || bound_to.is_some() => return Ok(Some(ticket)),
                Some(count) if nearest.as_ref().is_none_or(|(fewest, _)| count < *fewest) => {
                    nearest = Some((count, ticket));
                }
                _ => {}
            }
        }
    }
    Ok(nearest.map(|(_, ticket)| ticket))
}

/// How many of the things that the scheduler can adjust differ; `None` if it is another job.
fn differences(asked: &Submission, seen: &Submission) -> Option<usize> {
    fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
        a.is_some() && b.is_some() && a != b
    }
    let adjustable = [
        differ(&asked.cpus, &seen.cpus),
        differ(&asked.limit.seconds(), &seen.limit.seconds()),
        differ(&asked.partition, &seen.partition),
        differ(&asked.account, &seen.account),
    ];
    let is_another = differ(&asked.name, &seen.name) || differ(&asked.folder, &seen.folder);
    (!is_another).then(|| adjustable.into_iter().filter(|differs| *differs).count())
}

fn read(row: &Row) -> rusqlite::Result<Ticket> {
    Ok(row.get::<_, Json<_>>(0)?.0)
}

/// Drops old tickets, and gives the number of those whose job never showed up.
pub fn expire(db: &Connection, now: UnixTime) -> Result<u64> {
    let unbound = db.execute(
        "DELETE FROM tickets WHERE expiry < ? AND family IS NULL",
        [now.0],
    )?;
    db.execute("DELETE FROM tickets WHERE expiry < ?", [now.0])?;
    Ok(unbound as u64)
}
