//! A record is not a line: sacct prints the newlines in names, folders and submit lines as they are.

use std::ops::Range;

use super::column::{Column, Kind};
use super::layout::{Layout, Separation};

/// A line, with what its pieces say about it.
pub(super) struct Line<'a> {
    pub number: u64,
    pub text: &'a str,
    pub pieces: &'a [Range<usize>],
}

impl Line<'_> {
    fn piece(&self, place: usize) -> &str {
        self.pieces
            .get(place)
            .map_or("", |piece| &self.text[piece.clone()])
    }

    /// Whether it begins as a record does: its first strict value is in place.
    fn opens(&self, columns: &[Column]) -> bool {
        let strict = columns
            .iter()
            .take(self.pieces.len())
            .enumerate()
            .filter(|(_, column)| column.is_strict());
        let mut filled = strict.filter(|&(place, column)| {
            column.is_id() || !self.piece(place).trim_ascii().is_empty()
        });
        self.pieces.len() > 1
            && filled
                .next()
                .is_some_and(|(place, column)| column.admits(self.piece(place)))
    }

    fn has_odd_quotes(&self) -> bool {
        self.text.matches('"').count() % 2 == 1
    }

    /// Nothing but separators, as a spreadsheet saves an empty row.
    pub fn is_empty(&self) -> bool {
        (0..self.pieces.len()).all(|place| self.piece(place).trim().trim_matches('"').is_empty())
    }
}

/// The lines of the record that is being read.
#[derive(Default)]
pub(super) struct Record {
    pub text: String,
    pub first_line: u64,
    pub is_one_line: bool,
    pieces: usize,
    opened_well: bool,
    /// Whether the last column admits the last piece.
    closed_well: bool,
    has_open_quote: bool,
}

#[derive(PartialEq)]
pub(super) enum Belongs {
    No,
    /// The record cannot be whole without it.
    Surely,
    /// The record is whole, but ends in a text that this line may be the rest of.
    Perhaps,
}

impl Record {
    pub fn begin(&mut self, line: &Line, layout: &Layout, counts_quotes: bool) {
        self.text.clear();
        (self.first_line, self.pieces, self.has_open_quote) = (line.number, 1, false);
        self.opened_well = line.opens(&layout.columns);
        self.push(line, layout, counts_quotes);
        self.is_one_line = true;
    }

    pub fn extend(&mut self, line: &Line, layout: &Layout, counts_quotes: bool) {
        self.text.push('\n');
        self.push(line, layout, counts_quotes);
        self.is_one_line = false;
    }

    fn push(&mut self, line: &Line, layout: &Layout, counts_quotes: bool) {
        self.text.push_str(line.text);
        let more = line.pieces.len().saturating_sub(1);
        self.pieces += more;
        self.closed_well = layout
            .columns
            .last()
            .is_some_and(|last| last.admits(line.piece(more)));
        if counts_quotes && line.has_odd_quotes() {
            self.has_open_quote =
                !self.has_open_quote && (0..=more).any(|place| line.piece(place).starts_with('"'));
        }
    }

    pub fn takes(&self, line: &Line, layout: &Layout) -> Belongs {
        let columns = &layout.columns;
        let surely_if = |belongs| {
            if belongs {
                Belongs::Surely
            } else {
                Belongs::No
            }
        };
        if self.text.is_empty() {
            return Belongs::No;
        }
        let opens = line.opens(columns);
        let is_full = line.pieces.len() >= columns.len();
        match &layout.separation {
            Separation::Spaces => Belongs::No,
            Separation::Widths(widths) => {
                let width = widths.iter().sum::<usize>() + widths.len();
                surely_if(!opens && self.text.len() + line.text.len() < width)
            }
            _ if self.has_open_quote && line.has_odd_quotes() => Belongs::Surely,
            _ if self.pieces < columns.len() || self.has_open_quote => {
                surely_if(!opens || (self.opened_well && !is_full))
            }
            _ if opens => Belongs::No,
            _ if !self.closed_well => surely_if(!is_full),
            _ if self.ends_in_text(layout) && line.pieces.len() * 2 <= columns.len() => {
                Belongs::Perhaps
            }
            _ => Belongs::No,
        }
    }

    fn ends_in_text(&self, layout: &Layout) -> bool {
        let is_text = |last: &Column| matches!(last.kind, Kind::Text { .. });
        layout.columns.last().is_some_and(is_text) && !self.text.ends_with('"')
    }
}
