//! The rows of one chunk, held against the header.

use twinpath_core::{Error, Result};

use super::chunks::Chunk;
use super::layout::Layout;
use super::number::{is_number, is_word};
use super::scanner::{Cell, Scanner, Syntax, is_line_break};
use crate::error::{excerpt, malformed};

/// The first line of each kind that needs a word.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Oddities {
    /// It is left out, though it could be a row of nulls.
    pub(super) empty: Option<u64>,
    pub(super) comment: Option<u64>,
    /// A quote on it joins lines that each look like a row.
    pub(super) joined: Option<u64>,
    /// Whether some other value needs its quotes, so that the file's writer knows of them.
    pub(super) needs_quotes: bool,
}

impl Oddities {
    pub(super) fn add(&mut self, later: Self) {
        (self.empty, self.comment) = (self.empty.or(later.empty), self.comment.or(later.comment));
        (self.joined, self.needs_quotes) = (self.joined.or(later.joined), self.needs_quotes || later.needs_quotes);
    }
}

struct Row {
    first_cell: u32,
    width: u32,
    /// Counted from the chunk's first.
    line: u32,
    is_plain: bool,
}

pub(in crate::table) struct Rows {
    chunk: Chunk,
    pub(super) syntax: Syntax,
    cells: Vec<Cell>,
    rows: Vec<Row>,
    pub(super) odd: Oddities,
}

impl Rows {
    pub(super) fn scan(chunk: Chunk, layout: &Layout) -> Result<Self> {
        let Layout { syntax, named_width, ref options, .. } = *layout;
        let (text, header_width) = (&chunk.text[..chunk.footer], layout.header.len());
        let (mut cells, mut rows, mut odd) = (Vec::with_capacity(text.len() / 4), Vec::new(), Oddities::default());
        let (mut scanner, mut first_cell) = (Scanner::new(text, chunk.line, syntax), 0);
        while let Some(scanned) = scanner.row(&mut cells) {
            let (scanned, row) = (scanned?, &cells[first_cell..]);
            let is_short = row.len() < named_width;
            let is_empty = row.iter().all(|cell| cell.is_empty()) && (is_short || !options.keep_empty_rows);
            if is_empty || (is_short && text[row[0].range()].starts_with(b"# ")) {
                odd.empty = odd.empty.or((!is_short).then_some(scanned.line));
                odd.comment = odd.comment.or((!is_empty).then_some(scanned.line));
                cells.truncate(first_cell);
                continue;
            }
            if (is_short && !options.pad_short_rows) || row.iter().skip(header_width).any(|cell| !cell.is_empty()) {
                return Err(misfit(text, row, scanned.line, layout));
            }
            if !scanned.is_plain && !odd.needs_quotes {
                let whole = &text[row[0].range().start..row[row.len() - 1].range().end];
                let is_special = |&byte: &u8| byte == syntax.delimiter || byte == b'"' || is_line_break(byte);
                let mut quoted = row.iter().filter_map(|cell| syntax.inside_quotes(&text[cell.range()]));
                if scanner.line() > scanned.line + 1 && are_rows(whole, row.len(), syntax.delimiter) {
                    odd.joined = odd.joined.or(Some(scanned.line));
                } else {
                    odd.needs_quotes = quoted.any(|inside| inside.iter().any(is_special));
                }
            }
            let (width, line) = (row.len().min(header_width), (scanned.line - chunk.line) as u32);
            rows.push(Row { first_cell: first_cell as u32, width: width as u32, line, is_plain: scanned.is_plain });
            first_cell += width;
            cells.truncate(first_cell);
        }
        Ok(Self { chunk, syntax, cells, rows, odd })
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Takes a flag for each row.
    pub(in crate::table) fn retain(&mut self, mut are_kept: impl Iterator<Item = bool>) {
        self.rows.retain(|_| are_kept.next() == Some(true));
    }

    /// With the lines that are no rows.
    pub(super) fn text(&self) -> &[u8] {
        &self.chunk.text
    }

    pub(super) fn line(&self, row: usize) -> u64 {
        self.chunk.line + u64::from(self.rows[row].line)
    }

    #[inline(always)]
    pub(super) fn cells(&self, row: usize) -> &[Cell] {
        &self.cells[self.rows[row].first_cell as usize..][..self.rows[row].width as usize]
    }

    /// As it is typed, with its quotes.
    #[inline(always)]
    pub(super) fn cell(&self, row: usize, column: usize) -> &[u8] {
        self.cells(row).get(column).map_or(&[], |cell| &self.chunk.text[cell.range()])
    }

    #[inline(always)]
    pub(super) fn value(&self, row: usize, column: usize) -> &[u8] {
        self.syntax.value(self.cell(row, column))
    }

    /// The first `width` cells and the delimiters between them, if there are so many and none has quotes or padding.
    #[inline]
    pub(super) fn plain_text(&self, row: usize, width: usize) -> Option<&[u8]> {
        let cells = self.cells(row).get(..width).filter(|_| self.rows[row].is_plain)?;
        Some(&self.chunk.text[cells.first()?.range().start..cells.last()?.range().end])
    }
}

/// Whether the lines of one row would each be a row of its `width` and its kind, if the quotes were just text.
fn are_rows(text: &[u8], width: usize, delimiter: u8) -> bool {
    let lines = text.split(|&byte| is_line_break(byte)).filter(|line| !line.is_empty());
    let mut rows = lines.map(|line| line.split(|&byte| byte == delimiter).map(<[u8]>::trim_ascii).collect::<Vec<_>>());
    let first = rows.next().unwrap_or_default();
    let is_alike = |row: &[&[u8]]| !first.iter().zip(row).any(|(above, value)| is_number(above) && is_word(value));
    width > 1 && first.len() == width && rows.all(|row| row.len() == width && is_alike(&row))
}

#[cold]
fn misfit(text: &[u8], row: &[Cell], line: u64, layout: &Layout) -> Error {
    let Layout { syntax, header_line, named_width, .. } = *layout;
    let count = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let last = excerpt(&String::from_utf8_lossy(syntax.value(&text[row[count.max(1) - 1].range()])));
    let advice = syntax.advice_on_backslashes(&text[row[0].range().start..row[row.len() - 1].range().end]);
    malformed(match row.len() < named_width {
        true => format!(
            "line {line} has too few values, the last {last}, for {named_width} columns; the option `skip_footer = N` \
             leaves out N lines below a table, and the option `pad_short_rows` gives nulls in the last columns"
        ),
        false => format!(
            "line {line} has {count} values, the last {last}, but line {header_line} has {}; a value that holds {:?} \
             needs quotes{advice}. If the header or the delimiter is another, add the option `skip_rows = N` or the \
             option `delimiter = CHAR`; if the header leaves out the first column, the option `row_names = true`",
            layout.header.len(),
            char::from(syntax.delimiter),
        ),
    })
}
