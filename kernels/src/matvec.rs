//! Plans the launches of `matvec.cu`.

use twinpath_core::backend::MatVec;
use twinpath_core::{DType, Result};

use crate::kernel::{Kernel, Launch};
use crate::rows::Pass;

/// Gives a result for each row and each of its leaves, with a row's results side by side.
pub fn plan_products(job: &MatVec<'_>, destination: usize) -> Result<Launch> {
    products(job, destination).plan(kernel(job.matrix_dtype, job.dtype))
}

/// The same, for the sums of `count` earlier results in each row.
pub fn plan_sums(job: &MatVec<'_>, results: usize, count: usize, destination: usize) -> Result<Launch> {
    let pass = Pass {
        matrix: results,
        stored_size: job.dtype.size(),
        columns: count,
        row_stride: count as isize,
        column_stride: 1,
        vector: None,
        ..products(job, destination)
    };
    pass.plan(kernel(job.dtype, job.dtype))
}

fn products(job: &MatVec<'_>, destination: usize) -> Pass {
    Pass {
        matrix: job.matrix.address(),
        stored_size: job.matrix_dtype.size(),
        rows: job.rows,
        columns: job.columns,
        row_stride: job.row_stride,
        column_stride: job.column_stride,
        vector: Some(job.vector.address()),
        value_size: job.dtype.size(),
        total_size: job.dtype.size(),
        terms: job.columns,
        destination,
    }
}

fn kernel(stored: DType, value: DType) -> Kernel {
    let mut kernel = Kernel::new("matvec");
    kernel.alias("Stored", stored).alias("Value", value);
    kernel
}
