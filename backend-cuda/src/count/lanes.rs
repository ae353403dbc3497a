//! The stream and the pinned memory that text passes through.

use std::sync::{Arc, Mutex, Weak};

use twinpath_core::Result;
use twinpath_core::backend::threads::lock;
use twinpath_core::limits::MAX_STREAMS;

use crate::context::Context;
use crate::memory::PinnedMemory;
use crate::stream::{Event, Stream};

/// The lanes, each opened when it is first needed and then kept, since pinning is slower than copying.
pub(crate) struct TextLanes {
    pub(super) lanes: [Mutex<Option<Lane>>; MAX_STREAMS],
    /// All lanes copy through it. With a stream each, a count takes up to a tenth longer.
    stream: Mutex<Weak<Stream>>,
    /// Keeps other lanes' work out of the times that are measured for one lane's. Always taking it would be slower.
    pub(super) turn: Mutex<()>,
}

pub(super) struct Lane {
    pub(super) stream: Arc<Stream>,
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
        Self { lanes: std::array::from_fn(|_| Mutex::new(None)), stream: Mutex::default(), turn: Mutex::new(()) }
    }

    pub(super) fn open_lane(&self, context: &Arc<Context>) -> Result<Lane> {
        let mut shared = lock(&self.stream);
        let stream = shared.upgrade().map_or_else(|| Stream::new(context).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&stream);
        Ok(Lane { stream, pinned: None, copied: Event::new(context)?, counted: Event::new(context)? })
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
