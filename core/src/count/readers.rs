//! Counting several readers at once, each on a thread of its own.

use std::io::Read;
use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::KeywordCounter;
use super::chunks::{Chunk, ChunkReader, Cut};
use super::options::MOST_FEEDERS;
use super::stream::{Progress, Stream, no_thread, report};
use crate::backend::threads::{lock, spawn};
use crate::error::Result;

/// What a reading thread hands to the calling one.
enum Delivery {
    /// The device's streams have taken this many bytes.
    Counted(usize),
    /// A device that reads host memory counts on threads of its own, so the reader goes on meanwhile.
    Uncounted(Chunk<Vec<u8>>),
}

impl KeywordCounter {
    pub(super) fn stream_readers(
        &mut self,
        readers: Vec<impl Read + Send>,
        cut: Cut,
        streams: usize,
        progress: Progress,
    ) -> Result<()> {
        let threads = readers.len().min(streams).min(MOST_FEEDERS);
        self.all_or_nothing(cut, streams, |counter, opened| {
            if streams > 1 {
                return counter.read_together(readers, threads, cut, opened, progress);
            }
            readers.into_iter().try_for_each(|mut reader| {
                let mut chunks = ChunkReader::new(&mut reader, cut);
                let mut next = |spare| {
                    let chunk = chunks.next_checked(spare, counter.device(), &counter.options)?;
                    report(progress, chunk.starts.len()).map(|()| chunk)
                };
                counter.read_in_turn(next(None)?, &mut next, opened.first())
            })
        })
    }

    fn read_together(
        &self,
        readers: Vec<impl Read + Send>,
        threads: usize,
        cut: Cut,
        streams: &[Stream],
        progress: Progress,
    ) -> Result<()> {
        let (readers, spares) = (Mutex::new(readers.into_iter()), Mutex::new(Vec::new()));
        // It ends early once nobody listens, which is how a failure stops the other threads.
        let read = |thread: usize, sender: &SyncSender<Result<Delivery>>| {
            let (mut own_streams, mut own_buffer) = (streams.iter().skip(thread).step_by(threads).cycle(), None);
            for mut reader in std::iter::from_fn(|| lock(&readers).next()) {
                let (mut chunks, mut is_last) = (ChunkReader::new(&mut reader, cut), false);
                while !is_last {
                    let spare = own_buffer.take().or_else(|| lock(&spares).pop());
                    let chunk = chunks.next_checked(spare, self.device(), &self.options)?;
                    is_last = chunk.is_last;
                    let delivery = match own_streams.next() {
                        None => Delivery::Uncounted(chunk),
                        stream => {
                            self.count_chunk(&chunk, stream)?;
                            own_buffer = Some(chunk.buffer);
                            Delivery::Counted(chunk.starts.len())
                        }
                    };
                    if sender.send(Ok(delivery)).is_err() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            // A waiting delivery may hold a buffer, so those do not queue up.
            let (sender, deliveries) = mpsc::sync_channel(streams.len());
            for (thread, sender) in std::iter::repeat_n(sender, threads).enumerate() {
                let serve = move || read(thread, &sender).unwrap_or_else(|error| drop(sender.send(Err(error))));
                spawn(scope, serve).map_err(no_thread)?;
            }
            deliveries.into_iter().try_for_each(|delivery| match delivery? {
                Delivery::Counted(bytes) => report(progress, bytes),
                Delivery::Uncounted(chunk) => {
                    self.count_chunk(&chunk, None)?;
                    lock(&spares).push(chunk.buffer);
                    report(progress, chunk.starts.len())
                }
            })
        })
    }
}
