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
    /// The mark under which more of the cells are numbers. Where that does not decide, as with
    /// `1,234`, only a table that is separated by semicolons is taken to use the comma.
    pub(super) fn of(rows: &[Row], separator: u8) -> Result<Self, Error> {
        let (mut lead, mut doubtful) = (0i64, None);
        for row in rows {
            for cell in row.cells.iter().map(|cell| split_unit(cell).0) {
                let (point, comma) = (Self::Point.parse(cell), Self::Comma.parse(cell));
                lead += i64::from(comma.is_some()) - i64::from(point.is_some());
                if point.and(comma).is_some() && cell.contains(',') {
                    doubtful = doubtful.or(Some((row.line, cell)));
                }
            }
        }
        match (lead, doubtful) {
            (1.., _) => Ok(Self::Comma),
            (0, Some(_)) if separator == b';' => Ok(Self::Comma),
            (0, Some((line, cell))) => Err(Error::at(
                line,
                format!(
                    "the comma in {cell:?} may mark decimals or thousands; say --decimal comma or --decimal point"
                ),
            )),
            _ => Ok(Self::Point),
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
