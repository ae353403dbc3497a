//! twinpath's CUDA kernels, their compiler and its cache. Nothing here needs a GPU.
//!
//! Each family of operations has a module that turns the core's descriptor into a [`Launch`]. This crate serves
//! `twinpath-cuda` alone and changes with it; programs use what `twinpath` re-exports.

mod batch;
pub mod cache;
mod clear;
mod compiler;
pub mod cone;
pub mod convolve;
pub mod count;
mod expression;
pub mod fft;
pub mod gather;
mod image;
pub mod index;
mod kernel;
pub mod locate;
pub mod map;
pub mod matmul;
pub mod reduce;
pub mod rows;
pub mod scan;
pub mod scatter;
pub mod select;
pub mod sort;

pub use compiler::{Architecture, Compiled, Compiler, Program};
pub use image::Image;
pub use kernel::{Chip, Kernel, Launch, Words};
