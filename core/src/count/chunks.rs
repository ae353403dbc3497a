//! Cutting text into chunks that can be counted apart.
//!
//! A match belongs to the chunk that it starts in. A chunk also carries the character before it, and as much of what
//! follows as a keyword can reach, so nothing grows with the length of a word.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Mutex;

use crate::backend::HostBuffer;
use crate::backend::threads::lock;
use crate::error::{Error, ErrorKind, Result};
use crate::{CountOptions, Device, Phase};

const LONGEST_CHARACTER: usize = 4;

pub(super) struct Chunk<B> {
    /// It may be longer than the text in it.
    pub(super) buffer: B,
    pub(super) len: usize,
    pub(super) starts: Range<usize>,
    /// Where the buffer's first byte lies in the whole text.
    pub(super) offset: u64,
    pub(super) is_last: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub(super) size: usize,
    reach: usize,
}

impl Cut {
    pub(super) fn new(size: usize, longest_match: usize) -> Self {
        // One more character shows that the word ends.
        Self { size, reach: longest_match + LONGEST_CHARACTER }
    }

    /// The most bytes that a chunk carries.
    pub(super) fn capacity(self) -> usize {
        LONGEST_CHARACTER + self.size + self.reach
    }

    /// The chunk whose words start from `start` on.
    pub(super) fn of_slice(self, text: &[u8], start: usize) -> Chunk<&[u8]> {
        let (first, end) = (start.saturating_sub(LONGEST_CHARACTER), text.len().min(start + self.size));
        let bytes = &text[first..text.len().min(end + self.reach)];
        let (starts, is_last) = (start - first..end - first, end == text.len());
        Chunk { buffer: bytes, len: bytes.len(), starts, offset: first as u64, is_last }
    }
}

/// Ends a part of a text whose other parts may go to other readers, and reads what follows it. A match that starts in
/// the part may end there.
///
/// A reader gives it as an error of the kind `Interrupted`, so any other caller just reads on.
pub struct Seam(Mutex<Box<dyn Read + Send>>);

impl Seam {
    #[doc(hidden)]
    pub fn new(rest: impl Read + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(rest)))
    }
}

impl From<Seam> for io::Error {
    fn from(seam: Seam) -> Self {
        Self::new(io::ErrorKind::Interrupted, seam)
    }
}

impl fmt::Debug for Seam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Seam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a part of the text has ended")
    }
}

impl std::error::Error for Seam {}

pub(super) struct ChunkReader<'a> {
    reader: &'a mut dyn Read,
    pub(super) cut: Cut,
    /// The bytes that the next chunk shares with the last, where they lie, and how many of them are counted.
    overlap: Vec<u8>,
    offset: u64,
    counted: usize,
    has_ended: bool,
    /// What follows a [`Seam`], until all before it is counted.
    sequel: Option<Vec<u8>>,
}

impl<'a> ChunkReader<'a> {
    pub(super) fn new(reader: &'a mut dyn Read, cut: Cut) -> Self {
        Self { reader, cut, overlap: Vec::new(), offset: 0, counted: 0, has_ended: false, sequel: None }
    }

    /// Times the read, and fails if the text ends inside a slot. `spare` is the buffer of an earlier chunk.
    pub(super) fn next_checked(
        &mut self,
        spare: Option<Vec<u8>>,
        device: &Device,
        options: &CountOptions,
    ) -> Result<Chunk<Vec<u8>>> {
        let chunk = device.timed(Phase::Read, || self.next(spare))?;
        if chunk.is_last {
            options.check_slots(chunk.offset + chunk.len as u64)?;
        }
        Ok(chunk)
    }

    fn next(&mut self, spare: Option<Vec<u8>>) -> Result<Chunk<Vec<u8>>> {
        let mut buffer = spare.map_or_else(|| HostBuffer::zeroed_vec(self.cut.capacity()), Ok)?;
        let (mut len, wanted) = (self.overlap.len(), self.counted + self.cut.size + self.cut.reach);
        buffer[..len].copy_from_slice(&self.overlap);
        while len < wanted && !self.has_ended && self.sequel.is_none() {
            match self.reader.read(&mut buffer[len..wanted]) {
                Ok(0) => self.has_ended = true,
                Ok(count) => len += count,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(unreadable(error)),
                Err(error) => {
                    if let Some(Seam(rest)) = error.downcast().ok().filter(|_| len > 0) {
                        lock(&rest)
                            .as_mut()
                            .take(self.cut.reach as u64)
                            .read_to_end(self.sequel.insert(Vec::new()))
                            .map_err(unreadable)?;
                    }
                }
            }
        }
        let (starts, offset) = (self.counted..len.min(self.counted + self.cut.size), self.offset);
        let (is_spent, sequel) = (starts.end == len, self.sequel.as_deref());
        let passed = if is_spent { len } else { starts.end.saturating_sub(LONGEST_CHARACTER) };
        buffer[passed..len].clone_into(&mut self.overlap);
        (self.offset, self.counted) = (offset + passed as u64, starts.end - passed);
        len += sequel.unwrap_or_default().read(&mut buffer[len..wanted]).map_err(unreadable)?;
        self.sequel.take_if(|_| is_spent);
        Ok(Chunk { buffer, len, is_last: is_spent && self.has_ended, starts, offset })
    }
}

fn unreadable(error: io::Error) -> Error {
    error
        .downcast()
        .unwrap_or_else(|error| Error::with_source(ErrorKind::Io, format!("cannot read the text: {error}"), error))
}
