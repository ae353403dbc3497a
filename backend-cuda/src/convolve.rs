//! Separable convolution. The scratch is at most the size of the source, or twice that for more than 33 taps along x.

use twinpath_core::Result;
use twinpath_core::backend::Convolve;
use twinpath_kernels::convolve::{passes, sweep};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &Convolve<'_>) -> Result<()> {
    if let Some(launch) = sweep::plan(job, backend.chip) {
        return backend.launch(&launch?);
    }
    let taps = backend.upload_words(&passes::tap_words(job))?;
    backend.launch_with_scratch(|take| passes::plan(job, taps.address(), take))
}
