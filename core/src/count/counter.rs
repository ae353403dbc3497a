//! The counter that users hold.

use std::fmt;
use std::io::Read;
use std::num::NonZero;
use std::ops::{ControlFlow, Deref, Range};

use ndarray::Dimension;

use super::Keywords;
use super::chunks::{ChunkReader, Cut};
use super::options::{CountOptions, MOST_FEEDERS};
use crate::backend::{Buffer, CountKeywords, Place};
use crate::error::Result;
use crate::{AsView, Device, Vector};

/// Adds up how often each keyword occurs in the texts that it is given.
///
/// The end of each text ends a match. A call that fails or is interrupted adds nothing.
pub struct KeywordCounter {
    keywords: Keywords,
    /// The table's words where the device can read them.
    table_words: Buffer,
    pub(super) counts: Vector<u64>,
    pub(super) options: CountOptions,
}

impl Device {
    /// A counter that starts from zero.
    pub fn keyword_counter(&self, keywords: &Keywords, options: &CountOptions) -> Result<KeywordCounter> {
        options.check()?;
        options.width.map(|width| keywords.check_fit(width)).transpose()?;
        let table = keywords.table();
        let table_words = match self.backend().shares_host_memory() {
            true => Buffer::new(table.words.as_ptr().expose_provenance(), keywords.clone()),
            false => self.upload(&table.words)?.access.0.buffer,
        };
        let counts = self.zeros(table.counts as usize + 1)?;
        Ok(KeywordCounter { keywords: keywords.clone(), table_words, counts, options: options.clone() })
    }

    /// Counts keywords in one text in host memory. For anything more, take a [counter](Self::keyword_counter).
    pub fn count_keywords(&self, keywords: &Keywords, text: impl AsRef<[u8]>) -> Result<Counts> {
        let mut counter = self.keyword_counter(keywords, &CountOptions::new())?;
        counter.add(text)?;
        counter.counts()
    }
}

impl KeywordCounter {
    /// Counts UTF-8 text in host memory.
    pub fn add(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.add_with_progress(text, |_| ControlFlow::Continue(()))
    }

    /// The same. Between chunks, `progress` is told the bytes since its last call, on the calling thread. It may break
    /// off the count, which gives an error of kind [`Interrupted`](crate::ErrorKind::Interrupted).
    pub fn add_with_progress(
        &mut self,
        text: impl AsRef<[u8]>,
        mut progress: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<()> {
        let text = text.as_ref();
        self.options.check_slots(text.len() as u64)?;
        let (cut, streams) = self.flow(Origin::Memory);
        self.stream_slice(text, cut, streams, &mut progress)
    }

    /// Counts all the UTF-8 text that a reader gives, in memory that does not grow with it. It needs no buffering.
    pub fn add_reader(&mut self, reader: impl Read) -> Result<()> {
        self.add_reader_with_progress(reader, |_| ControlFlow::Continue(()))
    }

    /// The same, with `progress` as in [`add_with_progress`](Self::add_with_progress).
    pub fn add_reader_with_progress(
        &mut self,
        mut reader: impl Read,
        mut progress: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<()> {
        let (cut, streams) = self.flow(Origin::Reader);
        self.stream_reader(ChunkReader::new(&mut reader, cut), streams, &mut progress)
    }

    /// Counts the texts of several readers, up to 16 at a time, each on a thread of its own.
    pub fn add_readers(&mut self, readers: impl IntoIterator<Item = impl Read + Send>) -> Result<()> {
        self.add_readers_with_progress(readers, |_| ControlFlow::Continue(()))
    }

    /// The same, with `progress` as in [`add_with_progress`](Self::add_with_progress).
    pub fn add_readers_with_progress(
        &mut self,
        readers: impl IntoIterator<Item = impl Read + Send>,
        mut progress: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut readers = Vec::from_iter(readers);
        if readers.len() <= 1 {
            return readers.pop().map_or(Ok(()), |reader| self.add_reader_with_progress(reader, progress));
        }
        let (cut, streams) = self.flow(Origin::Readers(readers.len().min(MOST_FEEDERS)));
        self.stream_readers(readers, cut, streams, &mut progress)
    }

    /// Counts UTF-8 text that is on the device: the array's bytes in C order.
    pub fn add_array<D: Dimension>(&mut self, text: impl AsView<u8, D>) -> Result<()> {
        let text = &text.as_view();
        self.device().check_same(text.device(), "count")?;
        self.options.check_slots(text.len() as u64)?;
        if text.is_empty() {
            return Ok(());
        }
        let packed = if text.is_contiguous() { None } else { Some(text.to_array()?) };
        let place = packed.as_ref().map_or(text.place(), |packed| packed.place());
        self.device().backend().count_keywords(&self.job(place, text.len(), 0..text.len(), 0))
    }

    /// Waits for queued work, and gives the counts so far.
    pub fn counts(&self) -> Result<Counts> {
        let in_table = self.counts.to_vec()?;
        Ok(Counts { counts: self.keywords.gather(&in_table), invalid_bytes: in_table[in_table.len() - 1] })
    }

    /// Starts from zero again.
    pub fn reset(&mut self) -> Result<()> {
        self.counts.assign(0_u64)
    }

    /// What is counted.
    pub fn keywords(&self) -> &Keywords {
        &self.keywords
    }

    /// Where it is counted.
    pub fn device(&self) -> &Device {
        self.counts.device()
    }

    /// Whether all text is taken as slots of one width.
    #[doc(hidden)]
    pub fn takes_slots(&self) -> bool {
        self.options.width.is_some()
    }

    /// `offset` is where `text` lies in the whole text.
    pub(super) fn job<'a>(
        &'a self,
        text: Place<'a>,
        len: usize,
        starts: Range<usize>,
        offset: u64,
    ) -> CountKeywords<'a> {
        let width = self.options.width.and_then(NonZero::new);
        CountKeywords {
            text,
            len,
            starts,
            width,
            phase: width.map_or(0, |width| (offset % width.get() as u64) as usize),
            table: self.keywords.table(),
            table_words: Place { buffer: &self.table_words, byte_offset: 0 },
            counts: self.counts.place(),
        }
    }

    /// The chunks and the number of streams.
    fn flow(&self, origin: Origin) -> (Cut, usize) {
        let backend = self.device().backend();
        let (size, streams) = match (backend.shares_host_memory(), origin) {
            // Nothing is copied, so chunks only set how often progress is reported.
            (true, Origin::Memory) => (64 << 20, 1),
            (true, Origin::Reader) => (16 << 20, 2),
            (true, Origin::Readers(threads)) => (8 << 20, threads + 1),
            // Two streams for each thread that fills pinned memory, in chunks that stay in its cache.
            (false, Origin::Memory) => (2 << 20, 32),
            (false, Origin::Reader) => (2 << 20, 4),
            (false, Origin::Readers(threads)) => (2 << 20, 2 * threads),
        };
        let streams = self.options.streams.unwrap_or(streams);
        let spare = backend.ledger().limit().map_or(u64::MAX, |limit| limit.saturating_sub(backend.ledger().in_use()));
        let within_limit = (spare / 2 / streams as u64).clamp(4096, size) as usize;
        (Cut::new(self.options.chunk_size.unwrap_or(within_limit), self.keywords.reach()), streams)
    }
}

enum Origin {
    Memory,
    Reader,
    Readers(usize),
}

impl fmt::Debug for KeywordCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("KeywordCounter");
        fields.field("keywords", &self.keywords).field("device", self.device()).finish_non_exhaustive()
    }
}

/// A slice with the count of each keyword, in the order in which they were given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts {
    counts: Vec<u64>,
    invalid_bytes: u64,
}

impl Counts {
    /// The bytes of the text that were not valid UTF-8. If there are any, it is likely in another encoding.
    pub fn invalid_bytes(&self) -> u64 {
        self.invalid_bytes
    }
}

impl Deref for Counts {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.counts
    }
}
