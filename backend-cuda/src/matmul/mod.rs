//! The products whose callers have given up the same bits. cuBLAS is loaded for the first, so nothing else needs it.

pub(crate) mod cublas;

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{Accumulation, MatMul, StridedPlace};
use twinpath_core::{DType, Phase, Result};

use self::cublas::Blas;
use crate::{CudaBackend, loading};

const REAL_32: c_int = 0;
const REAL_64: c_int = 1;
const REAL_16: c_int = 2;
const REAL_BRAIN_16: c_int = 14;
const COMPUTE_32: c_int = 68;
const COMPUTE_64: c_int = 70;
const COMPUTE_TF32: c_int = 77;
const ANY_ALGORITHM: c_int = -1;

impl CudaBackend {
    /// Lets later f32 products round their factors to TF32's 11 bits, for the tensor cores of Ampere and newer GPUs.
    /// They then go to cuBLAS, and give up the same bits. It is off at first.
    pub fn allow_tf32(&self, allowed: bool) {
        self.products.allows_tf32.store(allowed, Relaxed);
    }
}

pub(crate) fn goes_to_cublas(backend: &CudaBackend, dtype: DType, wants_fastest: bool) -> bool {
    wants_fastest && dtype.is_float() || dtype == DType::F32 && backend.products.allows_tf32.load(Relaxed)
}

pub(crate) fn by_cublas(backend: &CudaBackend, job: &MatMul<'_>) -> Result<()> {
    let doubles = match job.accumulation {
        Accumulation::Replace => [1.0, 0.0],
        Accumulation::Add(scale) => [scale, 1.0],
    };
    let singles = doubles.map(|factor| factor as f32);
    let (kind, compute) = match job.dtype {
        DType::F16 => (REAL_16, COMPUTE_32),
        DType::BF16 => (REAL_BRAIN_16, COMPUTE_32),
        DType::F32 if backend.products.allows_tf32.load(Relaxed) => (REAL_32, COMPUTE_TF32),
        DType::F32 => (REAL_32, COMPUTE_32),
        _ => (REAL_64, COMPUTE_64),
    };
    let (result_kind, [scale, kept]) = match kind {
        REAL_64 => (REAL_64, doubles.each_ref().map(|factor| ptr::from_ref(factor).cast())),
        _ => (REAL_32, singles.each_ref().map(|factor| ptr::from_ref(factor).cast())),
    };
    let mut slot = lock(&backend.products.blas);
    let blas = match &mut *slot {
        Some(blas) => blas,
        empty => {
            let open = || backend.making_room(|| Blas::open(&backend.stream, backend.gpu.target()?));
            let opened = backend.timeline.stopwatch.time(Phase::Compile, open);
            empty.insert(opened.map_err(|error| error.context("matmul"))?)
        }
    };
    // One call takes the last axis of the batch before that of the one leaf, if no stride along it is negative.
    let arrays = [&job.right, &job.left, &job.destination];
    let axis = job.batch.len().checked_sub(2).filter(|&axis| arrays.iter().all(|array| array.strides[axis] >= 0));
    let together = axis.map_or(1, |axis| job.batch[axis]);
    let [rows, columns, inner] = [job.columns, job.rows, job.inner].map(|len| len as i64);
    let gemm = |number: usize| {
        // cuBLAS goes by columns, so it sees each matrix that lies by rows as its transpose, and computes Bᵀ·Aᵀ.
        let parts = |array: &StridedPlace<'_>, shape, dtype: DType| {
            let (by_rows, pitch) = array.as_blas(shape).expect("the descriptor promises it");
            let address =
                array.place.address().wrapping_add_signed(array.offset(job.batch, number) * dtype.size() as isize);
            (c_int::from(!by_rows), address, pitch as i64, axis.map_or(0, |axis| array.strides[axis] as i64))
        };
        let first = parts(&job.right, [job.inner, job.columns], job.dtype);
        let second = parts(&job.left, [job.rows, job.inner], job.dtype);
        let to = parts(&job.destination, [job.rows, job.columns], job.dtype.sum_type());
        // SAFETY: the descriptor names matrices of these sizes and this type, and the factors are read before it returns.
        #[rustfmt::skip]
        let status = unsafe {
            (blas.functions.gemm)(
                blas.handle.0, first.0, second.0, rows, columns, inner,
                scale, first.1, kind, first.2, first.3, second.1, kind, second.2, second.3,
                kept, to.1, result_kind, to.2, to.3,
                together as i64, compute, ANY_ALGORITHM,
            )
        };
        blas.functions.check("cublasGemmStridedBatchedEx", status)
    };
    let all = || (0..job.count()).step_by(together).try_for_each(gemm);
    backend
        .timeline
        .time(&backend.stream, Phase::Compute, || backend.stream.context().enter(|| loading::between_loads(all)))
}
