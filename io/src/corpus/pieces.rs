//! A large file in pieces that can be read and counted apart.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::input::read_at;

/// Enough for most lines, and little to read twice.
const SEARCH_BYTES: usize = 4096;

/// Gives pieces that together hold each byte once. The last goes on to the file's end, even if that has moved.
pub(super) struct Pieces {
    file: Arc<File>,
    rest: Range<u64>,
    size: u64,
    keeps_lines: bool,
    is_first: bool,
}

impl Pieces {
    /// With `keeps_lines`, a line belongs whole to the piece that it starts in.
    pub(super) fn new(file: File, bytes: Range<u64>, size: u64, keeps_lines: bool) -> Self {
        Self { file: Arc::new(file), rest: bytes, size, keeps_lines, is_first: true }
    }
}

impl Iterator for Pieces {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        if self.rest.is_empty() && !self.is_first {
            return None;
        }
        let start = self.rest.start;
        self.rest.start = start.saturating_add(self.size);
        let is_first = std::mem::take(&mut self.is_first);
        Some(Piece {
            file: Arc::clone(&self.file),
            position: start,
            end: if self.rest.is_empty() { u64::MAX } else { self.rest.start },
            keeps_lines: self.keeps_lines,
            skips_a_line: self.keeps_lines && !is_first,
            is_in_a_line: false,
        })
    }
}

pub(super) struct Piece {
    file: Arc<File>,
    pub(super) position: u64,
    end: u64,
    keeps_lines: bool,
    /// Whether `position` may still lie in a line of an earlier piece.
    skips_a_line: bool,
    is_in_a_line: bool,
}

impl Piece {
    /// All the lines after this piece's.
    pub(super) fn sequel(&self) -> Option<Self> {
        let file = Arc::clone(&self.file);
        self.keeps_lines.then_some(Self { file, position: self.end, end: u64::MAX, skips_a_line: true, ..*self })
    }

    fn skip_to_a_line(&mut self) -> io::Result<()> {
        let mut bytes = [0; SEARCH_BYTES];
        while self.skips_a_line && self.position < self.end {
            let count = read_at(&self.file, &mut bytes, self.position - 1)?;
            match memchr::memchr(b'\n', &bytes[..count]) {
                Some(at) => (self.position, self.skips_a_line) = (self.position + at as u64, false),
                None if count == 0 => self.end = self.position,
                None => self.position += count as u64,
            }
        }
        Ok(())
    }
}

impl Read for Piece {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.skip_to_a_line()?;
        let is_past_end = self.position >= self.end;
        let most = match is_past_end {
            false => self.end - self.position,
            // The longer the last line has been, the more is read at once.
            true if self.is_in_a_line => (self.position - self.end).max(SEARCH_BYTES as u64),
            true => return Ok(0),
        };
        let len = most.min(buffer.len() as u64) as usize;
        let mut count = read_at(&self.file, &mut buffer[..len], self.position)?;
        if is_past_end {
            count = memchr::memchr(b'\n', &buffer[..count]).map_or(count, |at| at + 1);
        }
        if let Some(&last) = buffer[..count].last() {
            self.is_in_a_line = self.keeps_lines && last != b'\n';
        }
        self.position += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn pieces(text: &[u8], bytes: Range<u64>, size: u64, keeps_lines: bool) -> Vec<Vec<u8>> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text).unwrap();
        let read = |mut piece: Piece| {
            let mut bytes = Vec::new();
            piece.read_to_end(&mut bytes).unwrap();
            bytes
        };
        Pieces::new(file, bytes, size, keeps_lines).map(read).filter(|piece| !piece.is_empty()).collect()
    }

    #[test]
    fn every_line_is_whole_in_one_piece() {
        let long = "x".repeat(3 * SEARCH_BYTES);
        for text in ["BOMone\ntwo words\n\n\nthree\n", "BOMno line feed", &format!("BOM\na\n{long}\nb\n{long}")] {
            for size in (1..30).chain(SEARCH_BYTES as u64 - 9..SEARCH_BYTES as u64 + 9) {
                let pieces = pieces(text.as_bytes(), 3..text.len() as u64, size, true);
                assert_eq!(pieces.concat(), text.as_bytes()[3..], "{size}");
                assert!(pieces[..pieces.len() - 1].iter().all(|piece| piece.ends_with(b"\n")), "{size}");
            }
        }
        assert_eq!(pieces(b"ab\ncd\nef\n", 0..9, 4, true), [&b"ab\ncd\n"[..], b"ef\n"]);
    }

    #[test]
    fn slots_are_cut_by_size_alone() {
        assert_eq!(pieces(b"a\nbcdefg", 0..8, 3, false), [&b"a\nb"[..], b"cde", b"fg"]);
    }

    #[test]
    fn a_file_that_changed_its_length_is_read_as_it_is() {
        for listed in [0, 4, 50] {
            assert_eq!(pieces(b"ab\ncd\nef", 0..listed, 2, true).concat(), b"ab\ncd\nef");
        }
    }
}
