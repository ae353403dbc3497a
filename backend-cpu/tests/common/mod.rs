//! Devices and data for the tests of the CPU backend.

use twinpath_core::Device;
use twinpath_cpu::{CpuBackend, SimdLevel};

/// One for each SIMD level, on one thread and on several.
pub(crate) fn devices() -> Vec<Device> {
    let device = |level, threads| CpuBackend::new().with_simd(level)?.with_threads(threads).map(Device::new);
    SimdLevel::available().iter().flat_map(|&level| [1, 3].map(|threads| device(level, threads).unwrap())).collect()
}

pub(crate) fn scrambled(index: usize) -> u64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}
