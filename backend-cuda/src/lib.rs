//! twinpath's CUDA backend.
//!
//! The driver and NVRTC are loaded at run time, so building this needs no toolkit and a program starts without
//! a GPU.
//!
//! For kernels of your own, compile a [`Program`] into a [`Module`], and launch its [`Kernel`]s on a [`Grid`] with
//! [`args!`]. A [`CustomOp`] adds a twin for the CPU.

mod backend;
mod context;
mod convolve;
mod count;
mod driver;
mod fft;
mod gpu;
mod graph;
mod launch;
mod loading;
mod matmul;
mod memory;
mod module;
mod notes;
mod pipeline;
mod recent;
mod reduce;
mod replay;
mod stream;
mod timing;
mod transfer;
mod user;

pub use backend::CudaBackend;
pub use gpu::{GpuChoice, gpus};
pub use twinpath_kernels::{Architecture, Compiled, Program, cache, index};
pub use user::{Argument, CustomOp, Global, Grid, HostArguments, Kernel, Module, program_of};
