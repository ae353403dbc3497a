//! Copies between the host and the GPU.
//!
//! The driver stages ordinary memory through one thread, at a fraction of the bus's speed. So a large copy is cut
//! into chunks, and several threads each pass theirs through a lane of pinned memory.

mod landing;
pub(crate) mod staging;

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{CUmemorytype, CUpointer_attribute};
use twinpath_core::backend::threads::with_helpers;
use twinpath_core::backend::{Download, Upload};
use twinpath_core::{Phase, Result};

use self::staging::{CHUNK, Lane};
use crate::CudaBackend;
use crate::context::Handle;
use crate::driver::call;
use crate::stream::{Event, Stream};

/// A lane pays for its thread from this many bytes. A smaller copy is left to the driver.
const BYTES_PER_LANE: usize = 2 << 20;

/// A part of a copy, and the slot of the lane that it passes through.
#[derive(Clone, Copy)]
struct Chunk {
    offset: usize,
    bytes: usize,
    slot: usize,
}

impl CudaBackend {
    pub(crate) fn copy_up(&self, job: Upload<'_>) -> Result<()> {
        let (source, destination, stream) = (job.source, job.destination.address(), &self.stream);
        if !self.needs_staging(source.as_ptr(), source.len())? {
            // SAFETY: the core checked the ranges, and the copy is waited for.
            return self.copy_directly(Phase::Upload, || unsafe {
                stream.copy_to_device(destination, source.as_ptr(), source.len())
            });
        }
        self.upload_by(destination, source.len(), |stream, destination| self.stage_up(source, stream, destination))
    }

    fn stage_up(&self, source: &[u8], stream: &Stream, destination: usize) -> Result<()> {
        self.copy_in_lanes(stream, Phase::Upload, source.len(), |lane, chunks| {
            for Chunk { offset, bytes, slot } in chunks {
                lane.slot_free[slot].synchronize()?;
                // SAFETY: the chunk is inside both ranges and fits the slot, which is ours until its event passes.
                unsafe {
                    ptr::copy_nonoverlapping(source[offset..].as_ptr(), lane.slot(slot), bytes);
                    stream.copy_to_device(destination + offset, lane.slot(slot), bytes)?;
                }
                lane.slot_free[slot].record(stream)?;
            }
            lane.slot_free.iter().try_for_each(Event::synchronize)
        })
    }

    pub(crate) fn copy_down(&self, job: Download<'_>) -> Result<()> {
        let (source, len, stream) = (job.source.address(), job.destination.len(), &self.stream);
        let destination = &Handle(job.destination.as_mut_ptr().cast::<u8>());
        if !self.needs_staging(destination.0, len)? {
            // SAFETY: the core checked the ranges, and the copy is waited for.
            return self.copy_directly(Phase::Download, || unsafe { stream.copy_to_host(destination.0, source, len) });
        }
        self.copy_in_lanes(stream, Phase::Download, len, |lane, chunks| {
            let mut arriving: Option<Chunk> = None;
            for next in chunks.map(Some).chain([None]) {
                if let Some(Chunk { offset, bytes, slot }) = next {
                    // SAFETY: the chunk is inside the source and fits the slot, which was emptied in the last round.
                    unsafe { stream.copy_to_host(lane.slot(slot), source + offset, bytes) }?;
                    lane.slot_free[slot].record(stream)?;
                }
                if let Some(Chunk { offset, bytes, slot }) = std::mem::replace(&mut arriving, next) {
                    lane.slot_free[slot].synchronize()?;
                    let Handle(start) = *destination;
                    // SAFETY: the slot is filled, and no other thread has this chunk of the destination.
                    unsafe { ptr::copy_nonoverlapping(lane.slot(slot), start.add(offset), bytes) };
                }
            }
            Ok(())
        })
    }

    /// Whether the memory is large and not pinned, by us or by another library.
    fn needs_staging(&self, host: *const u8, bytes: usize) -> Result<bool> {
        Ok(bytes >= BYTES_PER_LANE && !self.is_pinned(host)?)
    }

    pub(crate) fn is_pinned(&self, host: *const u8) -> Result<bool> {
        let (mut attribute, mut memory_type) = (CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0_u32);
        let mut result = (&raw mut memory_type).cast();
        self.stream
            .context()
            // SAFETY: this attribute is a u32, and any address may be asked about.
            .enter(|| unsafe { call!(cuPointerGetAttributes(1, &mut attribute, &mut result, host.addr() as u64)) })?;
        Ok(memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as u32)
    }

    pub(crate) fn copy_directly(&self, phase: Phase, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        let queued = self.timeline.time(&self.stream, phase, queue);
        // Also after an error: the copy may be queued, and the host memory is only borrowed.
        queued.and(self.stream.synchronize())
    }

    /// Runs `work` for each lane on a thread of its own. It must leave its lane with no copy pending, or fail.
    fn copy_in_lanes(
        &self,
        stream: &Stream,
        phase: Phase,
        len: usize,
        work: impl Fn(&Lane, &mut dyn Iterator<Item = Chunk>) -> Result<()> + Sync,
    ) -> Result<()> {
        let lanes = (len / BYTES_PER_LANE).clamp(1, self.staging.lanes.len());
        let pinned_lane = |index| -> Result<_> {
            let mut lane = self.staging.lane(index);
            if lane.is_none() {
                *lane = Some(self.timeline.stopwatch.time(Phase::Allocate, || Lane::new(&self.stream))?);
            }
            Ok(lane)
        };
        // Locked in order, so two transfers cannot deadlock.
        let guards = (0..lanes).map(pinned_lane).collect::<Result<Vec<_>>>()?;

        // A lane's first copy overlaps nothing, so a small transfer takes smaller chunks.
        let chunk = (len / lanes / 4).next_multiple_of(4096).min(CHUNK);
        let next_offset = AtomicUsize::new(0);
        let run = |lane: &Lane| {
            let offsets =
                std::iter::repeat_with(|| next_offset.fetch_add(chunk, Relaxed)).take_while(|&offset| offset < len);
            let mut chunks = offsets.enumerate().map(|(count, offset)| Chunk {
                offset,
                bytes: chunk.min(len - offset),
                slot: count % 2,
            });
            work(lane, &mut chunks).inspect_err(|_| {
                next_offset.fetch_max(len, Relaxed);
                let _ = stream.synchronize();
            })
        };
        let mut lanes = guards.iter().filter_map(|guard| guard.as_ref());
        let own = lanes.next().expect("there is at least one lane");
        self.timeline.time(stream, phase, || with_helpers(lanes, run, || run(own), Result::and))
    }
}
