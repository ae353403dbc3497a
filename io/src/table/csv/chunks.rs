//! Cutting a file into chunks of whole rows, which threads then scan on their own.

use std::io::{BufReader, Read};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use twinpath_core::limits::MAX_CSV_ROW_BYTES;
use twinpath_core::{Error, ErrorKind, Result};

use super::decode::Text;
use super::options::CsvOptions;
use super::scanner::{Syntax, count_line_breaks, is_line_break, line_end};
use crate::gzip::{self, Inflater};
use crate::table::stored::StoredFile;

/// Small enough to stay in a core's cache, with its cells.
pub(super) const CHUNK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(in crate::table) struct Chunk {
    /// Valid UTF-8.
    pub(super) text: Vec<u8>,
    pub(super) line: u64,
    /// Where the rows end.
    pub(super) footer: usize,
}

/// One pass over a file, unpacked if it is gzip.
pub(super) struct Chunks {
    pub(super) source: Text,
    pub(super) bytes_read: Arc<AtomicU64>,
    /// What has been decoded and not yet given, and its first line.
    text: Vec<u8>,
    line: u64,
    has_more: bool,
    footer_lines: u64,
}

impl Chunks {
    pub(super) fn open(file: &StoredFile, options: &CsvOptions) -> Result<Self> {
        let stored = file.from(0);
        let bytes_read = stored.bytes_read.clone();
        let bytes: Box<dyn Read + Send> = match file.starts_with(&gzip::MAGIC)? {
            true => Box::new(Inflater::new(BufReader::with_capacity(64 << 10, stored))),
            false => Box::new(stored),
        };
        let source = Text::new(bytes, options.encoding.map(|encoding| encoding.0));
        let footer_lines = options.skip_footer.unwrap_or(0);
        Ok(Self { source, bytes_read, text: Vec::new(), line: 1, has_more: true, footer_lines })
    }

    /// Moves to the start of `line`, or else to the end, and shows the text that is `skipped`.
    pub(super) fn skip_to(&mut self, line: u64, mut skipped: impl FnMut(&[u8])) -> Result<()> {
        let mut start = 0;
        while self.line < line {
            match line_end(&self.text[start..]).filter(|end| start + end < self.text.len() || !self.has_more) {
                Some(end) => (start, self.line) = (start + end, self.line + 1),
                None if self.has_more => {
                    skipped(self.text.drain(..mem::take(&mut start)).as_slice());
                    self.grow(CHUNK_BYTES)?;
                }
                None => (start, self.line) = (self.text.len(), line),
            }
        }
        skipped(self.text.drain(..start).as_slice());
        Ok(())
    }

    /// The next lines, whatever their quotes: at least `lines` unless they are very long, and never none before the end.
    pub(super) fn sample(&mut self, lines: u64) -> Result<Chunk> {
        let is_enough = |text: &[u8]| count_line_breaks(text) > if text.len() < 16 * CHUNK_BYTES { lines } else { 0 };
        while self.has_more && !is_enough(&self.text) {
            self.grow(64 << 10)?;
        }
        let end = match self.has_more {
            true => self.text.iter().rposition(|&byte| is_line_break(byte)).map_or(0, |at| at + 1),
            false => self.end_before_footer(),
        };
        Ok(Chunk { text: self.text[..end].to_vec(), line: self.line, footer: end })
    }

    /// The rows in the next `len` bytes or so.
    pub(super) fn next(&mut self, syntax: Syntax, len: usize) -> Result<Option<Chunk>> {
        let (footer, end) = loop {
            if self.has_more {
                self.grow(len)?;
            }
            let end = self.end_before_footer();
            if !self.has_more {
                break (end, self.text.len());
            }
            if let Some(end) = syntax.last_row_end(&self.text[..end]) {
                break (end, end);
            }
        };
        let rest = self.text.split_off(end);
        let chunk = Chunk { text: mem::replace(&mut self.text, rest), line: self.line, footer };
        self.line += count_line_breaks(&chunk.text);
        Ok((end > 0).then_some(chunk))
    }

    /// At least doubles the text, so that a long row is not searched again and again.
    fn grow(&mut self, len: usize) -> Result<()> {
        let room = MAX_CSV_ROW_BYTES.saturating_sub(self.text.len());
        if room == 0 {
            let message = format!(
                "the row on line {} is longer than {} MiB; if a quote in it is just text, add the option `no_quotes`",
                self.line,
                MAX_CSV_ROW_BYTES >> 20
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let len = self.text.len().min(room).max(len);
        self.has_more = self.source.append(&mut self.text, len).map_err(|error| match error.kind() {
            ErrorKind::Format => error.context(format_args!("line {}", self.line + count_line_breaks(&self.text))),
            _ => error,
        })?;
        Ok(())
    }

    /// Where the footer would start, if the file ended with the text so far.
    fn end_before_footer(&self) -> usize {
        // DOS ends a file with Ctrl-Z.
        let mut end = self.text.strip_suffix(&[0x1a]).unwrap_or(&self.text).len();
        for _ in 0..self.footer_lines {
            let is_content = |byte: &u8| !byte.is_ascii_whitespace() && !b",;|\"".contains(byte);
            let Some(last) = self.text[..end].iter().rposition(is_content) else { return 0 };
            end = self.text[..last].iter().rposition(|&byte| is_line_break(byte)).map_or(0, |at| at + 1);
        }
        end
    }
}
