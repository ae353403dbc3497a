//! Array compute on CUDA or the CPU, chosen at run time, with the same bits on either.
//!
//! ```
//! let device = twinpath::auto();
//! let a = device.upload(&[3.0_f32, 5.0, 8.0])?;
//! let b = device.upload(&[4.0_f32, 12.0, 15.0])?;
//! let length = (&a * &a + &b * &b).sqrt().eval()?;
//! assert_eq!(length.to_vec()?, [5.0, 13.0, 17.0]);
//! assert_eq!(length.sum()?.item()?, 35.0);
//! # Ok::<(), twinpath::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Open a device | [`auto`], [`open`], [`Backend`], [`DeviceOptions`] |
//! | Make arrays, time work, limit memory | [`Device`] |
//! | View, download and multiply arrays | [`ArrayBase`] |
//! | Compute and reduce | [`Expr`], or [`Formula`] for text |
//! | Use NumPy's rules, with fusion by itself | [`tensor`] |
//! | Reconstruct a cone-beam scan | [`ct`] |
//! | Add columns to Arrow batches | `arrow::Plan` |
//! | Run your own CUDA kernels | `cuda::Module`, `cuda::CustomOp` |
//! | Write a backend | [`backend`] |
//!
//! Features: `cuda` (default; building it needs no toolkit), `io` (array files), `arrow` (record batches), `tables`
//! (Parquet, Arrow IPC and CSV files) and `conformance` (the test suite).

mod compare;
mod select;

pub use compare::{Comparison, Tolerance, compare_backends};
pub use select::{Backend, DeviceOptions, auto, cpu, gpus, open};
#[cfg(feature = "conformance")]
pub use twinpath_conformance as conformance;
pub use twinpath_core::backend::{ComputeBackend, DeviceInfo, GpuInfo, MemoryUsage};
pub use twinpath_core::*;
pub use twinpath_cpu::{CpuBackend, SimdLevel};
pub use twinpath_ct as ct;
#[cfg(feature = "cuda")]
pub use twinpath_cuda as cuda;
#[doc(hidden)]
pub use twinpath_formula::columns;
pub use twinpath_formula::{AnySlice, AnyVec, Formula};
#[cfg(feature = "io")]
pub use twinpath_io as io;
#[cfg(feature = "arrow")]
pub use twinpath_io::arrow;

/// Runs the Rust in the README and the guide as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/reductions.md")]
#[doc = include_str!("../docs/order.md")]
#[doc = include_str!("../docs/fft.md")]
#[cfg_attr(feature = "io", doc = include_str!("../docs/volumes.md"))]
#[cfg_attr(feature = "io", doc = include_str!("../docs/ct.md"))]
#[doc = include_str!("../docs/matrices.md")]
#[cfg_attr(feature = "io", doc = include_str!("../docs/count.md"))]
#[cfg_attr(feature = "cuda", doc = include_str!("../docs/kernels.md"))]
#[cfg_attr(feature = "arrow", doc = include_str!("../docs/dataframes.md"))]
#[cfg_attr(feature = "tables", doc = include_str!("../docs/tables.md"))]
struct Manual;
