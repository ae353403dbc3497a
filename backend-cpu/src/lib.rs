//! twinpath's CPU backend.

use std::ptr;

use twinpath_core::backend::{
    Buffer, ComputeBackend, DeviceInfo, Download, HostBuffer, Map, MemoryLedger, Stopwatch, Upload,
};
use twinpath_core::{DType, Error, ErrorKind, Result};

/// Computes on the CPU.
#[derive(Default)]
pub struct CpuBackend {
    ledger: MemoryLedger,
    stopwatch: Stopwatch,
}

impl CpuBackend {
    /// A backend on rayon's threads.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same with threads of its own.
    pub fn with_threads(self, _threads: usize) -> Result<Self> {
        Err(Error::new(ErrorKind::Unsupported, "the cpu backend has no thread pool"))
    }
}

// SAFETY: buffers are host memory, and each method copies exactly its descriptor's bytes before it returns.
unsafe impl ComputeBackend for CpuBackend {
    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("cpu", std::env::consts::ARCH)
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    fn ledger(&self) -> &MemoryLedger {
        &self.ledger
    }

    fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Buffer> {
        let reservation = self.ledger.reserve(len.saturating_mul(dtype.size()))?;
        Ok(HostBuffer::uninit(dtype, len)?.into_buffer(Some(reservation)))
    }

    fn upload(&self, job: Upload<'_>) -> Result<()> {
        // SAFETY: the core checked the range, and holds the destination exclusively.
        unsafe {
            ptr::copy_nonoverlapping(job.source.as_ptr(), job.destination.address() as *mut u8, job.source.len())
        };
        Ok(())
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        // SAFETY: the core checked the range, and holds the destination exclusively.
        unsafe {
            ptr::copy_nonoverlapping(
                job.source.address() as *const _,
                job.destination.as_mut_ptr(),
                job.destination.len(),
            )
        };
        Ok(())
    }

    fn map(&self, _: &Map<'_>) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "the cpu backend has no expressions"))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
