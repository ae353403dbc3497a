//! Separable convolution. The scratch is the size of the source, or twice that for more than 33 taps along x.

use twinpath_core::Result;
use twinpath_core::backend::Convolve;
use twinpath_kernels::convolve::{plan, tap_words};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &Convolve<'_>) -> Result<()> {
    let taps = backend.upload_words(&tap_words(job))?;
    backend.launch_with_scratch(|take| plan(job, taps.address(), take))
}
