//! A stand-in for `libcuda`, for what one real card cannot show: several devices, a failure at the nth call, leaks.
//!
//! It has no device memory and runs no kernels, so it proves nothing about them. `FAKE_GPUS` lists each GPU's
//! memory in GiB, and `FAKE_CUDA_VERSION` replaces 13000.

#![allow(non_snake_case, missing_docs, clippy::missing_safety_doc, reason = "NVIDIA names and documents these")]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard};

const INVALID_VALUE: u32 = 1;
const NO_DEVICE: u32 = 100;
const INVALID_HANDLE: u32 = 400;
const ILLEGAL_ADDRESS: u32 = 700;

struct State {
    /// What was created and not yet destroyed. Pinned memory is real, and kept here.
    live: BTreeMap<usize, Vec<u8>>,
    next_handle: usize,
    retains: usize,
    misuses: usize,
    calls_until_failure: Option<usize>,
    failure: u32,
}

static STATE: Mutex<State> = Mutex::new(State {
    live: BTreeMap::new(),
    next_handle: 1 << 60,
    retains: 0,
    misuses: 0,
    calls_until_failure: None,
    failure: 0,
});

thread_local! {
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap()
}

/// Makes the call after the next `calls` fail with `code`. An illegal address fails every later call too.
#[unsafe(no_mangle)]
pub extern "C" fn fake_fail_after(calls: usize, code: u32) {
    let mut state = state();
    (state.calls_until_failure, state.failure) = (Some(calls), code);
}

/// Ends the failures, and tells whether the planned one was still to come.
#[unsafe(no_mangle)]
pub extern "C" fn fake_cancel_failure() -> bool {
    state().calls_until_failure.take().is_some()
}

/// The resources that are held, plus the times that one was released which was not held.
#[unsafe(no_mangle)]
pub extern "C" fn fake_unbalanced() -> usize {
    let state = state();
    state.live.len() + state.retains + state.misuses
}

/// Counts a call, and gives the code that it should fail with, or 0.
fn planned_failure() -> u32 {
    let mut state = state();
    match state.calls_until_failure {
        Some(0) => {
            state.calls_until_failure = (state.failure == ILLEGAL_ADDRESS).then_some(0);
            state.failure
        }
        other => {
            state.calls_until_failure = other.map(|calls| calls - 1);
            0
        }
    }
}

fn gpus() -> Vec<usize> {
    let list = std::env::var("FAKE_GPUS").unwrap_or_default();
    list.split(',').filter_map(|gibibytes| gibibytes.parse::<usize>().ok()).map(|gibibytes| gibibytes << 30).collect()
}

fn create(host_bytes: usize) -> usize {
    let (mut state, mut memory) = (state(), vec![0; host_bytes]);
    state.next_handle += 1 << 40;
    let handle = if host_bytes > 0 { memory.as_mut_ptr().expose_provenance() } else { state.next_handle };
    state.live.insert(handle, memory);
    handle
}

/// Defines functions that do their body unless they are due to fail.
macro_rules! functions {
    ($(fn $name:ident($($argument:tt: $type:ty),*) $body:block)+) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            match planned_failure() {
                // SAFETY: as with the real driver, the caller passes valid pointers.
                #[allow(unused_unsafe)]
                0 => unsafe { $body },
                code => code,
            }
        }
    )+};
}

/// Defines functions that store one value through their first argument.
macro_rules! getters {
    ($($name:ident($($argument:tt: $type:ty),*) -> $result:ty = $value:expr;)+) => {
        functions! {$(fn $name(result: *mut $result $(, $argument: $type)*) { result.write($value); 0 })+}
    };
}

/// A resource is gone even if the call fails, so that every leak is the caller's.
macro_rules! destructors {
    ($($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(handle: usize) -> u32 {
            let was_live = state().live.remove(&handle).is_some();
            state().misuses += usize::from(!was_live);
            if was_live { planned_failure() } else { INVALID_HANDLE }
        }
    )+};
}

/// Defines functions that only succeed or fail. C lets them ignore their arguments.
macro_rules! idle {
    ($($name:ident)+) => { functions! {$(fn $name() { 0 })+} };
}

getters! {
    cuDriverGetVersion() -> i32 = std::env::var("FAKE_CUDA_VERSION").map_or(13000, |version| version.parse().unwrap());
    cuDeviceGetCount() -> i32 = gpus().len() as i32;
    cuDeviceGet(index: i32) -> i32 = index;
    cuDeviceTotalMem_v2(device: i32) -> usize = gpus()[device as usize];
    cuDeviceGetName() -> [u8; 9] = *b"Fake GPU\0";
    cuDeviceGetAttribute(attribute: u32) -> i32 = match attribute {
        1 => 1024,
        8 => 48 << 10,
        16 => 100,
        36 => 2_000_000,
        37 => 4096,
        75 => 9,
        115 => i32::from(std::env::var_os("FAKE_NO_POOLS").is_none()),
        _ => 0,
    };
    cuDevicePrimaryCtxRetain(device: i32) -> usize = { state().retains += 1; device as usize + 1 };
    cuCtxGetCurrent() -> usize = CONTEXTS.with_borrow(|stack| stack.last().copied().unwrap_or(0));
    cuCtxPopCurrent_v2() -> usize = CONTEXTS.with_borrow_mut(Vec::pop).unwrap_or(0);
    cuStreamCreate() -> usize = create(0);
    cuEventCreate() -> usize = create(0);
    cuMemPoolCreate() -> usize = create(0);
    cuMemAllocFromPoolAsync() -> usize = create(0);
    cuMemAlloc_v2() -> usize = create(0);
    cuMemHostAlloc(bytes: usize) -> usize = create(bytes);
    cuModuleLoadData() -> usize = create(0);
    cuModuleGetFunction() -> usize = 1;
    cuEventElapsedTime() -> f32 = 1.0;
}

functions! {
    fn cuInit() { if gpus().is_empty() { NO_DEVICE } else { 0 } }
    fn cuCtxSetCurrent(context: usize) { CONTEXTS.set(vec![context]); 0 }
    fn cuCtxPushCurrent_v2(context: usize) { CONTEXTS.with_borrow_mut(|stack| stack.push(context)); 0 }
    fn cuMemcpyDtoHAsync_v2(host: *mut u8, _: u64, bytes: usize) { host.write_bytes(0, bytes); 0 }
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) {
        let Some(context) = CONTEXTS.with_borrow(|stack| stack.last().copied()) else { return INVALID_VALUE };
        total.write(gpus()[context - 1]);
        free.write(gpus()[context - 1] / 2);
        0
    }
}

destructors!(cuStreamDestroy_v2 cuEventDestroy_v2 cuMemPoolDestroy cuMemFreeAsync cuMemFree_v2 cuMemFreeHost cuModuleUnload);

idle!(
    cuEventRecord cuEventSynchronize cuLaunchKernelEx cuMemPoolGetAttribute cuMemPoolSetAttribute cuMemPoolTrimTo
    cuMemcpyHtoDAsync_v2 cuPointerGetAttributes cuStreamSynchronize cuStreamWaitEvent
);

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2() -> u32 {
    state().retains -= 1;
    planned_failure()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorName(code: u32, text: *mut *const c_char) -> u32 {
    let name: &CStr = match code {
        NO_DEVICE => c"CUDA_ERROR_NO_DEVICE",
        ILLEGAL_ADDRESS => c"CUDA_ERROR_ILLEGAL_ADDRESS",
        _ => c"CUDA_ERROR_UNKNOWN",
    };
    // SAFETY: the caller passes a valid pointer.
    unsafe { text.write(name.as_ptr()) };
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorString(_: u32, text: *mut *const c_char) -> u32 {
    // SAFETY: the caller passes a valid pointer.
    unsafe { text.write(c"the fake driver failed".as_ptr()) };
    0
}
