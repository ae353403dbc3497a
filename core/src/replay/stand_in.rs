//! The buffers of a recording's arrays. Each stands for one of the real device's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::backend::threads::lock;
use crate::backend::{Buffer, ComputeBackend};
use crate::{DType, Result};

/// The type and the length of a buffer.
type Size = (DType, usize);

/// Temporaries that the recorded function has dropped. Jobs run in order, so later ones can have their memory.
#[derive(Default)]
pub(super) struct Spares(Mutex<HashMap<Size, Vec<Buffer>>>);

pub(crate) struct StandIn {
    real: Buffer,
    /// Where a temporary goes when it is dropped.
    home: Option<(Arc<Spares>, Size)>,
}

impl StandIn {
    pub(crate) fn for_buffer(real: &Buffer) -> Buffer {
        Buffer::new(real.address(), Self { real: real.share(), home: None })
    }

    pub(super) fn for_temporary(spares: &Arc<Spares>, backend: &dyn ComputeBackend, size: Size) -> Result<Buffer> {
        let spare = lock(&spares.0).get_mut(&size).and_then(Vec::pop);
        let real = spare.map_or_else(|| backend.allocate(size.0, size.1), Ok)?;
        Ok(Buffer::new(real.address(), Self { real, home: Some((Arc::clone(spares), size)) }))
    }

    /// The real buffer, if `buffer` is a stand-in.
    pub(super) fn behind(buffer: &Buffer) -> Option<&Buffer> {
        buffer.owner::<Self>().map(|stand_in| &stand_in.real)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if let Some((spares, size)) = &self.home {
            lock(&spares.0).entry(*size).or_default().push(self.real.share());
        }
    }
}
