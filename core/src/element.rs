//! The Rust types that arrays hold, and what each family of them can do. All these traits are sealed.

use std::fmt::{Debug, Display};

use half::{bf16, f16};
use num_complex::Complex;

use crate::DType;

/// A type that arrays can hold.
pub trait Element:
    Convert + Copy + Default + PartialEq + Debug + Display + Into<Scalar> + Send + Sync + 'static
{
    /// This type at run time.
    const DTYPE: DType;
    /// The type of a sum: f32 for halves, 64 bits for integers and bool, else the type itself.
    type Sum: Number;
    /// The type of a mean: f32 for halves, f64 for integers and bool, else the type itself.
    type Mean: Number;
}

/// Elements that have an order: bool, integers and floats.
pub trait Ordered: Element + PartialOrd {}

/// Elements with `+ - * /`: integers, floats and complex numbers.
pub trait Number: Element {}

/// Integers and floats.
pub trait Real: Number + Ordered {}

/// f16, bf16, f32 and f64.
pub trait Float: Real {}

/// f32 and f64: the floats that a [`Complex`] element is made of.
pub trait Component: Float + num_traits::Num {
    /// `Complex<Self>` at run time.
    const COMPLEX: DType;
}

/// Elements with `& | ^ !`: bool and integers.
pub trait Bits: Ordered {}

/// Signed and unsigned integers.
pub trait Integer: Real + Bits {}

/// Stands in for the element type of an array whose type is known only at run time.
#[derive(Clone, Copy, Debug)]
pub enum Untyped {}

/// One value whose type is known at run time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each holds the Rust type of its name")]
pub enum Scalar {
    Bool(bool),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    F16(f16),
    BF16(bf16),
    F32(f32),
    F64(f64),
    CF32(Complex<f32>),
    CF64(Complex<f64>),
}

/// A value widens without loss to one of four types, and the target narrows from that.
/// The trait cannot be named outside this crate, which seals [`Element`].
#[allow(unreachable_pub)]
pub trait Convert: Sized {
    #[doc(hidden)]
    fn convert<To: Element>(self) -> To;
    #[doc(hidden)]
    fn narrow_u64(value: u64) -> Self;
    #[doc(hidden)]
    fn narrow_i64(value: i64) -> Self;
    #[doc(hidden)]
    fn narrow_f32(value: f32) -> Self;
    #[doc(hidden)]
    fn narrow_f64(value: f64) -> Self;
    #[doc(hidden)]
    #[inline(always)]
    fn narrow_complex<F: Component>(value: Complex<F>) -> Self
    where
        Self: Element,
    {
        match Self::DTYPE {
            DType::Bool => (value != Complex::default()).convert(),
            _ => value.re.convert(),
        }
    }
}

macro_rules! elements {
    ($($element:ty: $variant:ident, sum $sum:ty, mean $mean:ty, [$($family:ident),+];)+) => {$(
        impl Element for $element {
            const DTYPE: DType = DType::$variant;
            type Sum = $sum;
            type Mean = $mean;
        }

        impl From<$element> for Scalar {
            fn from(value: $element) -> Self {
                Self::$variant(value)
            }
        }

        $(impl $family for $element {})+
    )+};
}

elements! {
    bool: Bool, sum u64, mean f64, [Ordered, Bits];
    u8: U8, sum u64, mean f64, [Ordered, Number, Real, Bits, Integer];
    u16: U16, sum u64, mean f64, [Ordered, Number, Real, Bits, Integer];
    u32: U32, sum u64, mean f64, [Ordered, Number, Real, Bits, Integer];
    u64: U64, sum u64, mean f64, [Ordered, Number, Real, Bits, Integer];
    i8: I8, sum i64, mean f64, [Ordered, Number, Real, Bits, Integer];
    i16: I16, sum i64, mean f64, [Ordered, Number, Real, Bits, Integer];
    i32: I32, sum i64, mean f64, [Ordered, Number, Real, Bits, Integer];
    i64: I64, sum i64, mean f64, [Ordered, Number, Real, Bits, Integer];
    f16: F16, sum f32, mean f32, [Ordered, Number, Real, Float];
    bf16: BF16, sum f32, mean f32, [Ordered, Number, Real, Float];
    f32: F32, sum f32, mean f32, [Ordered, Number, Real, Float];
    f64: F64, sum f64, mean f64, [Ordered, Number, Real, Float];
}

impl Component for f32 {
    const COMPLEX: DType = DType::CF32;
}

impl Component for f64 {
    const COMPLEX: DType = DType::CF64;
}

impl<F: Component> Element for Complex<F> {
    const DTYPE: DType = F::COMPLEX;
    type Sum = Self;
    type Mean = Self;
}

impl<F: Component> Number for Complex<F> {}

impl<F: Component> From<Complex<F>> for Scalar {
    fn from(value: Complex<F>) -> Self {
        if F::COMPLEX == DType::CF32 { Self::CF32(value.convert()) } else { Self::CF64(value.convert()) }
    }
}
