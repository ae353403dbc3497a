//! Uploading while the GPU computes.
//!
//! Queued work may still use an upload's destination, so a copy there has to wait its turn. The bytes instead cross
//! the bus at once, on another stream and into memory of their own, and only the quick copy from there waits.

use twinpath_core::backend::threads::lock;
use twinpath_core::{Phase, Result};

use super::staging::Landing;
use crate::CudaBackend;
use crate::stream::{Event, Stream};

/// Bounds the memory that an upload takes beside its destination.
const LARGEST: usize = 128 << 20;

impl CudaBackend {
    /// Has `send` fill an address through a stream, and wait for that. Their choice is what overlaps the work.
    pub(super) fn upload_by(
        &self,
        destination: usize,
        bytes: usize,
        send: impl FnOnce(&Stream, usize) -> Result<()>,
    ) -> Result<()> {
        // Also on an idle GPU, since another thread may be about to queue work in front of the later chunks.
        if bytes > LARGEST {
            return send(&self.stream, destination);
        }
        let (mut landing, context) = (lock(&self.staging.landing), self.stream.context());
        let Landing { stream, delivered } = match &mut *landing {
            Some(landing) => landing,
            None => landing.insert(Landing { stream: Stream::new(context)?, delivered: Event::new(context)? }),
        };
        // Or a host that runs ahead would fill the GPU.
        delivered.synchronize()?;
        let Some(memory) = self.pool.take_beside(stream, bytes)? else { return send(&self.stream, destination) };
        // The memory is freed in the backend's stream, which must not get there first.
        send(stream, memory.address()).inspect_err(|_| drop(stream.synchronize()))?;
        // SAFETY: both hold that many bytes, which have arrived, and the memory is freed after the copy.
        self.timeline.time(&self.stream, Phase::Upload, || unsafe {
            self.stream.copy_on_device(destination, memory.address(), bytes)
        })?;
        delivered.record(&self.stream)
    }
}
