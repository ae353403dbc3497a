//! Separable convolution. The scratch is the size of the source, or twice that for more than 33 taps along x.

use twinpath_core::Result;
use twinpath_core::backend::Convolve;
use twinpath_kernels::convolve::{plan, tap_words};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &Convolve<'_>) -> Result<()> {
    let (taps, mut scratch) = (backend.upload_words(&tap_words(job))?, Vec::new());
    let launches = plan(job, taps.address(), |bytes| {
        let memory = backend.take_memory(bytes)?;
        let address = memory.address();
        scratch.push(memory);
        Ok(address)
    })?;
    launches.iter().try_for_each(|launch| backend.launch(launch))
}
