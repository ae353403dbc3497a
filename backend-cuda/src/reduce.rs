//! Reductions.

use twinpath_core::backend::Reduce;
use twinpath_core::{ErrorKind, Phase, Result};
use twinpath_kernels::reduce::{plan_results, plan_values, result_size};
use twinpath_kernels::slabs::{Slabs, Step};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &Reduce<'_>) -> Result<()> {
    let terms = job.evaluation.positions();
    backend.launch_levels(terms, result_size(job), job.destination.address(), |earlier, destination| match earlier {
        None => reduce_values(backend, job, destination),
        Some((results, count)) => backend.launch(&plan_results(job, results, count, destination)?),
    })
}

fn reduce_values(backend: &CudaBackend, job: &Reduce<'_>, destination: usize) -> Result<()> {
    let directly = || backend.launch(&plan_values(job, destination)?);
    let Some(slabs) = Slabs::new(job) else { return directly() };
    let scratch = match backend.take_memory(slabs.scratch_bytes()) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return directly(),
        taken => taken?,
    };
    slabs.plan(scratch.address(), destination, |step| match step {
        Step::Launch(launch) => backend.launch(&launch),
        Step::Copy { destination, source, bytes } => {
            // SAFETY: the ranges lie apart in the scratch memory, which is freed in the stream's order.
            let copy = || unsafe { backend.stream.copy_on_device(destination, source, bytes) };
            backend.timeline.time(&backend.stream, Phase::Compute, copy)
        }
    })
}
