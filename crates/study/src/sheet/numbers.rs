//! Numbers as spreadsheets write them, with either decimal mark and thousands grouped.

use std::str::FromStr;

use super::Row;
use crate::Error;
use crate::text::number;

/// What stands for "not measured" in a column of numbers.
const MISSING: [&str; 8] = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

/// The cells that speak for one mark: those that allow no other, and the rest with their lines.
#[derive(Default)]
struct Evidence<'a> {
    sure: usize,
    doubtful: Vec<(u64, &'a str)>,
}

impl FromStr for Decimal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("the decimal marks are point and comma"),
        }
    }
}

impl Decimal {
    /// The mark that the cells show. `1,234` and `1.234` are numbers under either, and reading one
    /// as a thousand takes good evidence, since a wrong guess would pass unseen.
    pub(super) fn of(rows: &[Row], separator: u8) -> Result<Self, Error> {
        let (mut points, mut commas) = (Evidence::default(), Evidence::default());
        for row in rows {
            for cell in row.cells.iter().map(|cell| split_unit(cell).0) {
                match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
                    (Some(_), None) => points.sure += 1,
                    (None, Some(_)) => commas.sure += 1,
                    (Some(_), Some(_)) if cell.contains('.') => {
                        points.doubtful.push((row.line, cell))
                    }
                    (Some(_), Some(_)) if cell.contains(',') => {
                        commas.doubtful.push((row.line, cell))
                    }
                    _ => {}
                }
            }
        }
        // Spreadsheets separate by semicolons where the comma is taken.
        let customary = separator == b';' && points.sure == 0 && !commas.doubtful.is_empty();
        let (mark, thousands, proven) = if commas.sure > points.sure || customary {
            (
                Self::Comma,
                &points.doubtful,
                commas.sure > points.doubtful.len(),
            )
        } else {
            (
                Self::Point,
                &commas.doubtful,
                points.sure > 0 && separator != b';',
            )
        };
        match thousands.first().filter(|_| !proven) {
            None => Ok(mark),
            Some(&(line, cell)) => Err(Error::at(
                line,
                format!(
                    "{cell:?} may have decimals or thousands; write all numbers one way, or say \
                     --decimal point or --decimal comma"
                ),
            )),
        }
    }

    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        let (mark, grouper) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let cell = cell.replace('−', "-");
        let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
        let groups: Vec<_> = whole
            .split([grouper, ' ', '\'', '\u{a0}', '\u{202f}'])
            .collect();
        if let [first, rest @ ..] = groups.as_slice()
            && !rest.is_empty()
        {
            let first = first.trim_start_matches(['-', '+']);
            let thousand =
                |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
            if !(1..=3).contains(&first.len())
                || first.starts_with('0')
                || !rest.iter().all(thousand)
            {
                return None;
            }
        }
        number(&(groups.concat() + &fraction.replacen(mark, ".", 1)))
    }
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Parts `12.5 s` into `12.5` and `s`.
pub(super) fn split_unit(cell: &str) -> (&str, &str) {
    let amount = cell.trim_end_matches(|c: char| c.is_alphabetic() || "%°/".contains(c));
    (amount.trim_end(), &cell[amount.len()..])
}
