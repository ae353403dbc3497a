//! A stand-in for `libcuda`, for what one real card cannot show: several devices, a failure at the nth call, leaks.
//!
//! It has memory, copies and the order of streams, but runs no kernels, so it proves nothing about them. `FAKE_GPUS`
//! lists each GPU's memory in GiB, of which half is free, and `FAKE_CUDA_VERSION` replaces 13000.
//! `FAKE_CAPABILITIES` lists compute capabilities in place of 90, and `FAKE_TAKEN` the GPUs that other processes hold.

#![allow(non_snake_case, missing_docs, reason = "NVIDIA names and documents these")]

pub mod cublas;
pub mod graphs;
pub mod loading;
mod machine;

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::{Mutex, MutexGuard};

use crate::machine::{Machine, Resource, Work};

const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
const DEVICE_UNAVAILABLE: u32 = 46;
const NO_DEVICE: u32 = 100;
const NOT_FOUND: u32 = 500;
const ILLEGAL_ADDRESS: u32 = 700;

static MACHINE: Mutex<Machine> = Mutex::new(Machine::new());

/// The calls that are to succeed first, and the code.
static FAILURE: Mutex<Option<(usize, u32)>> = Mutex::new(None);

thread_local! {
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

fn machine() -> MutexGuard<'static, Machine> {
    MACHINE.lock().unwrap()
}

/// Makes the call after the next `calls` fail with `code`. An illegal address fails every later call too.
#[unsafe(no_mangle)]
pub extern "C" fn fake_fail_after(calls: usize, code: u32) {
    // One more, so that 0 tells that it has happened.
    *FAILURE.lock().unwrap() = Some((calls + 1, code));
}

/// Whether the planned failure has happened.
#[unsafe(no_mangle)]
pub extern "C" fn fake_has_failed() -> bool {
    matches!(*FAILURE.lock().unwrap(), Some((0, _)))
}

#[unsafe(no_mangle)]
pub extern "C" fn fake_cancel_failure() {
    *FAILURE.lock().unwrap() = None;
}

/// Lets queued work finish. Gives the resources that are held, plus the misuses, which standard error names.
#[unsafe(no_mangle)]
pub extern "C" fn fake_unbalanced() -> usize {
    let mut machine = machine();
    machine.run_all();
    machine.trim();
    machine.live.len() + machine.retains + machine.misuses
}

#[unsafe(no_mangle)]
pub extern "C" fn fake_modules() -> usize {
    machine().live.values().filter(|resource| matches!(resource, Resource::Module)).count()
}

/// Counts a call, and gives the code that it should fail with, or 0.
fn planned_failure() -> u32 {
    let Some((calls, code)) = &mut *FAILURE.lock().unwrap() else { return 0 };
    match (std::mem::replace(calls, calls.saturating_sub(1)), *code) {
        (0 | 1, ILLEGAL_ADDRESS) => {
            machine().abandon();
            ILLEGAL_ADDRESS
        }
        (1, code) => code,
        _ => 0,
    }
}

fn numbers(variable: &str) -> Vec<i32> {
    std::env::var(variable).unwrap_or_default().split(',').filter_map(|number| number.parse().ok()).collect()
}

fn gpus() -> Vec<usize> {
    numbers("FAKE_GPUS").into_iter().map(|gibibytes| (gibibytes as usize) << 30).collect()
}

fn capability(device: i32) -> i32 {
    numbers("FAKE_CAPABILITIES").get(device as usize).copied().unwrap_or(90)
}

/// The calling thread's context, which is its GPU's index plus one, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn fake_current_context() -> usize {
    CONTEXTS.with_borrow(|stack| stack.last().copied().unwrap_or(0))
}

/// The functions that work without a current context.
const WITHOUT_CONTEXT: [&str; 4] = ["cuInit", "cuDriver", "cuDevice", "cuCtx"];

/// Starts a call, and gives the code that it should fail with, or 0.
fn begin(function: &str) -> u32 {
    if fake_current_context() == 0 && !WITHOUT_CONTEXT.iter().any(|start| function.starts_with(start)) {
        machine().misuse(&format!("{function} on a thread with no context"));
    }
    planned_failure()
}

/// The memory that the current context may take.
fn capacity() -> usize {
    CONTEXTS.with_borrow(|stack| stack.last().map_or(0, |context| gpus()[context - 1] / 2))
}

fn allocate(address: &mut usize, bytes: usize, stream: Option<usize>) -> u32 {
    machine().allocate(bytes, stream, capacity()).map(|new| *address = new).map_or(OUT_OF_MEMORY, |()| 0)
}

/// Defines functions that do their body unless they are due to fail.
macro_rules! functions {
    ($(fn $name:ident($($argument:tt: $type:ty),*) $body:block)+) => {$(
        /// # Safety
        ///
        /// The pointers are valid, as the real function demands.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            match begin(stringify!($name)) {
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
            let code = planned_failure();
            machine().destroy(handle);
            code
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
    cuDeviceGetAttribute(attribute: u32, device: i32) -> i32 = match attribute {
        1 => 1024,
        8 => 48 << 10,
        16 => 100,
        20 if numbers("FAKE_TAKEN").contains(&device) => 3,
        36 => 2_000_000,
        37 => 4096,
        75 => capability(device) / 10,
        76 => capability(device) % 10,
        97 => 99 << 10,
        115 => i32::from(std::env::var_os("FAKE_NO_POOLS").is_none()),
        _ => 0,
    };
    cuCtxGetCurrent() -> usize = fake_current_context();
    cuStreamCreate() -> usize = machine().create(Resource::Stream);
    cuEventCreate() -> usize = machine().create(Resource::Event(None));
    cuMemPoolCreate() -> usize = machine().create(Resource::Other);
    cuGraphCreate() -> usize = machine().create(Resource::Other);
    cuMemHostAlloc(bytes: usize) -> usize = machine().create(Resource::Pinned(vec![0; bytes]));
    cuModuleLoadDataEx() -> usize = loading::load_module();
    cuFuncGetAttribute(attribute: u32) -> i32 = if attribute == 0 { 1024 } else { 0 };
    cuModuleGetFunction() -> usize = 1;
    cuEventElapsedTime() -> f32 = 1.0;
}

functions! {
    fn cuInit() { if gpus().is_empty() { NO_DEVICE } else { 0 } }
    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        if numbers("FAKE_TAKEN").contains(&device) {
            return DEVICE_UNAVAILABLE;
        }
        machine().retains += 1;
        *context = device as usize + 1;
        0
    }
    fn cuCtxPushCurrent_v2(context: usize) { CONTEXTS.with_borrow_mut(|stack| stack.push(context)); 0 }
    fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) {
        (*free, *total) = (capacity().saturating_sub(machine().held_bytes()), 2 * capacity());
        if *total == 0 { INVALID_VALUE } else { 0 }
    }
    fn cuModuleGetGlobal_v2() { NOT_FOUND }
    fn cuMemAlloc_v2(address: &mut usize, bytes: usize) { allocate(address, bytes, None) }
    fn cuMemAllocFromPoolAsync(address: &mut usize, bytes: usize, _: usize, stream: usize) {
        allocate(address, bytes, Some(stream))
    }
    fn cuMemPoolGetAttribute(_: usize, _: u32, reserved: &mut usize) { *reserved = machine().reserved; 0 }
    fn cuMemPoolTrimTo() { machine().trim(); 0 }
    fn cuPointerGetAttributes(_: u32, _: usize, memory_type: &mut &mut u32, address: usize) {
        **memory_type = machine().is_pinned(address).into();
        0
    }
    fn cuMemcpyHtoDAsync_v2(device: usize, host: *const u8, bytes: usize, stream: usize) {
        let mut machine = machine();
        let work = match machine.is_pinned(host.addr()) {
            true => Work::Copy { device, host: host.addr(), bytes, is_upload: true },
            false => Work::Store { device, bytes: slice::from_raw_parts(host, bytes).to_vec() },
        };
        machine.queue(stream, work);
        0
    }
    fn cuMemcpyDtoHAsync_v2(host: *mut u8, device: usize, bytes: usize, stream: usize) {
        let mut machine = machine();
        if machine.is_pinned(host.addr()) {
            machine.queue(stream, Work::Copy { device, host: host.addr(), bytes, is_upload: false });
            return 0;
        }
        let end = machine.end_of(stream);
        machine.run_up_to(end);
        machine.device_bytes(device, bytes).map(|from| host.copy_from(from.as_ptr(), bytes)).map_or(INVALID_VALUE, |()| 0)
    }
    fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: usize) {
        machine().queue(stream, Work::Move { to, from, bytes });
        0
    }
    fn cuEventRecord(event: usize, stream: usize) {
        let mut machine = machine();
        let end = machine.end_of(stream);
        machine.event(event).map(|point| *point = Some(end)).map_or(INVALID_VALUE, |()| 0)
    }
    fn cuEventSynchronize(event: usize) {
        let mut machine = machine();
        if let Some(&mut Some(point)) = machine.event(event) {
            machine.run_up_to(point);
        }
        0
    }
    fn cuStreamWaitEvent(stream: usize, event: usize) {
        let mut machine = machine();
        if let Some(&mut Some(point)) = machine.event(event) {
            machine.queue(stream, Work::Wait(point));
        }
        0
    }
    fn cuCtxSynchronize() {
        machine().run_all();
        0
    }
    fn cuStreamSynchronize(stream: usize) {
        let mut machine = machine();
        let end = machine.end_of(stream);
        machine.run_up_to(end);
        0
    }
}

destructors!(cuStreamDestroy_v2 cuEventDestroy_v2 cuMemPoolDestroy cuMemFree_v2 cuMemFreeHost cuModuleUnload);
destructors!(cuGraphDestroy cuGraphExecDestroy);

idle!(cuFuncSetAttribute cuMemPoolSetAttribute);

/// It fails only on an empty stack.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(context: &mut usize) -> u32 {
    CONTEXTS.with_borrow_mut(Vec::pop).map(|popped| *context = popped).map_or(INVALID_VALUE, |()| 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeAsync(address: usize, stream: usize) -> u32 {
    machine().queue(stream, Work::Free(address));
    planned_failure()
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2() -> u32 {
    machine().retains -= 1;
    planned_failure()
}

/// # Safety
///
/// `text` is valid for the write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorName(code: u32, text: *mut *const c_char) -> u32 {
    let name: &CStr = match code {
        OUT_OF_MEMORY => c"CUDA_ERROR_OUT_OF_MEMORY",
        DEVICE_UNAVAILABLE => c"CUDA_ERROR_DEVICE_UNAVAILABLE",
        NO_DEVICE => c"CUDA_ERROR_NO_DEVICE",
        ILLEGAL_ADDRESS => c"CUDA_ERROR_ILLEGAL_ADDRESS",
        _ => c"CUDA_ERROR_UNKNOWN",
    };
    // SAFETY: the caller passes a valid pointer.
    unsafe { text.write(name.as_ptr()) };
    0
}

/// # Safety
///
/// `text` is valid for the write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorString(_: u32, text: *mut *const c_char) -> u32 {
    // SAFETY: the caller passes a valid pointer.
    unsafe { text.write(c"the fake driver failed".as_ptr()) };
    0
}
