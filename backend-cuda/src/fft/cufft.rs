//! cuFFT's C interface, loaded when the first transform needs it.

use std::ffi::{c_int, c_longlong, c_void};
use std::ptr;
use std::sync::{Arc, Mutex};

use twinpath_core::backend::FftKind;
use twinpath_core::backend::threads::lock;
use twinpath_core::{DType, Error, ErrorKind, Result};
use twinpath_kernels::locate::{Library, Loaded, Release, Target};

use crate::loading;
use crate::stream::Stream;

const CUFFT: Library = Library {
    name: "cuFFT",
    variable: "TWINPATH_CUFFT",
    package: "nvidia-cufft",
    releases: &[
        Release { cuda: 13, linux: "libcufft.so.12", windows: "cufft64_12.dll" },
        Release { cuda: 12, linux: "libcufft.so.11", windows: "cufft64_11.dll" },
    ],
};

type Status = c_int;
type Handle = c_int;
type Lengths = *mut c_longlong;

/// The handle, the rank and the lengths; the layout of each side; the type, the batch and the size of the work area.
type MakePlan = unsafe extern "C" fn(
    Handle,
    c_int,
    Lengths,
    Lengths,
    c_longlong,
    c_longlong,
    Lengths,
    c_longlong,
    c_longlong,
    c_int,
    c_longlong,
    *mut usize,
) -> Status;

struct Cufft {
    create: unsafe extern "C" fn(*mut Handle) -> Status,
    set_auto_allocation: unsafe extern "C" fn(Handle, c_int) -> Status,
    make_plan: MakePlan,
    set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> Status,
    set_work_area: unsafe extern "C" fn(Handle, *mut c_void) -> Status,
    execute: unsafe extern "C" fn(Handle, *mut c_void, *mut c_void, c_int) -> Status,
    destroy: unsafe extern "C" fn(Handle) -> Status,
}

impl Cufft {
    /// GPUs of different ages may need different releases. A failure is not remembered, so a program that installs
    /// the library can go on.
    fn get(target: Target) -> Result<&'static Self> {
        static LOADED: Mutex<Vec<(Target, &Cufft)>> = Mutex::new(Vec::new());
        let mut loaded = lock(&LOADED);
        if let Some(&(_, cufft)) = loaded.iter().find(|(known, _)| *known == target) {
            return Ok(cufft);
        }
        let cufft = &*Box::leak(Box::new(CUFFT.find(target, |library| Self::new(&library))?));
        loaded.push((target, cufft));
        Ok(cufft)
    }

    fn new(library: &Loaded) -> Result<Self, String> {
        // SAFETY: each field's type is that of its function in cufft.h or cufftXt.h.
        unsafe {
            Ok(Self {
                create: library.function("cufftCreate")?,
                set_auto_allocation: library.function("cufftSetAutoAllocation")?,
                make_plan: library.function("cufftMakePlanMany64")?,
                set_stream: library.function("cufftSetStream")?,
                set_work_area: library.function("cufftSetWorkArea")?,
                execute: library.function("cufftXtExec")?,
                destroy: library.function("cufftDestroy")?,
            })
        }
    }
}

/// What a plan is made for. One plan does both directions between complex blocks.
#[derive(PartialEq, Eq)]
pub(super) struct Problem {
    code: c_int,
    shape: Vec<c_longlong>,
    batch: c_longlong,
}

impl Problem {
    pub(super) fn new(kind: FftKind, dtype: DType, shape: &[usize], batch: usize) -> Result<Self> {
        let code = match (kind, dtype) {
            (FftKind::Forward | FftKind::Inverse, DType::F32) => 0x29,
            (FftKind::RealToComplex, DType::F32) => 0x2a,
            (FftKind::ComplexToReal, DType::F32) => 0x2c,
            (FftKind::Forward | FftKind::Inverse, DType::F64) => 0x69,
            (FftKind::RealToComplex, DType::F64) => 0x6a,
            (FftKind::ComplexToReal, DType::F64) => 0x6c,
            _ => return Err(Error::new(ErrorKind::Unsupported, format!("the CUDA backend has no FFT of {dtype}"))),
        };
        Ok(Self { code, shape: shape.iter().map(|&len| len as c_longlong).collect(), batch: batch as c_longlong })
    }
}

/// The most recently used plan is last.
#[derive(Default)]
pub(crate) struct FftPlans(pub(super) Mutex<Vec<FftPlan>>);

impl FftPlans {
    pub(crate) fn clear(&self) {
        lock(&self.0).clear();
    }

    pub(crate) fn clear_if_idle(&self) {
        let _ = self.0.try_lock().map(|mut plans| plans.clear());
    }
}

/// A plan that queues its work on one stream, and has no work area of its own.
pub(super) struct FftPlan {
    pub(super) problem: Problem,
    pub(super) work_bytes: usize,
    handle: Handle,
    cufft: &'static Cufft,
    stream: Arc<Stream>,
}

impl FftPlan {
    pub(super) fn new(problem: Problem, stream: &Arc<Stream>, target: Target) -> Result<Self> {
        let (cufft, mut handle) = (Cufft::get(target)?, 0);
        // SAFETY: `handle` is valid for the write.
        stream.context().enter(|| loading::alone(|| check(unsafe { (cufft.create)(&mut handle) })))?;
        let (Problem { code, batch, .. }, mut lengths) = (&problem, problem.shape.clone());
        let (code, batch, rank, packed) = (*code, *batch, lengths.len() as c_int, ptr::null_mut());
        let mut plan = Self { problem, work_bytes: 0, handle, cufft, stream: Arc::clone(stream) };
        // SAFETY: the handle and the stream are alive, there are `rank` lengths, and null layouts mean packed ones.
        let make = || unsafe {
            check((cufft.set_auto_allocation)(handle, 0))?;
            let (lengths, work_bytes) = (lengths.as_mut_ptr(), &raw mut plan.work_bytes);
            check((cufft.make_plan)(handle, rank, lengths, packed, 1, 0, packed, 1, 0, code, batch, work_bytes))?;
            check((cufft.set_stream)(handle, stream.handle().cast()))
        };
        stream.context().enter(|| loading::alone(make))?;
        Ok(plan)
    }

    /// Queues the transform.
    ///
    /// # Safety
    ///
    /// The addresses are those of a job with this plan's problem, and of [`work_bytes`](Self::work_bytes) that no
    /// other queued work uses meanwhile.
    pub(super) unsafe fn execute(&mut self, kind: FftKind, [source, destination, work]: [usize; 3]) -> Result<()> {
        let sign = if matches!(kind, FftKind::Forward | FftKind::RealToComplex) { -1 } else { 1 };
        // SAFETY: the caller's promise.
        let launch = || unsafe {
            let _turn = self.stream.turn_to_launch();
            if self.work_bytes > 0 {
                check((self.cufft.set_work_area)(self.handle, work as *mut c_void))?;
            }
            check((self.cufft.execute)(self.handle, source as *mut c_void, destination as *mut c_void, sign))
        };
        self.stream.context().enter(|| loading::between_loads(launch))
    }
}

impl Drop for FftPlan {
    fn drop(&mut self) {
        // Queued transforms read the plan's tables.
        let _ = self.stream.synchronize();
        // SAFETY: nothing uses the handle any more.
        self.stream.context().release(|| loading::alone(|| check(unsafe { (self.cufft.destroy)(self.handle) })));
    }
}

fn check(status: Status) -> Result<()> {
    let (kind, cause) = match status {
        0 => return Ok(()),
        2 => (ErrorKind::OutOfMemory, "it could not allocate memory"),
        8 | 14 | 16 => (ErrorKind::Unsupported, "it does not support this size; pad to lengths with small factors"),
        17..=19 => (ErrorKind::Unavailable, "it could not use NVRTC or nvJitLink; install those of its CUDA release"),
        5 => (ErrorKind::Driver, "an internal error, which a lack of GPU memory can cause"),
        6 => (ErrorKind::Driver, "its kernels did not launch"),
        _ => (ErrorKind::Driver, "see cufftResult in its manual"),
    };
    Err(Error::new(kind, format!("cuFFT failed with status {status}: {cause}")))
}
