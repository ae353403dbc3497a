//! Reductions. The scratch is one total for each leaf.

use twinpath_core::Result;
use twinpath_core::backend::{MapRows, Reduce};
use twinpath_kernels::{reduce, rows};

use crate::CudaBackend;
use crate::memory::DeviceMemory;

pub(crate) fn run(backend: &CudaBackend, job: &Reduce<'_>) -> Result<()> {
    let scratch = reduce::scratch_bytes(job).map(|bytes| backend.take_memory(bytes)).collect::<Result<Vec<_>>>()?;
    let addresses: Vec<_> = scratch.iter().map(DeviceMemory::address).collect();
    (0..=scratch.len()).try_for_each(|level| backend.launch(&reduce::plan(job, level, &addresses)?))
}

pub(crate) fn holds_rows(backend: &CudaBackend, job: &MapRows<'_>) -> bool {
    rows::plan(job, backend.chip.architecture).is_ok()
}

pub(crate) fn map_rows(backend: &CudaBackend, job: &MapRows<'_>) -> Result<()> {
    backend.launch(&rows::plan(job, backend.chip.architecture)?)
}
