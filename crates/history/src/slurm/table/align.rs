//! Shares a record's spare delimiters out among the columns that can hold them.

use std::ops::Range;

use super::column::Column;

/// Beyond this many spare delimiters a record is not one job's.
const MOST_SPARE: usize = 4096;

/// The cost of a delimiter in a text that has another beside it, where an empty column is likelier.
const DOUBLED: u32 = 5;

/// Joins neighbours among `pieces` of `record` until there is one for each column, in the least
/// surprising way that every column admits. Time and memory go as columns times spare pieces.
pub(super) fn align(
    record: &str,
    pieces: &[Range<usize>],
    columns: &[Column],
    delimiter: &str,
) -> Option<Vec<Range<usize>>> {
    let spare = pieces
        .len()
        .checked_sub(columns.len())
        .filter(|&spare| spare <= MOST_SPARE)?;
    // For each column and number of spare pieces used up to its end: the least cost, and how many
    // had been used when it began.
    let mut best: Vec<Vec<Option<(u32, usize)>>> = Vec::with_capacity(columns.len());
    for (place, column) in columns.iter().enumerate() {
        let mut ends: Vec<Option<(u32, usize)>> = Vec::with_capacity(spare + 1);
        for used in 0..=spare {
            let text = &record[pieces[place + used].clone()];
            let before = match best.last() {
                Some(previous) => previous[used].map(|(cost, _)| cost),
                None => (used == 0).then_some(0),
            };
            let begun = before
                .filter(|_| column.admits(text))
                .map(|cost| (cost + column.surprise(text), used));
            let continued = ends.last().copied().flatten().and_then(|(cost, from)| {
                let is_doubled = text.is_empty() || pieces[place + used - 1].is_empty();
                Some((
                    cost + column.stretch(delimiter, text)? + if is_doubled { DOUBLED } else { 0 },
                    from,
                ))
            });
            ends.push(begun.into_iter().chain(continued).min());
        }
        best.push(ends);
    }
    let mut cells = vec![0..0; columns.len()];
    let mut used = spare;
    for (place, ends) in best.iter().enumerate().rev() {
        let (_, from) = ends[used]?;
        cells[place] = pieces[place + from].start..pieces[place + used].end;
        used = from;
    }
    Some(cells)
}
