//! Which columns of a table are factors, and the runs that its rows stand for.

use std::collections::HashSet;

use foretime_job::Seconds;

use super::numbers::{is_missing, split_unit};
use super::{Row, Sheet};
use crate::text::{level_key, name_key};
use crate::{Error, Factor, Levels, Run, Runs, Setting, Value};

/// Columns that number or annotate runs.
const BOOKKEEPING: [&str; 27] = [
    "comment",
    "comments",
    "date",
    "exp",
    "experiment",
    "expno",
    "id",
    "index",
    "jobid",
    "no",
    "note",
    "notes",
    "remark",
    "remarks",
    "rep",
    "replicate",
    "role",
    "row",
    "run",
    "runid",
    "runno",
    "runorder",
    "seed",
    "stdorder",
    "timestamp",
    "trial",
    "unnamed0",
];
/// Rows that a spreadsheet adds under its data.
const SUMMARIES: [&str; 5] = ["average", "mean", "sum", "total", "totals"];
const MAX_LEVELS: usize = 50;

/// What the user has said about the columns.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub response: String,
    /// If there are none, every column that looks like a factor is one.
    pub factors: Vec<String>,
    pub ignored: Vec<String>,
    /// Columns whose numbers are only labels.
    pub categorical: Vec<String>,
}

/// A factor, and its value in each row.
type Column = (Factor, Vec<Option<Value>>);

impl Sheet {
    /// The runs, and a warning for each row or column that is left out.
    pub fn runs(&self, columns: &Columns) -> Result<(Runs, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let response = self.column(&columns.response)?;
        let (rows, responses) = self.measured(response, &mut warnings)?;
        let read = self.factors(columns, response, &rows, &mut warnings)?;
        let (mut runs, mut incomplete) = (Vec::new(), Vec::new());
        for (at, (row, response)) in rows.iter().zip(responses).enumerate() {
            match read.iter().map(|column| column.1[at]).collect() {
                Some(setting) => runs.push(Run {
                    line: row.line,
                    setting,
                    response,
                }),
                None => incomplete.push(row.line),
            }
        }
        warn_of_rows(&incomplete, "a factor has no value", &mut warnings);
        let factors = read.into_iter().map(|column| column.0).collect();
        let response = self.header[response].clone();
        Ok((
            Runs {
                factors,
                response,
                runs,
            },
            warnings,
        ))
    }

    /// Other runs of the study that gave `like`, with a warning for rows that are left out.
    pub fn runs_like(&self, like: &Runs) -> Result<(Vec<Run>, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let (rows, responses) = self.measured(self.column(&like.response)?, &mut warnings)?;
        let settings = self.settings_in(&like.factors, &rows)?;
        let runs = rows.iter().zip(settings).zip(responses);
        let runs = runs.map(|((row, setting), response)| Run {
            line: row.line,
            setting,
            response,
        });
        Ok((runs.collect(), warnings))
    }

    /// Whether a column of this name numbers or annotates runs.
    pub fn labels_runs(name: &str) -> bool {
        BOOKKEEPING.contains(&name_key(name).as_str())
    }

    /// Each row as a setting of `factors`.
    pub fn settings(&self, factors: &[Factor]) -> Result<Vec<Setting>, Error> {
        self.settings_in(factors, &self.rows.iter().collect::<Vec<_>>())
    }

    fn settings_in(&self, factors: &[Factor], rows: &[&Row]) -> Result<Vec<Setting>, Error> {
        let mut settings = vec![Vec::new(); rows.len()];
        for factor in factors {
            let place = self.column(&factor.name)?;
            let numbers = self.numbers(place, rows);
            for ((row, number), setting) in rows.iter().zip(numbers).zip(&mut settings) {
                let value = match (factor.range(), number) {
                    (Some(_), Some(number)) => Value::Number(number),
                    (Some(_), None) => return Err(self.not_a_number(row, place, "correct it")),
                    (None, _) => factor
                        .parse(row.cell(place))
                        .map_err(|error| Error::at(row.line, error))?,
                };
                setting.push(value);
            }
        }
        Ok(settings)
    }

    /// The rows that have a response, and the responses.
    fn measured(
        &self,
        place: usize,
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<&Row>, Vec<f64>), Error> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        let has_digit = |row: &Row| {
            row.cells
                .iter()
                .any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()))
        };
        if rows
            .first()
            .is_some_and(|row| !has_digit(row) && self.number(row.cell(place)).is_none())
        {
            warn_of_rows(
                &[rows.remove(0).line],
                "taken for units, not a run",
                warnings,
            );
        }
        while let Some(row) = rows.pop_if(|row| self.is_summary(row)) {
            warn_of_rows(&[row.line], "taken for a summary, not a run", warnings);
        }
        let name = &self.header[place];
        let empty: Vec<_> = rows
            .extract_if(.., |row| is_missing(row.cell(place)))
            .map(|row| row.line)
            .collect();
        warn_of_rows(&empty, &format!("{name:?} has no value"), warnings);
        if rows.is_empty() {
            return Err(Error::NoRuns(name.clone()));
        }
        let responses = rows
            .iter()
            .zip(self.numbers(place, &rows))
            .map(|(row, number)| {
                let advice = "correct it, or empty the cell to leave the run out";
                number
                    .or_else(|| duration(row.cell(place)))
                    .ok_or_else(|| self.not_a_number(row, place, advice))
            });
        let responses = responses.collect::<Result<_, _>>()?;
        Ok((rows, responses))
    }

    /// Whether a cell says "Total" or the like, and no other row has that there as a level.
    fn is_summary(&self, row: &Row) -> bool {
        row.cells.iter().enumerate().any(|(place, cell)| {
            let alike = self.rows.iter().filter(|other| other.cell(place) == cell);
            SUMMARIES.contains(&name_key(cell).as_str()) && alike.count() == 1
        })
    }

    fn factors(
        &self,
        columns: &Columns,
        response: usize,
        rows: &[&Row],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Column>, Error> {
        let places = |names: &[String]| {
            names
                .iter()
                .map(|name| self.column(name))
                .collect::<Result<Vec<_>, _>>()
        };
        let (chosen, ignored, categorical) = (
            places(&columns.factors)?,
            places(&columns.ignored)?,
            places(&columns.categorical)?,
        );
        let (mut read, mut left_out) = (Vec::new(), Vec::new());
        for (place, name) in self.header.iter().enumerate() {
            let wanted =
                (chosen.is_empty() || chosen.contains(&place)) && !ignored.contains(&place);
            let blank = name.is_empty() && rows.iter().all(|row| row.cell(place).is_empty());
            if place == response || !wanted || blank {
                continue;
            }
            let vouched = chosen.contains(&place) || categorical.contains(&place);
            if let Some(why) = self.doubt(place, rows).filter(|_| !vouched) {
                let name = if name.is_empty() {
                    (place + 1).to_string()
                } else {
                    format!("{name:?}")
                };
                left_out.push(format!("column {name} is left out: {why}"));
                continue;
            }
            self.column(name)?;
            let column = self.read(place, rows, categorical.contains(&place), warnings)?;
            match column.0.levels.count() {
                0 | 1 => left_out.push(format!(
                    "column {name:?} is left out: it is constant, so it can show no effect"
                )),
                _ => read.push(column),
            }
        }
        if read.is_empty() {
            return Err(Error::NothingVaries(left_out));
        }
        warnings.extend(left_out);
        Ok(read)
    }

    /// Why a column does not look like a factor, if it does not.
    fn doubt(&self, place: usize, rows: &[&Row]) -> Option<&'static str> {
        let cells = rows.iter().map(|row| row.cell(place));
        let filled: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
        let distinct = filled
            .iter()
            .map(|cell| level_key(cell))
            .collect::<HashSet<_>>()
            .len();
        if matches!(self.header[place].as_str(), "" | "#") {
            Some("it has no name")
        } else if Self::labels_runs(&self.header[place]) {
            Some("by its name it labels runs (--factors overrides this)")
        } else if filled.len() * 2 <= rows.len() {
            Some("it is mostly empty")
        } else if distinct > (rows.len() / 2).clamp(4, MAX_LEVELS) && !self.is_numeric(place, rows)
        {
            Some("it has too many different texts to be a factor")
        } else {
            None
        }
    }

    fn is_numeric(&self, place: usize, rows: &[&Row]) -> bool {
        let filled = rows
            .iter()
            .filter(|row| !is_missing(row.cell(place)))
            .count();
        self.numbers(place, rows).iter().flatten().count() * 2 > filled
    }

    fn read(
        &self,
        place: usize,
        rows: &[&Row],
        categorical: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Column, Error> {
        let name = self.header[place].clone();
        if !categorical && self.is_numeric(place, rows) {
            let numbers = self.numbers(place, rows);
            let stray = rows
                .iter()
                .zip(&numbers)
                .find(|(row, number)| number.is_none() && !is_missing(row.cell(place)));
            if let Some((row, _)) = stray {
                return Err(self.not_a_number(
                    row,
                    place,
                    "correct it, or name the column in --categorical or --ignore",
                ));
            }
            let levels = Levels::of_numbers(numbers.iter().flatten().copied().collect());
            return Ok((
                Factor { name, levels },
                numbers
                    .iter()
                    .map(|number| number.map(Value::Number))
                    .collect(),
            ));
        }
        let cells: Vec<_> = rows.iter().map(|row| row.cell(place)).collect();
        let levels = Levels::of_names(cells.iter().copied().filter(|cell| !cell.is_empty()));
        Error::check_limit("levels of one factor", levels.count(), MAX_LEVELS)?;
        let factor = Factor { name, levels };
        let values: Vec<_> = cells.iter().map(|cell| factor.parse(cell).ok()).collect();
        if !categorical
            && cells
                .iter()
                .any(|cell| self.number(split_unit(cell).0).is_some())
        {
            warnings.push(format!("column {:?} is read as categories, since its cells are not all numbers in one unit", factor.name));
        }
        for level in factor.values() {
            let mut found = rows
                .iter()
                .zip(&values)
                .filter(|(_, value)| **value == Some(level));
            if let (Some((row, _)), None) = (found.next(), found.next()) {
                warnings.push(format!(
                    "line {}: no other run has the level {:?}; is it mistyped?",
                    row.line,
                    row.cell(place)
                ));
            }
        }
        Ok((factor, values))
    }

    /// A column's cells as numbers. A unit is passed over if every cell has the same one.
    fn numbers(&self, place: usize, rows: &[&Row]) -> Vec<Option<f64>> {
        let cells = || rows.iter().map(|row| row.cell(place));
        let units: HashSet<_> = cells()
            .filter(|cell| !is_missing(cell))
            .map(|cell| split_unit(cell).1)
            .collect();
        let amount = |cell| {
            if units.len() == 1 {
                split_unit(cell).0
            } else {
                cell
            }
        };
        cells().map(|cell| self.number(amount(cell))).collect()
    }

    fn not_a_number(&self, row: &Row, place: usize, advice: &str) -> Error {
        let (name, cell) = (
            &self.header[place],
            row.cell(place).chars().take(40).collect::<String>(),
        );
        Error::at(
            row.line,
            format!("{name:?} is {cell:?}, which is not a number; {advice}"),
        )
    }
}

/// Seconds from `[days-]hours:minutes:seconds`, as sacct prints them. `1:30` could mean two things.
fn duration(cell: &str) -> Option<f64> {
    let whole = cell.matches(':').count() == 2;
    Seconds::from_slurm(cell)
        .ok()
        .filter(|_| whole)
        .map(Seconds::as_f64)
}

fn warn_of_rows(lines: &[u64], why: &str, warnings: &mut Vec<String>) {
    match lines {
        [] => {}
        [line] => warnings.push(format!("line {line} is left out: {why}")),
        [line, rest @ ..] => warnings.push(format!(
            "line {line} and {} more are left out: {why}",
            rest.len()
        )),
    }
}
