//! cuBLAS's C interface, and a device's handle on it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use twinpath_core::backend::threads::lock;
use twinpath_core::{Error, ErrorKind, Result};
use twinpath_kernels::locate::{Library, Loaded, Release, Target};

use crate::context::Handle;
use crate::loading;
use crate::stream::Stream;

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

/// `cublasGemmStridedBatchedEx_64`. Each matrix is an address, a type, a pitch and the step to the next of its batch.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Raw, c_int, c_int, i64, i64, i64,
    *const c_void, usize, c_int, i64, i64, usize, c_int, i64, i64,
    *const c_void, usize, c_int, i64, i64,
    i64, c_int, c_int,
) -> Status;

/// What a device keeps for its products.
#[derive(Default)]
pub(crate) struct Products {
    /// One thread at a time may use a handle.
    pub(super) blas: Mutex<Option<Blas>>,
    pub(super) allows_tf32: AtomicBool,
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

pub(super) struct Functions {
    create: unsafe extern "C" fn(*mut Raw) -> Status,
    destroy: unsafe extern "C" fn(Raw) -> Status,
    set_stream: unsafe extern "C" fn(Raw, Raw) -> Status,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
    pub(super) gemm: Gemm,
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
                gemm: library.function("cublasGemmStridedBatchedEx_64")?,
            })
        }
    }

    pub(super) fn check(&self, function: &str, status: Status) -> Result<()> {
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
pub(super) struct Blas {
    pub(super) functions: Functions,
    pub(super) handle: Handle<Raw>,
    stream: Arc<Stream>,
}

impl Blas {
    pub(super) fn open(stream: &Arc<Stream>, target: Target) -> Result<Self> {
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
