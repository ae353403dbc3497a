//! Each elementwise function, defined once.
//!
//! A function of floats is generic over a [`Lane`]. With [`Host`] it inlines into a loop with no branches, which the
//! compiler vectorises. With a lane that writes down what is done to it, it becomes CUDA. Both then do the same
//! exactly specified operations in the same order, which gives the same bits.
//!
//! To add one, define it here and give it a row in `ir/function.rs`. Its constants come from `coefficients.py`.

pub(crate) mod arithmetic;
#[rustfmt::skip]
mod coefficients;
pub(crate) mod error_function;
pub(crate) mod exponential;
pub mod fourier;
mod host;
pub(crate) mod integer;
mod lane;
pub(crate) mod logarithm;
pub(crate) mod trigonometry;

pub use self::host::Host;
pub use self::integer::Whole;
pub use self::lane::{Lane, Word};

/// What a function does to floats.
pub trait OfFloats {
    /// Whether it takes a slow path for rare operands.
    const HAS_SLOW_PATH: bool;

    /// The result. A function of one operand ignores `b`.
    fn of<L: Lane>(a: L, b: L) -> L;
}

/// What a function does to integers, and to bools as 0 and 1.
pub trait OfIntegers {
    /// The name of the definition.
    const NAME: &str;
    /// Whether signed and unsigned integers give the same bits, and so can share their code.
    const IGNORES_SIGN: bool;

    /// The result. A function of one operand ignores `b`.
    fn of<T: Whole>(a: T, b: T) -> T;
}

/// Makes something of a function's definition, such as a loop, source code or a value.
pub trait Visitor {
    /// What it makes.
    type Output;

    /// Takes the definition for floats.
    fn floats<F: OfFloats>(self) -> Self::Output;
    /// Takes the definition for integers.
    fn integers<F: OfIntegers>(self) -> Self::Output;
}
