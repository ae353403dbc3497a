//! Counting keywords in text that arrives from the host in chunks.
//!
//! Each chunk passes through the pinned memory of a lane, and a stream for copies. The backend's own stream waits for the
//! copy and runs the kernel, so other lanes copy meanwhile.

pub(crate) mod lanes;

use std::ptr;

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{CountKeywords, Upload};
use twinpath_core::{Phase, Result};
use twinpath_kernels::count::plan;

use self::lanes::Lane;
use crate::CudaBackend;
use crate::memory::PinnedMemory;

/// Pinned memory comes in steps, so that chunks which differ by a few bytes share it.
const PINNING_STEP: usize = 64 << 10;

pub(crate) fn stream(backend: &CudaBackend, text: Upload<'_>, job: &CountKeywords<'_>, index: usize) -> Result<()> {
    let mut lane = lock(&backend.text_lanes.lanes[index]);
    let lane = match &mut *lane {
        Some(lane) => lane,
        None => lane.insert(backend.text_lanes.open_lane(backend.stream.context())?),
    };
    // After a failure nothing else orders the copy before the memory on either side is freed.
    lane.pass(backend, text, job).inspect_err(|_| drop(lane.stream.synchronize()))
}

impl Lane {
    fn pass(&mut self, backend: &CudaBackend, text: Upload<'_>, job: &CountKeywords<'_>) -> Result<()> {
        self.counted.synchronize()?;
        let is_pinned = backend.is_pinned(text.source.as_ptr())?;
        let source = if is_pinned { text.source.as_ptr() } else { self.stage(backend, text.source)? };
        let turn = backend.timeline.stopwatch.is_on().then(|| lock(&backend.text_lanes.turn));
        // SAFETY: the core checked the ranges, and the last kernel on the destination has finished. The lane's memory
        // stays as it is until `counted` passes, and a copy from the caller's is waited for below.
        backend.timeline.time(&self.stream, Phase::Upload, || unsafe {
            self.stream.copy_to_device(text.destination.address(), source, text.source.len())
        })?;
        self.copied.record(&self.stream)?;
        backend.stream.wait_for(&self.copied)?;
        backend.launch(&plan(job, backend.chip)?)?;
        self.counted.record(&backend.stream)?;
        drop(turn);
        if is_pinned { self.copied.synchronize() } else { Ok(()) }
    }

    fn stage(&mut self, backend: &CudaBackend, bytes: &[u8]) -> Result<*const u8> {
        self.pinned.take_if(|(_, size)| *size < bytes.len());
        let (memory, _) = match &mut self.pinned {
            Some(pinned) => pinned,
            None => {
                let size = bytes.len().next_multiple_of(PINNING_STEP);
                let pin = || PinnedMemory::new(self.stream.context(), size);
                self.pinned.insert((backend.timeline.stopwatch.time(Phase::Allocate, pin)?, size))
            }
        };
        // SAFETY: the memory is large enough, and no copy is reading it.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), memory.start(), bytes.len()) };
        Ok(memory.start())
    }
}
