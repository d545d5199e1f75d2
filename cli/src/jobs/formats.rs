//! The four ways to write a list of jobs. All but the aligned one write as the jobs come.

use std::fmt::Write as _;
use std::io::{self, Write};

use foretime_protocol::Record;
use unicode_width::UnicodeWidthStr;

use super::fields::{Field, Object, Value};

/// Hands each record to its argument.
pub type Source<'a> = &'a dyn Fn(&mut dyn FnMut(Record) -> io::Result<()>) -> anyhow::Result<()>;

/// A longer value shifts the rest of its own row, and no other.
const WIDEST_COLUMN: usize = 40;

pub struct Listing<'a> {
    pub fields: &'a [Field],
    pub has_header: bool,
    pub source: Source<'a>,
}

impl Listing<'_> {
    /// One job to a line, inside one array.
    pub fn json(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let mut is_open = false;
        (self.source)(&mut |record| {
            out.write_all(if is_open { b",\n" } else { b"[\n" })?;
            is_open = true;
            Ok(serde_json::to_writer(
                &mut *out,
                &Object(&record, self.fields),
            )?)
        })?;
        Ok(out.write_all(if is_open { b"\n]\n" } else { b"[]\n" })?)
    }

    pub fn csv(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let mut write = |cells: Vec<String>| {
            writer
                .write_record(cells)
                .map_err(|error| match error.into_kind() {
                    // As it is, so that a closed pipe is known for one.
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                })
        };
        self.rows(|field| field.key, for_spreadsheet, &mut write)?;
        Ok(writer.flush()?)
    }

    /// A bar within a value is spelled out, so that every line has the same number of fields.
    pub fn parsable(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let cell = |value: Value| value.to_string().replace('|', "\\u{7c}");
        self.rows(Field::heading, cell, &mut |cells| {
            writeln!(out, "{}", cells.join("|"))
        })
    }

    /// The header waits for the source's first sign of life, so that a failure prints nothing.
    fn rows(
        &self,
        heading: fn(&Field) -> &'static str,
        cell: fn(Value) -> String,
        write: &mut dyn FnMut(Vec<String>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let mut header = self.has_header.then(|| {
            self.fields
                .iter()
                .map(|field| heading(field).to_owned())
                .collect()
        });
        (self.source)(&mut |record| {
            header.take().map_or(Ok(()), &mut *write)?;
            let values = self.fields.iter().map(|field| (field.value)(&record));
            write(
                values
                    .map(|value| value.map(cell).unwrap_or_default())
                    .collect(),
            )
        })?;
        Ok(header.map_or(Ok(()), write)?)
    }

    /// Keeps the cells as lines of one string, which a million jobs fit in better than in a table.
    pub fn aligned(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let (mut cells, mut is_number) = (String::new(), vec![false; self.fields.len()]);
        for field in self.fields.iter().filter(|_| self.has_header) {
            writeln!(cells, "{}", field.heading().to_uppercase())?;
        }
        (self.source)(&mut |record| {
            for (field, is_number) in self.fields.iter().zip(&mut is_number) {
                let value = (field.value)(&record);
                *is_number |= !matches!(value, None | Some(Value::Text(_) | Value::Instant(_)));
                writeln!(cells, "{}", value.unwrap_or(Value::Text("-")))
                    .map_err(io::Error::other)?;
            }
            Ok(())
        })?;
        let placed = || cells.lines().zip((0..self.fields.len()).cycle());
        let mut widths = vec![0; self.fields.len()];
        for (cell, column) in placed() {
            widths[column] = cell.width().clamp(widths[column], WIDEST_COLUMN);
        }
        for (cell, column) in placed() {
            let padding = widths[column].saturating_sub(cell.width());
            let (before, after) = if is_number[column] {
                (padding, 0)
            } else {
                (0, padding)
            };
            match column + 1 == self.fields.len() {
                true => writeln!(out, "{:before$}{cell}", "")?,
                false => write!(out, "{:before$}{cell}{:after$}  ", "", "")?,
            }
        }
        Ok(())
    }
}

/// Plain numbers, and text that no spreadsheet takes for a formula.
fn for_spreadsheet(value: Value) -> String {
    match value {
        Value::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{value}")
        }
        Value::Text(_) | Value::Count(_) => value.to_string(),
        Value::Amount(amount) => amount.to_string(),
        Value::Instant(instant) => instant.0.to_string(),
        Value::Duration(duration) => duration.0.to_string(),
        Value::Size(size) => size.0.to_string(),
    }
}
