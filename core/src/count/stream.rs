//! Passing chunks to a device from several threads, the feeders.
//!
//! Here only the calling thread reads and reports progress, so neither a reader nor a callback has to be `Send`.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;

use ndarray::Ix1;

use super::KeywordCounter;
use super::chunks::{Chunk, ChunkReader, Cut};
use super::options::MOST_FEEDERS;
use crate::backend::Upload;
use crate::backend::threads::{lock, spawn, with_helpers};
use crate::error::{Error, Result, bail};
use crate::{DType, Vector};

pub(super) type Progress<'p> = &'p mut dyn FnMut(u64) -> ControlFlow<()>;

/// Gives the next chunk of a reader, and may be handed the buffer of an earlier one.
type NextChunk<'n> = &'n mut dyn FnMut(Option<Vec<u8>>) -> Result<Chunk<Vec<u8>>>;

/// A stream's number, and the device memory that its chunks pass through.
pub(super) type Stream = (usize, Vector<u8>);

impl KeywordCounter {
    pub(super) fn stream_slice(&mut self, text: &[u8], cut: Cut, streams: usize, progress: Progress) -> Result<()> {
        if text.len() <= cut.size {
            report(progress, text.len())?;
            return self.count_chunk(&cut.of_slice(text, 0), None);
        }
        let streams = streams.min(text.len().div_ceil(cut.size));
        self.all_or_nothing(cut, streams, |counter, streams| counter.share_slice(text, cut, streams, progress))
    }

    pub(super) fn stream_reader(&mut self, mut chunks: ChunkReader, streams: usize, progress: Progress) -> Result<()> {
        let (device, options, cut) = (self.device().clone(), self.options.clone(), chunks.cut);
        let mut next = |spare| {
            let chunk = chunks.next_checked(spare, &device, &options)?;
            report(progress, chunk.starts.len()).map(|()| chunk)
        };
        let first = next(None)?;
        if first.is_last {
            return self.count_chunk(&first, None);
        }
        self.all_or_nothing(cut, streams, |counter, opened| match streams {
            1 => counter.read_in_turn(first, &mut next, opened.first()),
            _ => counter.read_ahead(first, &mut next, opened),
        })
    }

    /// Opens the streams for `work`, and takes its counts back if it fails.
    pub(super) fn all_or_nothing(
        &mut self,
        cut: Cut,
        streams: usize,
        work: impl FnOnce(&Self, &[Stream]) -> Result<()>,
    ) -> Result<()> {
        let device = self.device();
        let needed = if device.backend().shares_host_memory() { 0 } else { streams };
        let open = |index| Ok((index, device.uninit::<u8, Ix1>(DType::U8, &[cut.capacity()])?));
        let (streams, before) = ((0..needed).map(open).collect::<Result<Vec<_>>>()?, self.counts.to_array()?);
        // Queued work may still be using the streams' memory for the array that had it before.
        device.synchronize()?;
        work(self, &streams).inspect_err(|_| self.counts = before)
    }

    /// Feeders take chunks as they come free, and the calling thread is one of them.
    fn share_slice(&self, text: &[u8], cut: Cut, streams: &[Stream], progress: Progress) -> Result<()> {
        let (feeders, taken) = (feeders(streams), AtomicUsize::new(0));
        let feed = |feeder: usize, before_chunk: &mut dyn FnMut(usize) -> Result<()>| {
            let mut own_streams = streams.iter().skip(feeder).step_by(feeders).cycle();
            let starts = std::iter::repeat_with(|| taken.fetch_add(cut.size, Relaxed));
            let result = starts.take_while(|&start| start < text.len()).try_for_each(|start| {
                before_chunk(start)?;
                self.count_chunk(&cut.of_slice(text, start), own_streams.next())
            });
            // After a failure this stops the others.
            taken.fetch_max(text.len(), Relaxed);
            result
        };
        let mut reported = 0;
        let mut report_up_to = |end: usize| report(progress, end - std::mem::replace(&mut reported, end));
        let help = |feeder| feed(feeder, &mut |_| Ok(()));
        with_helpers(1..feeders, help, || feed(0, &mut report_up_to), Result::and)?;
        report_up_to(text.len())
    }

    pub(super) fn read_in_turn(
        &self,
        mut chunk: Chunk<Vec<u8>>,
        next: NextChunk,
        stream: Option<&Stream>,
    ) -> Result<()> {
        loop {
            self.count_chunk(&chunk, stream)?;
            if chunk.is_last {
                return Ok(());
            }
            chunk = next(Some(chunk.buffer))?;
        }
    }

    /// The calling thread reads, and hands each chunk to a feeder.
    fn read_ahead(&self, first: Chunk<Vec<u8>>, next: NextChunk, streams: &[Stream]) -> Result<()> {
        let (feeders, failure) = (feeders(streams), OnceLock::new());
        let (spare_sender, spares) = mpsc::channel();
        let read = thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel::<Chunk<Vec<u8>>>(1);
            // Only the feeders hold the receiver, so sending fails rather than hangs once they are gone.
            let receiver = Arc::new(Mutex::new(receiver));
            for (feeder, receiver) in std::iter::repeat_n(receiver, feeders).enumerate() {
                let (failure, spare_sender) = (&failure, spare_sender.clone());
                let mut own_streams = streams.iter().skip(feeder).step_by(feeders).cycle();
                let receive = move || lock(&receiver).recv().ok();
                let feed = move || {
                    while let Some(chunk) = receive().filter(|_| failure.get().is_none()) {
                        if let Err(error) = self.count_chunk(&chunk, own_streams.next()) {
                            failure.get_or_init(|| error);
                        }
                        spare_sender.send(chunk.buffer).expect("the receiver outlives the feeders");
                    }
                };
                spawn(scope, feed).map_err(no_thread)?;
            }
            let mut chunk = first;
            loop {
                let is_last = chunk.is_last;
                if sender.send(chunk).is_err() || is_last || failure.get().is_some() {
                    return Ok(());
                }
                chunk = next(spares.try_recv().ok())?;
            }
        });
        failure.into_inner().map_or(read, Err)
    }

    pub(super) fn count_chunk(&self, chunk: &Chunk<impl AsRef<[u8]>>, stream: Option<&Stream>) -> Result<()> {
        if chunk.starts.is_empty() {
            return Ok(());
        }
        let (backend, bytes, starts) =
            (self.device().backend(), &chunk.buffer.as_ref()[..chunk.len], chunk.starts.clone());
        let Some((index, memory)) = stream else {
            let text = self.device().borrow(bytes)?;
            return backend.count_keywords(&self.job(text.place(), chunk.len, starts, chunk.offset));
        };
        let upload = Upload { destination: memory.place(), source: bytes };
        backend.upload_and_count_keywords(upload, &self.job(memory.place(), chunk.len, starts, chunk.offset), *index)
    }
}

/// One is enough for a device that reads host memory, which has no streams and threads of its own.
fn feeders(streams: &[Stream]) -> usize {
    streams.len().clamp(1, thread::available_parallelism().map_or(1, NonZero::get).min(MOST_FEEDERS))
}

pub(super) fn report(progress: Progress, bytes: usize) -> Result<()> {
    match progress(bytes as u64) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => bail!(Interrupted, "the count was interrupted"),
    }
}

pub(super) fn no_thread(error: Error) -> Error {
    error.context("cannot count with more than one stream")
}
