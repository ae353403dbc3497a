//! Reductions.

use twinpath_core::Result;
use twinpath_core::backend::Reduce;
use twinpath_kernels::reduce::{plan_results, plan_values, result_size};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &Reduce<'_>) -> Result<()> {
    let terms = job.evaluation.positions();
    backend.launch_levels(terms, result_size(job), job.destination.address(), |earlier, destination| match earlier {
        None => plan_values(job, destination),
        Some((results, count)) => plan_results(job, results, count, destination),
    })
}
