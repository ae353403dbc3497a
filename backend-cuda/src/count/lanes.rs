//! The streams and the pinned memory that text passes through.

use std::sync::Mutex;

use twinpath_core::backend::threads::lock;
use twinpath_core::limits::MAX_STREAMS;

use crate::memory::PinnedMemory;
use crate::stream::{Event, Stream};

/// The lanes, each opened when it is first needed and then kept, since pinning is slower than copying.
pub(crate) struct TextLanes {
    pub(super) lanes: [Mutex<Option<Lane>>; MAX_STREAMS],
    /// Keeps one lane's wait for its copy out of the time that is measured for another's kernel.
    pub(super) turn: Mutex<()>,
}

pub(super) struct Lane {
    pub(super) stream: Stream,
    /// With its size.
    pub(super) pinned: Option<(PinnedMemory, usize)>,
    pub(super) copied: Event,
    pub(super) counted: Event,
}

impl Drop for Lane {
    fn drop(&mut self) {
        // A copy may still be reading the pinned memory.
        let _ = self.stream.synchronize();
    }
}

impl TextLanes {
    pub(crate) fn new() -> Self {
        Self { lanes: std::array::from_fn(|_| Mutex::new(None)), turn: Mutex::new(()) }
    }

    /// Closes the lanes.
    pub(crate) fn release(&self) {
        for lane in &self.lanes {
            let mut lane = lock(lane);
            // A count in progress would find a new lane, which knows nothing of the kernel that reads its memory.
            let _ = lane.take().map(|lane| lane.counted.synchronize());
        }
    }
}
