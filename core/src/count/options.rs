//! The settings of a count.

use crate::backend::ByteSize;
use crate::error::{Result, bail};
use crate::limits::{MAX_CHUNK_BYTES, MAX_STREAMS};

/// It takes this many threads, each filling pinned memory, to keep up with a plain upload.
pub(super) const MOST_FEEDERS: usize = 16;

/// How text is laid out, and how it flows to the device. Streams and chunks never change a count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CountOptions {
    pub(super) width: Option<usize>,
    pub(super) streams: Option<usize>,
    pub(super) chunk_size: Option<usize>,
}

impl CountOptions {
    /// Running text, with streams and chunks that suit the device.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes all text as slots of this many bytes, padded with NULs. A slot's end ends a match.
    pub fn width(self, bytes: usize) -> Self {
        Self { width: Some(bytes), ..self }
    }

    /// Sets the number of chunks that may be on their way at once. With 1, each waits for the one before.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: Some(streams), ..self }
    }

    /// Sets the bytes of a chunk.
    pub fn chunk_size(self, bytes: usize) -> Self {
        Self { chunk_size: Some(bytes), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(width) = self.width.filter(|&width| width == 0 || width > isize::MAX as usize) {
            bail!(InvalidArgument, "the width of a slot must be from 1 to {} bytes, not {width}", isize::MAX);
        }
        if let Some(streams) = self.streams.filter(|streams| !(1..=MAX_STREAMS).contains(streams)) {
            bail!(InvalidArgument, "the number of streams must be from 1 to {MAX_STREAMS}, not {streams}");
        }
        if let Some(size) = self.chunk_size.filter(|size| !(1..=MAX_CHUNK_BYTES).contains(size)) {
            let [most, size] = [MAX_CHUNK_BYTES, size].map(|bytes| ByteSize(bytes as u64));
            bail!(InvalidArgument, "the size of a chunk must be from 1 B to {most}, not {size}");
        }
        Ok(())
    }

    pub(super) fn check_slots(&self, bytes: u64) -> Result<()> {
        match self.width.map(|width| (width, bytes % width as u64)) {
            Some((width, rest @ 1..)) => {
                bail!(
                    Shape,
                    "slots of {width} bytes do not divide {bytes} bytes: {rest} are left over; check the width"
                )
            }
            _ => Ok(()),
        }
    }
}
