//! Telling titles, the header and data apart.

use std::collections::HashSet;

use twinpath_core::{Error, Result};

use super::number::{self, is_number};
use super::options::CsvOptions;
use crate::error::malformed;

/// One of the first rows that are not empty.
pub(super) struct Record {
    pub(super) line: u64,
    pub(super) next_line: u64,
    pub(super) cells: Vec<String>,
    /// How many of the first cells are in quotes.
    pub(super) quoted: usize,
    /// Why it cannot be cut into cells. It then counts as one.
    pub(super) flaw: Option<Error>,
}

impl Record {
    /// Without the empty cells at its end.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub(super) fn numbers(&self) -> usize {
        (0..self.cells.len()).filter(|&column| is_number(self.value(column))).count()
    }

    fn value(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| cell.trim().as_bytes())
    }

    /// Whether it holds words above numbers, or numbers that are labels.
    fn names(&self, below: &[Self]) -> bool {
        let count = |column, is: fn(&[u8]) -> bool| below.iter().filter(|row| is(row.value(column))).count();
        let heads_numbers = |at| number::is_word(self.value(at)) && count(at, is_number) > count(at, number::is_word);
        let integer = |row: &Self, at| lexical_core::parse::<i64>(row.value(at)).ok();
        let is_year = |row, at| integer(row, at).is_some_and(|year| (1800..=2100).contains(&year));
        let numbered: Vec<_> = (0..self.cells.len()).filter(|&at| is_number(self.value(at))).collect();
        let are_years =
            numbered.iter().all(|&at| is_year(self, at) && !below.iter().take(3).any(|row| is_year(row, at)));
        let counts_up = |start| numbered.iter().zip(start..).all(|(&at, next)| integer(self, at) == Some(next));
        let are_labels = are_years || (numbered.len() >= 3 && (counts_up(0) || counts_up(1)));
        (0..self.cells.len()).any(heads_numbers) || (are_labels && numbered.first().is_some_and(|&at| at > 0))
    }
}

/// What the first row of the table is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Top {
    Header,
    /// A header with no name for the first column.
    ShortHeader,
    Data,
}

/// The record with which the table starts, and what that is or why this is in doubt.
pub(super) fn find(records: &[Record], delimiter: u8, options: &CsvOptions) -> (usize, Result<Top>) {
    let Some(last) = records.last().filter(|_| !options.no_header) else { return (0, Ok(Top::Data)) };
    let is_settled = options.skip_rows.is_some();
    let is_comment = |row: &&Record| row.cells[0].starts_with("# ") && row.cells.len() != last.cells.len();
    let start = if is_settled { 0 } else { records.iter().take_while(is_comment).count() };
    let table = &records[start..];
    match options.row_names.map_or_else(|| has_row_names(table, delimiter), Ok) {
        Ok(false) if is_settled => return (start, Ok(Top::Header)),
        Ok(false) => {}
        short => return (start, short.map(|_| Top::ShortHeader)),
    }
    let (titles, is_sure) = titles(table, delimiter);
    let (first, top, below) = (&table[0], &table[titles], &table[titles + 1..]);
    let is_data = top.numbers() > 0 && !top.names(below);
    let (line, skipped) = (top.line, top.line - 1);
    let found = match () {
        () if is_data && options.optional_header && table[..titles].iter().all(|row| row.filled() == 1) => {
            Ok(Top::Data)
        }
        () if !is_sure => Err(format!(
            "line {0} may be the header, or stand above the one on line {line}; the option `skip_rows = {1}` takes \
             line {0}, and the option `skip_rows = {skipped}` line {line}. Add the option `no_header` to that if it is \
             data, or the option `row_names = true` if it leaves out the first column",
            first.line,
            first.line - 1
        )),
        () if is_data => Err(format!(
            "line {line} holds numbers, so it may be data or the header; add the option `no_header` if it is data, or \
             the option `skip_rows = {skipped}` if not"
        )),
        () => Ok(Top::Header),
    };
    (start + titles, found.map_err(malformed))
}

/// R writes a name of its own before each row, and nothing for it in the header.
fn has_row_names(table: &[Record], delimiter: u8) -> Result<bool> {
    let [header, rows @ ..] = table else { return Ok(false) };
    let (width, mut seen) = (header.cells.len(), HashSet::new());
    let fits = |row: &Record| row.cells.len() == width + 1 && !row.cells[0].is_empty();
    if rows.is_empty() || !rows.iter().all(|row| fits(row) && seen.insert(&row.cells[0])) || header.filled() < width {
        return Ok(false);
    }
    if rows.iter().any(|row| row.width() > width) {
        // A comma too many is more often a decimal one, and one name alone more often a title.
        let is_bare_r = delimiter != b',' && width > 1 && !is_number(rows[0].value(0));
        let is_like_r = is_bare_r || (header.quoted == width && rows[0].quoted > 0);
        let is_data = (1..=width).any(|column| is_number(rows[0].value(column))) && !rows[0].names(&rows[1..]);
        return Ok(is_like_r && is_data && header.numbers() == 0);
    }
    if delimiter != b'\t' && rows[0].quoted == 0 && is_number(rows[0].value(0)) {
        return Ok(false);
    }
    Err(malformed(format!(
        "the rows end with an empty value that line {} has no name for; add the option `row_names = true` if the \
         header leaves out the first column, as R's does, or the option `row_names = false` if it does not",
        header.line
    )))
}

/// The records above the first that is as wide as the data, and whether they can only be titles and notes.
fn titles(table: &[Record], delimiter: u8) -> (usize, bool) {
    let mut widths: Vec<_> = table[table.len() / 2..].iter().map(Record::width).collect();
    widths.sort_unstable();
    let usual = widths[widths.len() / 2];
    let index = table.iter().position(|row| row.width() >= usual).unwrap_or(0);
    let ([first, notes @ ..], [header, below @ ..]) = table.split_at(index) else { return (0, true) };
    let is_one_number = delimiter == b',' && first.cells.len() == 1 && header.numbers() == header.filled();
    if below.is_empty() || header.flaw.is_some() || is_one_number {
        return (0, true);
    }
    let has_names = header.names(below);
    let is_apart = table[index - 1].next_line < header.line && header.next_line == below[0].line;
    let is_slight = table[..index].iter().all(|row| row.filled() <= 1.max(usual / 2) || row.cells.len() < usual);
    let is_table = notes.iter().any(|row| row.filled() > 1 && row.numbers() > 0 && row.width() == first.width());
    if !has_names && !is_apart && first.filled() > 1 && first.cells.len() >= usual {
        // It is a header whose last columns have no names.
        return (0, true);
    }
    let stands_out = if has_names { is_slight || is_apart } else { is_slight && is_apart && header.numbers() == 0 };
    (index, stands_out && !is_table)
}
