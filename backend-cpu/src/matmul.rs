//! Matrix-matrix products, by the gemm crate. It picks its own instruction set.

use gemm::Parallelism;
use twinpath_core::backend::{Accumulation, BlasMatrix, MatMul};
use twinpath_core::{DType, Element, Result, cast};

use crate::{CpuBackend, unsupported};

/// A core does about this many multiplications in the time that a byte of memory takes.
const PRODUCTS_PER_BYTE: usize = 4;

pub(crate) fn run(backend: &CpuBackend, job: &MatMul<'_>) -> Result<()> {
    let multiply = match job.dtype {
        DType::F32 => multiply::<f32>,
        DType::F64 => multiply::<f64>,
        dtype => return Err(unsupported(format_args!("matrix product"), dtype)),
    };
    match backend.workers.tasks((job.rows * job.columns).saturating_mul(job.inner) / PRODUCTS_PER_BYTE) {
        1 => multiply(job, Parallelism::None),
        tasks => backend.workers.install(|| multiply(job, Parallelism::Rayon(tasks.min(backend.workers.threads())))),
    }
    Ok(())
}

fn multiply<T: Element>(job: &MatMul<'_>, parallelism: Parallelism) {
    // The address, and the elements from one column and from one row to the next.
    let parts = |matrix: BlasMatrix<'_>| {
        let (address, pitch) = (matrix.place.address() as *mut T, matrix.pitch as isize);
        if matrix.by_rows { (address, 1, pitch) } else { (address, pitch, 1) }
    };
    let [to, left, right] = [job.destination, job.left, job.right].map(parts);
    let (kept, scale) = (cast(job.accumulation == Accumulation::Add), cast(job.scale));
    // SAFETY: the descriptor names matrices of these sizes and this type, and the destination overlaps no factor.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            job.rows, job.columns, job.inner,
            to.0, to.1, to.2, job.accumulation == Accumulation::Add,
            left.0, left.1, left.2,
            right.0, right.1, right.2,
            kept, scale, false, false, false, parallelism,
        );
    };
}
