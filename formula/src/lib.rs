//! twinpath's text expressions, over arrays on a device and over columns in host memory.
//!
//! Programs depend on the `twinpath` crate, which re-exports this one.
//!
//! `syntax` turns text into a flat program in postfix order, so only the parser recurses. `meaning` runs that program
//! on a stack, which settles the types and gives a graph with its checks. `arrays` and `columns` compute those.

mod arrays;
#[doc(hidden)]
pub mod columns;
mod formula;
mod meaning;
mod mistake;
mod range;
mod slot;
mod syntax;

pub use columns::data::{AnySlice, AnyVec};
pub use formula::Formula;
