//! Arrays with NumPy's rules: typed at run time, shared among their views, and fused by themselves.
//!
//! An elementwise operation or a reduction checks its operands and notes what is to be done. The work runs, in as few
//! passes as possible, once a value is needed. That never shows in the bits. Python's arrays are these.
//!
//! ```
//! # use twinpath_core::tensor::{Reduction, Tensor};
//! # use twinpath_core::backend::BinaryOp;
//! # fn run(x: Tensor) -> twinpath_core::Result<()> {
//! let centred = x.binary(BinaryOp::Sub, x.reduce(Reduction::Mean, &1.into())?)?;
//! x.assign(0)?;
//! // Still of the old `x`.
//! let values = centred.to_array()?;
//! # Ok(()) }
//! ```

mod create;
mod defer;
mod elementwise;
mod foreign;
mod fourier;
mod index;
mod join;
mod node;
mod operand;
mod order;
mod products;
mod promotion;
mod random;
mod record;
mod reduce;
mod turn;
mod views;
mod waiting;

pub use self::defer::synchronize;
pub use self::foreign::{Foreign, Loan};
pub use self::index::Index;
pub use self::node::Tensor;
pub use self::operand::{Number, Operand};
pub use self::promotion::{promoted, result_type};
pub use self::random::Generator;
pub use self::record::Recording;
pub use self::views::broadcast_shapes;
pub use crate::fft::options::Transform;
pub use crate::graph::Reduction;
