//! Loading the driver, and turning its codes into errors.
//!
//! Only cudarc's raw layer is used. Its safe layer tracks every buffer with events, which slows each launch, and
//! reports an error from a `Drop` in some later call.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{self, CUresult};
use twinpath_core::backend::fork;
use twinpath_core::{Error, ErrorKind, Result};

/// Every function that this crate calls. cudarc panics on a missing one, so they are all looked up first.
const FUNCTIONS: &[&str] = &[
    "cuCtxGetCurrent",
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuCtxSynchronize",
    "cuDeviceGet",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDeviceGetName",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxRetain",
    "cuDeviceTotalMem_v2",
    "cuDriverGetVersion",
    "cuEventCreate",
    "cuEventDestroy_v2",
    "cuEventElapsedTime",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuFuncGetAttribute",
    "cuFuncSetAttribute",
    "cuGetErrorName",
    "cuGetErrorString",
    "cuGraphAddKernelNode_v2",
    "cuGraphCreate",
    "cuGraphDestroy",
    "cuGraphExecDestroy",
    "cuGraphInstantiateWithFlags",
    "cuGraphLaunch",
    "cuInit",
    "cuLaunchKernelEx",
    "cuMemAllocFromPoolAsync",
    "cuMemAlloc_v2",
    "cuMemFreeAsync",
    "cuMemFreeHost",
    "cuMemFree_v2",
    "cuMemGetInfo_v2",
    "cuMemHostAlloc",
    "cuMemPoolCreate",
    "cuMemPoolDestroy",
    "cuMemPoolGetAttribute",
    "cuMemPoolSetAttribute",
    "cuMemPoolTrimTo",
    "cuMemcpyDtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyHtoDAsync_v2",
    "cuModuleGetFunction",
    "cuModuleGetGlobal_v2",
    "cuModuleLoadDataEx",
    "cuModuleUnload",
    "cuPointerGetAttributes",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamSynchronize",
    "cuStreamWaitEvent",
];

const OLDEST_MAJOR: u32 = 12;

/// Calls a driver function, and gives its failure as an [`Error`]. The driver must have been [`load`]ed.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        const { assert!($crate::driver::is_listed(stringify!($function)), "add the function to FUNCTIONS") };
        $crate::driver::check(cudarc::driver::sys::$function($($argument),*), stringify!($function))
    }};
}
pub(crate) use call;

pub(crate) const fn is_listed(function: &str) -> bool {
    let mut index = 0;
    while index < FUNCTIONS.len() && !FUNCTIONS[index].as_bytes().eq_ignore_ascii_case(function.as_bytes()) {
        index += 1;
    }
    index < FUNCTIONS.len()
}

/// The generation of the first process that tried to start the driver.
static STARTED_IN: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Whether an ancestor of this process started the driver, whose threads and GPU mappings a fork leaves behind.
#[inline]
pub(crate) fn is_inherited() -> bool {
    STARTED_IN.load(Relaxed) < fork::generation()
}

/// Comes before any driver call, and before any lock, which another thread may have held at the fork.
#[inline]
pub(crate) fn refuse_if_inherited() -> Result<()> {
    if is_inherited() { Err(forked()) } else { Ok(()) }
}

#[cold]
fn forked() -> Error {
    unavailable(
        "CUDA was started before this process was forked, and does not work in the child; fork before the first use \
         of a GPU, start the process afresh (in Python, with the `spawn` method), or use the CPU backend",
    )
}

/// Loads and starts the driver, once, and gives the major version of the newest CUDA that it runs.
pub(crate) fn load() -> Result<u32> {
    static DRIVER: OnceLock<Result<u32>> = OnceLock::new();
    // A driver that never started is better explained by its own reason.
    if !matches!(DRIVER.get(), Some(Err(_))) {
        STARTED_IN.fetch_min(fork::generation(), Relaxed);
        refuse_if_inherited()?;
    }
    DRIVER.get_or_init(start).clone()
}

fn start() -> Result<u32> {
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable(
            "no NVIDIA driver was found (libcuda.so.1, or nvcuda.dll); install the driver, or in a container pass the \
             GPU in, as `docker run --gpus all` does",
        ));
    }
    let too_old = |detail: String| {
        unavailable(format!("the NVIDIA driver {detail}; install one for CUDA 12 or later (525 or newer)"))
    };
    // SAFETY: the library is present, and the symbols are only looked up.
    let is_missing = |function: &&&str| unsafe { sys::culib().get::<*const ()>(function.as_bytes()) }.is_err();
    if let Some(function) = FUNCTIONS.iter().find(is_missing) {
        return Err(too_old(format!("lacks {function}")));
    }
    // SAFETY: every function is present.
    match unsafe { sys::cuInit(0) } {
        // The driver's answer if another library started it before a fork.
        result @ CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            return Err(forked().context(format_args!("{}. The usual cause", describe(result, "cuInit"))));
        }
        result => check(result, "cuInit").map_err(explain_start)?,
    }
    let mut version = 0;
    // SAFETY: `version` is valid for the write.
    unsafe { call!(cuDriverGetVersion(&mut version)) }.map_err(explain_start)?;
    match version.unsigned_abs() / 1000 {
        major if major >= OLDEST_MAJOR => Ok(major),
        major => Err(too_old(format!("runs CUDA {major} only"))),
    }
}

fn explain_start(error: Error) -> Error {
    unavailable(format!("the NVIDIA driver did not start ({error}); {}", no_gpu_advice()))
}

pub(crate) fn no_gpu_advice() -> String {
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(value) => {
            format!("CUDA_VISIBLE_DEVICES is {value:?}: unset it, or check that `nvidia-smi` lists those GPUs")
        }
        None => "check that `nvidia-smi` lists a GPU".to_owned(),
    }
}

pub(crate) fn unavailable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, message)
}

#[inline]
pub(crate) fn check(result: CUresult, function: &str) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(describe(result, function)) }
}

#[cold]
fn describe(result: CUresult, function: &str) -> Error {
    let look_up = |lookup: unsafe fn(CUresult, *mut *const c_char) -> CUresult| {
        let mut text = std::ptr::null();
        // SAFETY: the driver leaves `text` null, or points it at a static string.
        unsafe {
            lookup(result, &mut text);
            if text.is_null() { "unknown".into() } else { CStr::from_ptr(text).to_string_lossy() }
        }
    };
    let (name, description, code) = (look_up(sys::cuGetErrorName), look_up(sys::cuGetErrorString), result as u32);
    let message = format!("{function} failed with {name} ({code}): {description}");
    match code {
        2 => Error::new(ErrorKind::OutOfMemory, message),
        46 => unavailable(format!("{message}; another process has the GPU to itself, so wait or use another")),
        // A faulting kernel, a timeout or broken memory: the driver gives the same code from then on.
        214 | 700 | 702 | 709 | 710 | 714..=719 => Error::new(
            ErrorKind::ContextLost,
            format!("context lost: {message}; only restarting the process cures this"),
        ),
        _ => Error::new(ErrorKind::Driver, message),
    }
}
