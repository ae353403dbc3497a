//! Matrix-matrix products, by cuBLAS. It is loaded for the first of them, so nothing else needs it.

pub(crate) mod cublas;

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{Accumulation, BlasMatrix, MatMul};
use twinpath_core::{DType, Error, ErrorKind, Phase, Result};

use self::cublas::Blas;
use crate::{CudaBackend, loading};

const REAL_32: c_int = 0;
const REAL_64: c_int = 1;
const COMPUTE_32: c_int = 68;
const COMPUTE_64: c_int = 70;
const COMPUTE_TF32: c_int = 77;
const ANY_ALGORITHM: c_int = -1;

impl CudaBackend {
    /// Lets later f32 matrix-matrix products round their factors to TF32's 11 bits, for the tensor cores of
    /// Ampere and newer GPUs. It is off at first.
    pub fn allow_tf32(&self, allowed: bool) {
        self.products.allows_tf32.store(allowed, Relaxed);
    }
}

pub(crate) fn run(backend: &CudaBackend, job: &MatMul<'_>) -> Result<()> {
    multiply(backend, job).map_err(|error| backend.stream.explain(error))
}

fn multiply(backend: &CudaBackend, job: &MatMul<'_>) -> Result<()> {
    let doubles = [job.scale, f64::from(u8::from(job.accumulation == Accumulation::Add))];
    let singles = doubles.map(|factor| factor as f32);
    let (kind, compute, [scale, kept]) = match job.dtype {
        DType::F32 => {
            let compute = if backend.products.allows_tf32.load(Relaxed) { COMPUTE_TF32 } else { COMPUTE_32 };
            (REAL_32, compute, singles.each_ref().map(|factor| ptr::from_ref(factor).cast()))
        }
        DType::F64 => (REAL_64, COMPUTE_64, doubles.each_ref().map(|factor| ptr::from_ref(factor).cast())),
        dtype => return Err(Error::new(ErrorKind::Unsupported, format!("the CUDA backend has no matmul for {dtype}"))),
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
    // cuBLAS goes by columns, so it sees each matrix that lies by rows as its transpose, and computes Bᵀ·Aᵀ.
    let parts = |matrix: BlasMatrix<'_>| (c_int::from(!matrix.by_rows), matrix.place.address(), matrix.pitch as i64);
    let [first, second, to] = [job.right, job.left, job.destination].map(parts);
    let [rows, columns, inner] = [job.columns, job.rows, job.inner].map(|len| len as i64);
    // SAFETY: the descriptor names matrices of these sizes and this type, and the factors are read before it returns.
    #[rustfmt::skip]
    let gemm = || blas.functions.check("cublasGemmEx", unsafe {
        (blas.functions.gemm)(
            blas.handle.0, first.0, second.0, rows, columns, inner,
            scale, first.1, kind, first.2, second.1, kind, second.2,
            kept, to.1, kind, to.2,
            compute, ANY_ALGORITHM,
        )
    });
    let launch = || backend.stream.context().enter(|| loading::between_loads(gemm));
    backend.timeline.time(&backend.stream, Phase::Compute, launch)
}
