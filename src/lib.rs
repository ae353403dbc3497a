//! Array compute on CUDA or the CPU, chosen at run time, with the same bits on either.

mod select;

pub use select::{Backend, DeviceOptions, auto, cpu, gpus, open};
#[cfg(feature = "conformance")]
pub use twinpath_conformance as conformance;
pub use twinpath_core::backend::{ComputeBackend, DeviceInfo, GpuInfo, MemoryUsage};
pub use twinpath_core::*;
pub use twinpath_cpu::{CpuBackend, SimdLevel};
#[cfg(feature = "cuda")]
pub use twinpath_cuda as cuda;
#[cfg(feature = "io")]
pub use twinpath_io as io;
