//! twinpath's CUDA kernels, their compiler and its cache.

pub mod cache;
mod compiler;
pub mod locate;

pub use compiler::{Architecture, Compiled, Compiler, Program};
