//! Splits a written date and time into its numbers: `2026-12-25T17:14:12+01:00`,
//! `12/25/26 5:14 PM`, `25.12.2026 17:14`, `Fri Dec 25 2026`, `25-Dec-26`.

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::DateError;
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

pub(super) struct Spelling {
    day: Day,
    clock: [i8; 3],
    pub offset: Option<Offset>,
}

enum Day {
    Known {
        year: i16,
        month: i16,
        day: i16,
    },
    /// Day and month, in an order that only other dates can tell.
    Either {
        year: i16,
        first: i16,
        second: i16,
    },
}

impl Spelling {
    pub fn read(text: &str) -> Option<Self> {
        if let Some(spelling) = Self::read_slurm(text) {
            return Some(spelling);
        }
        let Some(colon) = text.find(':') else {
            return Some(Self {
                day: day(text)?,
                clock: [0; 3],
                offset: None,
            });
        };
        let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
        let time = &text[date.len()..];
        let (clock, rest) = time.split_at(
            time.find(|c| !matches!(c, '0'..='9' | ':' | '.'))
                .unwrap_or(time.len()),
        );
        let mut parts = clock
            .split('.')
            .next()?
            .split(':')
            .map(|part| part.parse::<i8>().ok());
        let (hour, minute, second) = (
            parts.next()??,
            parts.next()??,
            parts.next().unwrap_or(Some(0))?,
        );
        let (hour, offset) = match rest.trim().to_ascii_lowercase().as_str() {
            "" => (hour, None),
            "am" if hour <= 12 => (hour % 12, None),
            "pm" if hour <= 12 => (hour % 12 + 12, None),
            "z" | "utc" | "gmt" => (hour, Some(Offset::UTC)),
            other => (hour, Some(offset(other)?)),
        };
        let day = day(date.trim_end_matches(['T', 't']))?;
        parts.next().is_none().then_some(Self {
            day,
            clock: [hour, minute, second],
            offset,
        })
    }

    /// The form of nearly every date that is ever read, so it goes by position.
    fn read_slurm(text: &str) -> Option<Self> {
        let bytes: &[u8; 19] = text.as_bytes().try_into().ok()?;
        if [bytes[4], bytes[7], bytes[10], bytes[13], bytes[16]] != *b"--T::" {
            return None;
        }
        let two = |at: usize| {
            let (tens, ones) = (
                bytes[at].wrapping_sub(b'0'),
                bytes[at + 1].wrapping_sub(b'0'),
            );
            (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
        };
        let year = i16::from(two(0)?) * 100 + i16::from(two(2)?);
        Some(Self {
            day: Day::Known {
                year,
                month: two(5)?.into(),
                day: two(8)?.into(),
            },
            clock: [two(11)?, two(14)?, two(17)?],
            offset: None,
        })
    }

    /// A date that can be read only one way settles an `order` that was not known.
    pub fn resolve(&self, order: &mut Option<DateOrder>) -> Result<DateTime, DateError> {
        let (year, month, day) = match self.day {
            Day::Known { year, month, day } => (year, month, day),
            Day::Either {
                year,
                first,
                second,
            } => {
                match (first > 12, second > 12) {
                    (true, false) => *order = order.or(Some(DateOrder::DayFirst)),
                    (false, true) => *order = order.or(Some(DateOrder::MonthFirst)),
                    (true, true) => return Err(DateError::Unreadable),
                    (false, false) => {}
                }
                match order {
                    Some(DateOrder::DayFirst) => (year, second, first),
                    None if first != second => return Err(DateError::Ambiguous),
                    _ => (year, first, second),
                }
            }
        };
        let small = |number: i16| i8::try_from(number).map_err(|_| DateError::Unreadable);
        let [hour, minute, second] = self.clock;
        DateTime::new(year, small(month)?, small(day)?, hour, minute, second, 0)
            .map_err(|_| DateError::Unreadable)
    }
}

fn day(text: &str) -> Option<Day> {
    let mut numbers = Vec::new();
    let mut named_month = None;
    for word in text
        .split([' ', '-', '/', '.', ','])
        .filter(|word| !word.is_empty())
    {
        let word = word.to_ascii_lowercase();
        let is_short_for = |name: &&str| word.len() >= 3 && name.starts_with(&word);
        if let Ok(number) = word.parse::<i16>() {
            numbers.push(number);
        } else if let Some(place) = MONTHS.iter().position(is_short_for) {
            named_month = Some(place as i16 + 1);
        } else if !WEEKDAYS.iter().any(is_short_for) {
            return None;
        }
    }
    let full = |year: i16| match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    Some(match (named_month, numbers.as_slice()) {
        (Some(month), &[year @ 1000..=9999, day] | &[day, year]) => Day::Known {
            year: full(year),
            month,
            day,
        },
        (None, &[year @ 1000..=9999, month, day]) => Day::Known { year, month, day },
        // No country writes the month first with dots.
        (None, &[day, month, year]) if text.contains('.') => Day::Known {
            year: full(year),
            month,
            day,
        },
        (None, &[first, second, year]) => Day::Either {
            year: full(year),
            first,
            second,
        },
        _ => return None,
    })
}

/// `+01:00`, `-0530` or `+01`.
fn offset(text: &str) -> Option<Offset> {
    let digits = text.strip_prefix(['+', '-'])?.replace(':', "");
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes = if minutes.is_empty() {
        0
    } else {
        minutes.parse::<u8>().ok()?
    };
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if text.starts_with('-') {
        -seconds
    } else {
        seconds
    })
    .ok()
}
