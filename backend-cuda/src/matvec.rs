//! Matrix-vector products. The scratch is one element for every 4,096 of the matrix.

use twinpath_core::Result;
use twinpath_core::backend::MatVec;
use twinpath_kernels::matvec::{plan_products, plan_sums};

use crate::CudaBackend;

pub(crate) fn run(backend: &CudaBackend, job: &MatVec<'_>) -> Result<()> {
    let bytes_per_leaf = job.rows * job.dtype.size();
    backend.launch_levels(job.columns, bytes_per_leaf, job.destination.address(), |earlier, destination| {
        backend.launch(&match earlier {
            None => plan_products(job, destination)?,
            Some((results, count)) => plan_sums(job, results, count, destination)?,
        })
    })
}
