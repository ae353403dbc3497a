//! Users' own kernels.

mod argument;
mod custom;
mod global;
mod grid;
mod kernel;
mod module;

pub use argument::Argument;
pub use custom::{CustomOp, HostArguments};
pub use global::Global;
pub use grid::Grid;
pub use kernel::Kernel;
pub use module::Module;
use twinpath_core::{IntoExpr, Result};
use twinpath_kernels::Program;

/// The program that a GPU compiles to evaluate `expr`. Its arrays may be on any device, and nothing runs.
///
/// The program displays as its source. That source is no promise: any version may generate another.
pub fn program_of<'a, T>(expr: impl IntoExpr<'a, T>) -> Result<Program> {
    twinpath_core::inspect(expr, |map| twinpath_kernels::map::plan(map)?.kernel.program())
}
