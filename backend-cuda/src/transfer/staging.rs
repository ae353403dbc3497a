//! The pinned memory that large copies pass through.

use std::sync::{Mutex, MutexGuard};

use twinpath_core::Result;
use twinpath_core::backend::threads::lock;

use crate::memory::PinnedMemory;
use crate::stream::{Event, Stream};

/// Large enough to hide the cost of a driver call, and small enough to stay in a core's cache.
pub(super) const CHUNK: usize = 2 << 20;

/// More lanes than this only compete for the bus.
const MOST_LANES: usize = 12;

/// The lanes, each pinned when it is first needed and then kept, since pinning is slower than copying.
pub(crate) struct Staging {
    pub(super) lanes: Vec<Mutex<Option<Lane>>>,
    pub(super) landing: Mutex<Option<Landing>>,
    threads: usize,
}

/// Two slots, so that the host fills or empties one while the bus has the other.
pub(super) struct Lane {
    memory: PinnedMemory,
    /// Each follows the last copy queued on its slot.
    pub(super) slot_free: [Event; 2],
}

/// The way up beside the backend's stream.
pub(super) struct Landing {
    pub(super) stream: Stream,
    /// Follows the last copy to a destination.
    pub(super) delivered: Event,
}

impl Lane {
    pub(super) fn new(stream: &Stream) -> Result<Self> {
        let context = stream.context();
        Ok(Self {
            memory: PinnedMemory::new(context, 2 * CHUNK)?,
            slot_free: [Event::new(context)?, Event::new(context)?],
        })
    }

    pub(super) fn slot(&self, slot: usize) -> *mut u8 {
        self.memory.start().wrapping_add(slot * CHUNK)
    }
}

impl Staging {
    pub(crate) fn new(threads: usize) -> Self {
        let threads = threads.max(1);
        Self {
            lanes: (0..threads.min(MOST_LANES)).map(|_| Mutex::new(None)).collect(),
            landing: Mutex::new(None),
            threads,
        }
    }

    /// The host threads that a transfer may use.
    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Unpins the lanes, and closes the landing.
    pub(crate) fn release(&self) {
        *lock(&self.landing) = None;
        (0..self.lanes.len()).for_each(|index| *self.lane(index) = None);
    }

    pub(super) fn lane(&self, index: usize) -> MutexGuard<'_, Option<Lane>> {
        lock(&self.lanes[index])
    }
}
