//! Segmented reductions. The scratch is one total for each leaf.

use twinpath_core::Result;
use twinpath_core::backend::ReduceSegments;
use twinpath_kernels::segments::{plan, scratch_bytes};

use crate::CudaBackend;
use crate::memory::DeviceMemory;

pub(crate) fn run(backend: &CudaBackend, job: &ReduceSegments<'_>) -> Result<()> {
    let scratch = scratch_bytes(job).into_iter().map(|bytes| backend.take_memory(bytes)).collect::<Result<Vec<_>>>()?;
    let addresses: Vec<_> = scratch.iter().map(DeviceMemory::address).collect();
    (0..=scratch.len()).try_for_each(|level| backend.launch(&plan(job, level, &addresses)?))
}
