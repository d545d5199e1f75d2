//! Tables and JSON on standard output, and notes on standard error.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

use comfy_table::CellAlignment;
use foretime_job::Printable;
use serde::Serialize;

/// Standard output, buffered. Unlike `println!`, writing to it does not panic on a closed pipe.
pub fn stdout() -> impl Write {
    BufWriter::new(io::stdout().lock())
}

/// A line on standard error. Unlike `eprintln!`, it lets the work go on when nobody is reading.
macro_rules! note {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}
pub(crate) use note;

pub fn print(text: impl Display) -> io::Result<()> {
    let mut out = stdout();
    writeln!(out, "{text}")?;
    out.flush()
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// A value's text, or a dash where it is missing.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// Aligned columns with no rules, in which users' text cannot drive the terminal.
pub struct Table(comfy_table::Table);

impl Table {
    /// A heading that starts with `>` aligns its column to the right.
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let headings: Vec<_> = headings.into_iter().collect();
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.set_header(headings.iter().map(|text| text.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((0, 2));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let cells = cells.into_iter();
        self.0
            .add_row(cells.map(|cell| Printable(cell.as_ref()).to_string()));
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}
