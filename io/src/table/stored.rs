//! A file that can be read many times, at any place, by several threads.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_buffer::{Buffer, MutableBuffer};
use memmap2::{Mmap, MmapOptions};
use twinpath_core::Result;

use crate::error::{failed, malformed};

#[derive(Clone, Debug)]
pub(super) struct StoredFile {
    file: Arc<File>,
    /// A descriptor that was handed down need not be at its start.
    start: u64,
    len: u64,
}

impl StoredFile {
    /// `-` is standard input. That, and any other pipe, is first copied to a temporary file.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Self::spool(io::stdin().lock());
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        // The files in /proc report no size.
        if !metadata.is_file() || metadata.len() == 0 {
            return Self::spool(file);
        }
        let start = file.stream_position()?;
        Ok(Self { file: Arc::new(file), start, len: metadata.len().saturating_sub(start) })
    }

    fn spool(mut pipe: impl Read) -> io::Result<Self> {
        let mut copy = || -> io::Result<Self> {
            let mut file = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
            let len = io::copy(&mut pipe, &mut file)?;
            Ok(Self { file: Arc::new(file.into_inner()?), start: 0, len })
        };
        let what = || format!("copying it to a temporary file in {} failed", std::env::temp_dir().display());
        copy().map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", what())))
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn starts_with(&self, magic: &[u8]) -> Result<bool> {
        Ok(magic.len() as u64 <= self.len && self.buffer(0..magic.len() as u64)?.as_slice() == magic)
    }

    pub(super) fn ends_with(&self, magic: &[u8]) -> Result<bool> {
        let Some(start) = self.len.checked_sub(magic.len() as u64) else { return Ok(false) };
        Ok(self.buffer(start..self.len)?.as_slice() == magic)
    }

    /// The bytes that the file itself says are at `start`. They are checked before any memory is taken for them.
    pub(super) fn range(&self, start: impl TryInto<u64>, len: impl TryInto<u64>) -> Result<Range<u64>> {
        let range = start.try_into().ok().zip(len.try_into().ok());
        let range = range.and_then(|(start, len): (u64, u64)| Some(start..start.checked_add(len)?));
        range
            .filter(|range| range.end <= self.len)
            .ok_or_else(|| malformed("it is cut off or damaged: it refers to data past its end"))
    }

    /// Aligned for any Arrow type.
    pub(super) fn buffer(&self, range: Range<u64>) -> Result<Buffer> {
        let len = (range.end - range.start) as usize;
        // Unlike Arrow's own, this allocation does not fill fresh pages with zeros.
        let mut buffer = MutableBuffer::from(vec![0_i128; len.div_ceil(size_of::<i128>())]);
        buffer.truncate(len);
        self.from(range.start).read_exact(&mut buffer).map_err(failed)?;
        Ok(buffer.into())
    }

    /// The same, but a large range is mapped, so that the system may drop what is not in use.
    pub(super) fn map(&self, range: Range<u64>) -> Result<(Buffer, Option<Arc<Mmap>>)> {
        let len = (range.end - range.start) as usize;
        if len < 4 << 20 {
            return Ok((self.buffer(range)?, None));
        }
        // SAFETY: twinpath replaces files and never writes into them. `docs/tables.md` asks the same of others.
        let map = unsafe { MmapOptions::new().offset(self.start + range.start).len(len).map(&*self.file) };
        let map = Arc::new(map.map_err(failed)?);
        // SAFETY: the buffer keeps the map, and so these bytes, alive.
        Ok((unsafe { Buffer::from_custom_allocation(NonNull::from(&map[..]).cast(), len, map.clone()) }, Some(map)))
    }

    pub(super) fn from(&self, position: u64) -> Section {
        Section { file: self.clone(), position, bytes_read: Arc::default() }
    }
}

/// Reads on from a position of its own, and not past the length that the file had when it was opened.
pub(super) struct Section {
    file: StoredFile,
    position: u64,
    pub(super) bytes_read: Arc<AtomicU64>,
}

impl Read for Section {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let len = self.file.len.saturating_sub(self.position).min(bytes.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let (file, bytes, position) = (&*self.file.file, &mut bytes[..len], self.file.start + self.position);
        let count = crate::input::read_at(file, bytes, position)?;
        if count == 0 {
            return Err(io::Error::other("it became shorter while it was being read"));
        }
        self.position += count as u64;
        self.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
