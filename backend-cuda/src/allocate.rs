//! Taking device memory, and making room for it.

use twinpath_core::{ErrorKind, Phase, Result};

use crate::CudaBackend;
use crate::memory::DeviceMemory;
use crate::notes::{Notes, Scratch, if_noting};

impl CudaBackend {
    /// While a replay is prepared, the memory is its scratch.
    pub(crate) fn take_memory(&self, bytes: usize) -> Result<DeviceMemory> {
        let take_spare = |notes: &mut Notes| {
            let fitting = notes.scratch.iter_mut().filter(|scratch| !scratch.is_taken && scratch.bytes >= bytes);
            let spare = fitting.min_by_key(|scratch| scratch.bytes)?;
            spare.is_taken = true;
            Some(spare.address)
        };
        let Some(spare) = if_noting(take_spare) else { return self.take_from_pool(bytes) };
        if let Some(address) = spare {
            return Ok(self.pool.lent(address));
        }
        let memory = self.take_from_pool(bytes)?;
        let address = memory.address();
        if_noting(|notes| notes.scratch.push(Scratch { address, bytes, is_taken: true, _owner: Box::new(memory) }));
        Ok(self.pool.lent(address))
    }

    /// For values that the host writes once. While a replay is prepared, it keeps them.
    pub(crate) fn take_constant_memory(&self, bytes: usize) -> Result<DeviceMemory> {
        let mut memory = self.take_from_pool(bytes)?;
        if_noting(|notes| {
            let lent = self.pool.lent(memory.address());
            notes.constants.push(Box::new(std::mem::replace(&mut memory, lent)));
        });
        Ok(memory)
    }

    fn take_from_pool(&self, bytes: usize) -> Result<DeviceMemory> {
        self.timeline.stopwatch.time(Phase::Allocate, || {
            let reservation = self.pool.ledger().reserve(bytes)?;
            let address =
                self.making_room(|| self.pool.take(bytes)).map_err(|error| self.pool.refusal(bytes, error))?;
            Ok(self.pool.owned(address, bytes, reservation))
        })
    }

    /// If `attempt` runs out of memory, gives back what is only kept for reuse, and tries once more.
    pub(crate) fn making_room<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => self.make_room().and_then(|()| attempt()),
            result => result,
        }
    }

    /// Leaves what is in use, perhaps by the caller, so it waits for no lock.
    pub(crate) fn make_room(&self) -> Result<()> {
        self.products.close_if_idle();
        // What queued work still holds, or what is pooled in the wrong sizes, may make the difference too.
        self.pool.trim()
    }
}
