//! Stand-ins for cuFFT and cuBLAS. Like the real ones, a plan and a handle take device memory of their own.

use std::ffi::{c_char, c_int};
use std::sync::Mutex;

use crate::loading::forbid_a_load_under_way;
use crate::{OUT_OF_MEMORY, begin, capacity, machine, planned_failure};

const OWN_BYTES: usize = 16 << 20;
const WORK_AREA_BYTES: usize = 1 << 20;

/// The memory of each cuFFT plan, whose handle is only an int.
static PLANS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Both libraries turn the driver's codes into coarser ones.
fn status(code: u32, [out_of_memory, other]: [c_int; 2]) -> c_int {
    match code {
        0 => 0,
        OUT_OF_MEMORY => out_of_memory,
        _ => other,
    }
}

const CUFFT: [c_int; 2] = [2, 6];
const CUBLAS: [c_int; 2] = [3, 13];

fn create(store: impl FnOnce(usize)) -> u32 {
    match planned_failure() {
        0 => machine().allocate(OWN_BYTES, None, capacity()).map(store).map_or(OUT_OF_MEMORY, |()| 0),
        code => code,
    }
}

fn destroy(memory: usize) -> u32 {
    machine().destroy(memory);
    planned_failure()
}

macro_rules! idle {
    ($codes:ident: $($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() -> c_int {
            forbid_a_load_under_way();
            status(begin(stringify!($name)), $codes)
        }
    )+};
}

idle!(CUFFT: cufftSetAutoAllocation cufftSetStream cufftSetWorkArea cufftXtExec);
idle!(CUBLAS: cublasSetStream_v2 cublasGemmEx_64);

#[unsafe(no_mangle)]
pub extern "C" fn cufftCreate(handle: &mut c_int) -> c_int {
    let mut plans = PLANS.lock().unwrap();
    *handle = plans.len() as c_int;
    status(create(|memory| plans.push(memory)), CUFFT)
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
pub extern "C" fn cufftMakePlanMany64(
    _: c_int, _: c_int, _: usize, _: usize, _: i64, _: i64, _: usize, _: i64, _: i64, _: c_int, _: i64,
    work_bytes: &mut usize,
) -> c_int {
    *work_bytes = WORK_AREA_BYTES;
    status(planned_failure(), CUFFT)
}

#[unsafe(no_mangle)]
pub extern "C" fn cufftDestroy(handle: c_int) -> c_int {
    status(destroy(PLANS.lock().unwrap()[handle as usize]), CUFFT)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasCreate_v2(handle: &mut usize) -> c_int {
    status(create(|memory| *handle = memory), CUBLAS)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasDestroy_v2(handle: usize) -> c_int {
    status(destroy(handle), CUBLAS)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusString() -> *const c_char {
    c"the fake library failed".as_ptr()
}
