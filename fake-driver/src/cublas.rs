//! A stand-in for cuBLAS. Like a real handle, this one takes device memory of its own.

use std::ffi::{c_char, c_int};

use crate::loading::forbid_a_load_under_way;
use crate::{OUT_OF_MEMORY, begin, capacity, machine, planned_failure};

const OWN_BYTES: usize = 16 << 20;

/// It turns the driver's codes into coarser ones.
fn status(code: u32) -> c_int {
    match code {
        0 => 0,
        OUT_OF_MEMORY => 3,
        _ => 13,
    }
}

macro_rules! idle {
    ($($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() -> c_int {
            forbid_a_load_under_way();
            status(begin(stringify!($name)))
        }
    )+};
}

idle!(cublasSetStream_v2 cublasGemmStridedBatchedEx_64);

#[unsafe(no_mangle)]
pub extern "C" fn cublasCreate_v2(handle: &mut usize) -> c_int {
    status(match planned_failure() {
        0 => {
            machine().allocate(OWN_BYTES, None, capacity()).map(|memory| *handle = memory).map_or(OUT_OF_MEMORY, |()| 0)
        }
        code => code,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasDestroy_v2(handle: usize) -> c_int {
    machine().destroy(handle);
    status(planned_failure())
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusString() -> *const c_char {
    c"the fake library failed".as_ptr()
}
