//! Matrix-matrix products, by cuBLAS. It is loaded for the first of them, so nothing else needs it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{Accumulation, BlasMatrix, MatMul};
use twinpath_core::{DType, Error, ErrorKind, Phase, Result};
use twinpath_kernels::locate::{Library, Loaded, Release, Target};

use crate::context::Handle;
use crate::stream::Stream;
use crate::{CudaBackend, loading};

const CUBLAS: Library = Library {
    name: "cuBLAS",
    variable: "TWINPATH_CUBLAS",
    package: "nvidia-cublas",
    releases: &[
        Release { cuda: 13, linux: "libcublas.so.13", windows: "cublas64_13.dll" },
        Release { cuda: 12, linux: "libcublas.so.12", windows: "cublas64_12.dll" },
    ],
};

type Status = c_int;
type Raw = *mut c_void;

const SUCCESS: Status = 0;
const ALLOC_FAILED: Status = 3;
const REAL_32: c_int = 0;
const REAL_64: c_int = 1;
const COMPUTE_32: c_int = 68;
const COMPUTE_64: c_int = 70;
const COMPUTE_TF32: c_int = 77;
const ANY_ALGORITHM: c_int = -1;

/// `cublasGemmEx_64`. Each matrix is an address, a type and a pitch.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Raw, c_int, c_int, i64, i64, i64,
    *const c_void, usize, c_int, i64, usize, c_int, i64,
    *const c_void, usize, c_int, i64,
    c_int, c_int,
) -> Status;

/// What a device keeps for its products.
#[derive(Default)]
pub(crate) struct Products {
    /// One thread at a time may use a handle.
    blas: Mutex<Option<Blas>>,
    allows_tf32: AtomicBool,
}

impl Products {
    /// cuBLAS takes its workspace from the driver when a handle is made, and only closing that gives it back.
    pub(crate) fn close(&self) {
        *lock(&self.blas) = None;
    }

    pub(crate) fn close_if_idle(&self) {
        let _ = self.blas.try_lock().map(|mut blas| *blas = None);
    }
}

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

struct Functions {
    create: unsafe extern "C" fn(*mut Raw) -> Status,
    destroy: unsafe extern "C" fn(Raw) -> Status,
    set_stream: unsafe extern "C" fn(Raw, Raw) -> Status,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
    gemm: Gemm,
}

impl Functions {
    fn of(library: Loaded) -> Result<Self, String> {
        // SAFETY: each field has the type that `cublas_api.h` gives its function.
        unsafe {
            Ok(Self {
                create: library.function("cublasCreate_v2")?,
                destroy: library.function("cublasDestroy_v2")?,
                set_stream: library.function("cublasSetStream_v2")?,
                describe: library.function("cublasGetStatusString")?,
                gemm: library.function("cublasGemmEx_64")?,
            })
        }
    }

    fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        // SAFETY: it gives a static C string for any status.
        let reason = unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy();
        let kind = if status == ALLOC_FAILED { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Err(Error::new(kind, format!("{function} failed with status {status}: {reason}")))
    }
}

/// A cuBLAS handle that queues its work on a stream.
struct Blas {
    functions: Functions,
    handle: Handle<Raw>,
    stream: Arc<Stream>,
}

impl Blas {
    fn open(stream: &Arc<Stream>, target: Target) -> Result<Self> {
        let functions = CUBLAS.find(target, Functions::of)?;
        stream.context().enter(|| {
            let mut handle = ptr::null_mut();
            // SAFETY: `handle` is valid for the write.
            functions.check("cublasCreate", loading::alone(|| unsafe { (functions.create)(&mut handle) }))?;
            let blas = Self { functions, handle: Handle(handle), stream: Arc::clone(stream) };
            // SAFETY: the handle holds the stream alive.
            let status = unsafe { (blas.functions.set_stream)(handle, stream.handle().cast()) };
            blas.functions.check("cublasSetStream", status).map(|()| blas)
        })
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: its work has finished, and nothing uses the handle any more.
        let destroy = || self.functions.check("cublasDestroy", unsafe { (self.functions.destroy)(self.handle.0) });
        self.stream.context().release(|| loading::alone(destroy));
    }
}
