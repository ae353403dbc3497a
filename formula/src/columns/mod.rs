//! Formulas over columns in host memory, which may hold nulls and come in batches.
//!
//! For twinpath's own crates, which are released in step. It knows nothing of Arrow but the layout of a bitmap.
//!
//! A [`Program`] is compiled to graphs whose leaves are slots, with no device and no data. Reductions are settled
//! first, a [`Pass`] over the rows for each level of their nesting, and from then on are plain numbers.

mod alarm;
mod bits;
mod chunks;
mod compile;
mod composed;
pub(crate) mod data;
mod definitions;
mod pass;
mod program;
mod run;
mod slices;

pub use self::bits::Bitmap;
pub use self::compile::Reduced;
pub use self::data::{Batch, Column, Values};
pub use self::pass::Pass;
pub use self::program::{Bools, Computed, Program, ResultType};
pub use crate::formula::parse_assignment;
pub use crate::meaning::check::{after_rows, indexed_in};
pub use crate::mistake::quoted;
