//! Cutting text into rows and cells.
//!
//! csv-core, and so arrow-csv, would not do. It accepts a quote that is never closed or is followed by text, which
//! swallows rows in silence; it takes a quote after a space as text; and it does not tell `""` from nothing.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr2};
use twinpath_core::{Error, limits::MAX_COLUMNS};

use crate::error::malformed;
use crate::table::library::too_wide;

#[derive(Clone, Copy, Debug)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    /// What stands before a quote inside quotes, and before itself.
    pub(super) escape: u8,
    pub(super) has_quotes: bool,
    /// Then `""` is how the file writes nothing.
    pub(super) quotes_everything: bool,
}

/// A value in the text, with its quotes and without the spaces around it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    start: u32,
    end: u32,
}

impl Cell {
    pub(super) fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Syntax {
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.delimiter != b'\t')
    }

    /// What stands between a cell's quotes, with its escapes.
    #[inline]
    pub(super) fn inside_quotes(self, cell: &[u8]) -> Option<&[u8]> {
        match cell {
            [b'"', inside @ .., _] if self.has_quotes => Some(inside),
            _ => None,
        }
    }

    /// A cell as it is taken for a number.
    #[inline]
    pub(super) fn value(self, cell: &[u8]) -> &[u8] {
        self.inside_quotes(cell).map_or(cell, <[u8]>::trim_ascii)
    }

    pub(super) fn push_unquoted(self, cell: &[u8], text: &mut Vec<u8>) {
        let Some(mut rest) = self.inside_quotes(cell) else { return text.extend_from_slice(cell) };
        while let Some(at) = memchr(self.escape, rest) {
            let is_escape = self.is_escape(&rest[at..]);
            text.extend_from_slice(&rest[..at]);
            text.push(rest[at + usize::from(is_escape)]);
            rest = &rest[at + 1 + usize::from(is_escape)..];
        }
        text.extend_from_slice(rest);
    }

    fn is_escape(self, text: &[u8]) -> bool {
        matches!(*text, [first, second, ..] if first == self.escape && (second == b'"' || second == first))
    }

    /// Just past the quote that closes the one at `open`.
    #[inline]
    fn quotes_end(self, text: &[u8], open: usize) -> Option<usize> {
        let mut at = open + 1;
        loop {
            at += memchr2(b'"', self.escape, &text[at..])?;
            match self.is_escape(&text[at..]) {
                false if text[at] == b'"' => return Some(at + 1),
                is_escape => at += 1 + usize::from(is_escape),
            }
        }
    }

    /// What to add to an error about this text.
    pub(super) fn advice_on_backslashes(self, text: &[u8]) -> &'static str {
        const ADVICE: &str = ". If quotes are written `\\\"`, as by Spark, add the option `escape = backslash`";
        if self.escape == b'"' && memmem::find(text, b"\\\"").is_some() { ADVICE } else { "" }
    }

    /// The end of the last whole row of `text`, which starts with a row and may break off anywhere.
    pub(super) fn last_row_end(self, text: &[u8]) -> Option<usize> {
        // A line feed may follow.
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        let last_break = |range: Range<usize>| memrchr2(b'\n', b'\r', &text[range.clone()]).map(|at| range.start + at);
        if !self.has_quotes {
            return last_break(0..text.len()).map(|at| at + 1);
        }
        let (mut found, mut outside, mut from) = (None, 0, 0);
        while let Some(open) = memchr(b'"', &text[from..]).map(|at| from + at) {
            let before = text[..open].iter().rfind(|&&byte| byte == self.delimiter || !self.is_padding(byte));
            if before.is_none_or(|&byte| byte == self.delimiter || is_line_break(byte)) {
                found = last_break(outside..open).or(found);
                outside = self.quotes_end(text, open).unwrap_or(text.len());
            }
            from = outside.max(open + 1);
        }
        last_break(outside..text.len()).or(found).map(|at| at + 1)
    }
}

pub(super) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The end of the first line, after its LF, CR or CRLF.
pub(super) fn line_end(text: &[u8]) -> Option<usize> {
    memchr2(b'\n', b'\r', text).map(|at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 })
}

pub(super) fn count_line_breaks(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', text).count() + lone_returns) as u64
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scanned {
    pub(super) line: u64,
    /// Whether the row is just its cells with delimiters between them, and none is in quotes.
    pub(super) is_plain: bool,
}

pub(super) struct Scanner<'t> {
    text: &'t [u8],
    syntax: Syntax,
    position: usize,
    line: u64,
    /// A bit for each delimiter and line break in the 64 bytes from `block`.
    stops: u64,
    block: usize,
}

impl<'t> Scanner<'t> {
    /// `text` starts on `line`, and is shorter than 4 GiB.
    pub(super) fn new(text: &'t [u8], line: u64, syntax: Syntax) -> Self {
        Self { text, syntax, position: 0, line, stops: stops_in(text, syntax.delimiter), block: 0 }
    }

    /// The line of the next row.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// Appends the cells of the next row, of which there is at least one. After an error, the next row is the next line.
    #[inline]
    pub(super) fn row(&mut self, cells: &mut Vec<Cell>) -> Option<Result<Scanned, Error>> {
        let (text, first, line) = (self.text, self.position, self.line);
        if first >= text.len() {
            return None;
        }
        let (mut start, mut is_plain, most_cells) = (first, true, cells.len() + MAX_COLUMNS);
        let stop = loop {
            // Several spaces are one delimiter.
            while self.syntax.delimiter == b' ' && text.get(start) == Some(&b' ') {
                (start, is_plain) = (start + 1, false);
            }
            let mut stop = self.next_stop(start);
            // Quotes and padding are all below `#`.
            if stop > start && (text[start] <= b'"' || text[stop - 1] <= b' ') {
                is_plain = false;
                match self.fancy_cell(start) {
                    Ok((cell, after)) => (cells.push(cell), stop = after),
                    Err(problem) => return Some(Err(self.bad_quote(start, problem))),
                };
            } else {
                cells.push(Cell { start: start as u32, end: stop as u32 });
            }
            if text.get(stop) != Some(&self.syntax.delimiter) {
                break stop;
            }
            if cells.len() >= most_cells {
                return Some(Err(too_wide().context(format_args!("line {}", self.give_up_line(stop)))));
            }
            start = stop + 1;
        };
        self.position = stop + if text[stop..].starts_with(b"\r\n") { 2 } else { 1 };
        self.line += 1;
        if !is_plain && memchr2(b'\n', b'\r', &text[first..stop]).is_some() {
            self.line += count_line_breaks(&text[first..stop]);
        }
        Some(Ok(Scanned { line, is_plain }))
    }

    /// The first delimiter or line break at `from` or after it, or else the end.
    #[inline]
    fn next_stop(&mut self, mut from: usize) -> usize {
        loop {
            let offset = from.wrapping_sub(self.block);
            if offset < 64 {
                match self.stops >> offset {
                    0 => from = self.block + 64,
                    stops => return from + stops.trailing_zeros() as usize,
                }
            }
            if from >= self.text.len() {
                return self.text.len();
            }
            (self.block, self.stops) = (from, stops_in(&self.text[from..], self.syntax.delimiter));
        }
    }

    /// A cell with quotes or padding, and the stop after it.
    fn fancy_cell(&mut self, start: usize) -> Result<(Cell, usize), &'static str> {
        let (text, syntax) = (self.text, self.syntax);
        let is_padding = |&&byte: &&u8| syntax.is_padding(byte) && byte != syntax.delimiter;
        let start = start + text[start..].iter().take_while(is_padding).count();
        if !syntax.has_quotes || text.get(start) != Some(&b'"') {
            let stop = self.next_stop(start);
            let end = stop - text[start..stop].iter().rev().take_while(is_padding).count();
            return Ok((Cell { start: start as u32, end: end as u32 }, stop));
        }
        let end = syntax.quotes_end(text, start).ok_or("is never closed")?;
        let stop = end + text[end..].iter().take_while(is_padding).count();
        if text.get(stop).is_some_and(|&byte| byte != syntax.delimiter && !is_line_break(byte)) {
            return Err("is closed in the middle of a value");
        }
        let end = if syntax.quotes_everything && end == start + 2 { start } else { end };
        Ok((Cell { start: start as u32, end: end as u32 }, stop))
    }

    /// Moves past the line of `cause`, and gives its number.
    #[cold]
    fn give_up_line(&mut self, cause: usize) -> u64 {
        let line = self.line + count_line_breaks(&self.text[self.position..cause]);
        self.position = line_end(&self.text[cause..]).map_or(self.text.len(), |end| cause + end);
        self.line = line + 1;
        line
    }

    #[cold]
    fn bad_quote(&mut self, cause: usize, problem: &str) -> Error {
        let line = self.give_up_line(cause);
        let end = self.syntax.quotes_end(self.text, cause).unwrap_or(0).max(self.position);
        let advice = match self.syntax.advice_on_backslashes(&self.text[cause..end]) {
            "" => ". If this file's quotes are just text, add the option `no_quotes`",
            advice => advice,
        };
        malformed(format!("a quote on line {line} {problem}{advice}"))
    }
}

/// A bit for each delimiter and line break in the first 64 bytes. It is written so that it compiles to SIMD.
#[inline]
fn stops_in(text: &[u8], delimiter: u8) -> u64 {
    let mut padded = [b'0'; 64];
    let block = text.first_chunk().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        &padded
    });
    let mut flags = [0_u8; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == delimiter) | (byte == b'\n') | (byte == b'\r'));
    }
    // The product gathers the low bits of eight bytes in the highest byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |stops, (index, eight)| stops | gather(eight) << (8 * index))
}
