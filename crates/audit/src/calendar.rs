//! Cuts a period into the hours, days or months that its charts are drawn in.

use foretime_job::UnixTime;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

/// Two months are still drawn in days.
const MOST_BINS: f64 = 62.0;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Bins {
    /// The length of a bin, as a word: `hour`, `day`, `month`.
    pub step: &'static str,
    /// One more than there are bins.
    pub edges: Vec<UnixTime>,
}

impl Bins {
    /// Fails for instants beyond the calendar.
    pub fn covering(from: UnixTime, to: UnixTime, zone: &TimeZone) -> Result<Self, jiff::Error> {
        let local = zone.to_datetime(Timestamp::from_second(from.0)?);
        let (first, span, step) = first_bin(local, to.0.saturating_sub(from.0) as f64 / MOST_BINS)?;
        let mut edges: Vec<UnixTime> = Vec::new();
        for time in first.series(span) {
            let edge = UnixTime(zone.to_timestamp(time)?.as_second());
            if edge <= from {
                edges.clear();
            }
            // The hour that summer time skips has no edges of its own.
            if edges.last().is_none_or(|&last| last < edge) {
                edges.push(edge);
            }
            if edge >= to && edges.len() > 1 {
                break;
            }
        }
        Ok(Self { step, edges })
    }

    pub fn count(&self) -> usize {
        self.edges.len().saturating_sub(1)
    }

    /// Each bin that a stretch of time touches, with its share of the stretch.
    pub fn spread(&self, from: UnixTime, to: UnixTime) -> impl Iterator<Item = (usize, f64)> {
        let first = self
            .edges
            .partition_point(|&edge| edge <= from)
            .saturating_sub(1);
        let bins = self.edges.windows(2).enumerate().skip(first);
        bins.take_while(move |(_, bin)| bin[0] < to)
            .map(move |(index, bin)| {
                let overlap = bin[1].min(to).since(bin[0].max(from));
                (index, overlap.as_f64() / to.since(from).as_f64())
            })
    }
}

fn first_bin(
    local: DateTime,
    least_s: f64,
) -> Result<(DateTime, jiff::Span, &'static str), jiff::Error> {
    let midnight = local.start_of_day();
    let monday = midnight.checked_sub(local.weekday().to_monday_zero_offset().days())?;
    let steps = [
        (10, midnight, 10.seconds(), "10 seconds"),
        (60, midnight, 1.minute(), "minute"),
        (600, midnight, 10.minutes(), "10 minutes"),
        (3600, midnight, 1.hour(), "hour"),
        (6 * 3600, midnight, 6.hours(), "6 hours"),
        (86_400, midnight, 1.day(), "day"),
        (7 * 86_400, monday, 1.week(), "week"),
        (31 * 86_400, midnight.first_of_year(), 1.month(), "month"),
        (366 * 86_400, midnight.first_of_year(), 1.year(), "year"),
    ];
    let fits = steps.into_iter().find(|step| f64::from(step.0) >= least_s);
    let centuries = (midnight.first_of_year(), 100.years(), "century");
    Ok(fits.map_or(centuries, |(_, first, span, step)| (first, span, step)))
}
