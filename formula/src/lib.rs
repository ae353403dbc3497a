//! twinpath's text expressions, over arrays on a device and over columns in host memory.
//!
//! Programs depend on the `twinpath` crate, which re-exports this one.

#[doc(hidden)]
pub mod columns;
mod text;

pub use columns::data::{AnySlice, AnyVec};
pub use text::Formula;
