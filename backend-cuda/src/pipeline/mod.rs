//! Chunks of host data on their way up, through kernels, and down again, all at once.
//!
//! Uploads have one stream and downloads another, so the bus is busy both ways while the backend's own stream
//! computes. Each of several threads has two slots of pinned memory, and fills or empties one while the GPU has the
//! other. A chunk's results come down into the slot that its inputs went up from.

pub(crate) mod pipes;

use std::ops::Range;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use twinpath_core::backend::Pipeline;
use twinpath_core::backend::threads::{lock, with_helpers};
use twinpath_core::{Phase, Result};

use self::pipes::{Pipe, Slot};
use crate::CudaBackend;
use crate::stream::Stream;

/// A thread pays for its start from this many chunks.
const CHUNKS_PER_THREAD: usize = 4;

/// The most neighbouring chunks that a thread takes at once.
const LONGEST_RUN: usize = 16;

pub(crate) fn run(backend: &CudaBackend, job: &Pipeline<'_>) -> Result<()> {
    let threads =
        job.blocks.len().div_ceil(2).min(job.chunks.div_ceil(CHUNKS_PER_THREAD)).min(backend.staging.threads());
    let slots = job.blocks.len().min(2 * threads);
    let pipe = backend.timeline.stopwatch.time(Phase::Allocate, || open(backend, job, slots))?;
    // Queued work may still be using the blocks' memory for the array that had it before.
    backend.stream.synchronize()?;

    let flow = Flow { backend, job, pipe: &pipe, slots, taken: AtomicUsize::new(0), turn: Mutex::new(()) };
    let host_time = with_helpers(1..threads, |index| flow.feed(index), || flow.feed(0), |sum, time| Ok(sum? + time?))?;
    backend.timeline.stopwatch.add(Phase::Convert, host_time / threads as u32);
    lock(&backend.pipes.0).push(pipe);
    Ok(())
}

/// An idle or a new pipe, with this many slots that are large enough.
fn open(backend: &CudaBackend, job: &Pipeline<'_>, slots: usize) -> Result<Pipe> {
    let (idle, context) = (lock(&backend.pipes.0).pop(), backend.stream.context());
    let mut pipe = match idle {
        Some(pipe) => pipe,
        None => Pipe { up: Stream::new(context)?, down: Stream::new(context)?, slots: Vec::new() },
    };
    // In powers of two, so that batches which grow a little pin nothing anew.
    let bytes = job.input_bytes.max(job.output_bytes).next_power_of_two();
    for index in 0..slots {
        match pipe.slots.get_mut(index) {
            Some(slot) if slot.bytes >= bytes => {}
            Some(slot) => *slot = Slot::new(&pipe.up, bytes)?,
            None => pipe.slots.push(Slot::new(&pipe.up, bytes)?),
        }
    }
    Ok(pipe)
}

struct Flow<'a> {
    backend: &'a CudaBackend,
    job: &'a Pipeline<'a>,
    pipe: &'a Pipe,
    slots: usize,
    taken: AtomicUsize,
    /// Lets one thread compile a kernel for all, and keeps one chunk's wait out of the time measured for another.
    turn: Mutex<()>,
}

impl Flow<'_> {
    /// Passes chunks through a thread's slots until none is left. Gives the time spent filling and emptying them.
    fn feed(&self, thread: usize) -> Result<Duration> {
        let job = self.job;
        let own = 2 * thread..self.slots.min(2 * thread + 2);
        let chunks = std::iter::from_fn(|| self.take_run()).flatten();
        // A last round with no chunks empties the slots.
        let rounds = chunks.map(Some).chain(own.clone().map(|_| None));
        let (mut under_way, mut host_time) = ([None; 2], Duration::ZERO);
        let result = own.cycle().zip(rounds).try_for_each(|(index, next)| {
            let (slot, last) = (&self.pipe.slots[index], std::mem::replace(&mut under_way[index % 2], next));
            if last.is_some() {
                slot.downloaded.synchronize()?;
            }
            let start = Instant::now();
            // SAFETY: the slot is large enough, only this thread has it, and its last chunk's download has arrived.
            unsafe {
                if let Some(chunk) = last {
                    job.drain(chunk, slice::from_raw_parts(slot.start(), job.output_bytes));
                }
                if let Some(chunk) = next {
                    job.fill(chunk, slice::from_raw_parts_mut(slot.start(), job.input_bytes));
                }
            }
            host_time += start.elapsed();
            next.map_or(Ok(()), |chunk| self.queue(chunk, index))
        });
        // After a failure this stops the others at the end of their runs.
        self.taken.fetch_max(job.chunks, Relaxed);
        result.map(|()| host_time)
    }

    /// The next chunks. Threads that took single ones would fault in the same huge page of a result, and each would
    /// clear it. Runs get shorter towards the end, so that the threads finish together.
    fn take_run(&self) -> Option<Range<usize>> {
        let end_of = |start: usize| start + ((self.job.chunks - start) / self.slots).clamp(1, LONGEST_RUN);
        let take = |start: usize| (start < self.job.chunks).then(|| end_of(start));
        self.taken.fetch_update(Relaxed, Relaxed, take).ok().map(|start| start..end_of(start))
    }

    /// Queues a chunk's upload, kernels and download. It has been filled into the slot, whose block is free.
    fn queue(&self, chunk: usize, index: usize) -> Result<()> {
        let (Self { backend, job, .. }, Pipe { up, down, slots }) = (self, self.pipe);
        let (slot, block, timeline) = (&slots[index], job.blocks[index], &backend.timeline);
        let serial = timeline.stopwatch.is_on().then(|| lock(&self.turn));
        if job.input_bytes > 0 {
            // SAFETY: both hold that many bytes, and the slot stays as it is until `downloaded` passes.
            timeline.time(up, Phase::Upload, || unsafe {
                up.copy_to_device(block.input.address(), slot.memory.start(), job.input_bytes)
            })?;
        }
        slot.uploaded.record(up)?;
        {
            let _turn = serial.is_none().then(|| lock(&self.turn));
            backend.stream.wait_for(&slot.uploaded)?;
            // SAFETY: the kernels follow the upload, and only this chunk has the block.
            unsafe { job.compute(*backend, chunk, index) }?;
            slot.computed.record(&backend.stream)?;
        }
        down.wait_for(&slot.computed)?;
        // SAFETY: both hold that many bytes, the upload has ended by then, and the slot is not read before `downloaded`.
        timeline.time(down, Phase::Download, || unsafe {
            down.copy_to_host(slot.memory.start(), block.output.address(), job.output_bytes)
        })?;
        slot.downloaded.record(down)
    }
}
