//! The streams and the pinned memory that a pipeline's chunks pass through.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use twinpath_core::Result;
use twinpath_core::backend::threads::lock;

use crate::memory::PinnedMemory;
use crate::stream::{Event, Stream};

/// The idle pipes, which are kept, since pinning is slower than copying. A job takes one for itself.
#[derive(Default)]
pub(crate) struct Pipes(pub(super) Mutex<Vec<Pipe>>);

impl Pipes {
    /// Closes the idle pipes.
    pub(crate) fn release(&self) {
        lock(&self.0).clear();
    }
}

pub(super) struct Pipe {
    pub(super) up: Stream,
    pub(super) down: Stream,
    /// One for each block of a job.
    pub(super) slots: Vec<Slot>,
}

pub(super) struct Slot {
    pub(super) memory: PinnedMemory,
    pub(super) bytes: usize,
    pub(super) uploaded: Event,
    pub(super) computed: Event,
    pub(super) downloaded: Event,
}

impl Slot {
    pub(super) fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        let context = stream.context();
        Ok(Self {
            memory: PinnedMemory::new(context, bytes)?,
            bytes,
            uploaded: Event::new(context)?,
            computed: Event::new(context)?,
            downloaded: Event::new(context)?,
        })
    }

    pub(super) fn start(&self) -> *mut MaybeUninit<u8> {
        self.memory.start().cast()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        // After a failure, copies may still be using the slots and the job's blocks.
        let _ = (self.up.synchronize(), self.down.synchronize());
    }
}
