//! What a function may do to its operands: only operations that IEEE 754 defines to the last bit.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

/// An f32 or an f64, or something that stands for one. An f64 beside it is a constant, rounded to its format.
#[allow(missing_docs, reason = "the methods that have none do what those of `f64` do")]
pub trait Lane:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// The result of a comparison.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;
    /// An unsigned integer of the same size.
    type Bits: Word<Mask = Self::Mask>;
    /// The f64 of the same kind.
    type Wide: Lane;

    /// Whether the format is f64.
    const IS_DOUBLE: bool;
    /// The bits of the mantissa that are stored.
    const FRACTION_BITS: u64 = if Self::IS_DOUBLE { 52 } else { 23 };
    /// What is added to an exponent to store it.
    const BIAS: u64 = if Self::IS_DOUBLE { 1023 } else { 127 };
    /// The least size from which all numbers are whole.
    const WHOLE: f64 = (1_u64 << Self::FRACTION_BITS) as f64;
    /// The least normal number.
    const MIN_NORMAL: f64 = if Self::IS_DOUBLE { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE as f64 };
    /// Below this, the square of a number is lost beside 1.
    const TINY: f64 = if Self::IS_DOUBLE { two_to(-27) } else { two_to(-12) };

    fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// NaN if either is; -0 is less than 0.
    fn minimum(self, other: Self) -> Self;
    /// NaN if either is; -0 is less than 0.
    fn maximum(self, other: Self) -> Self;
    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
    /// The same value as an f64.
    fn widen(self) -> Self::Wide;
    /// Rounds an f64 to this format.
    fn narrow(wide: Self::Wide) -> Self;

    /// `==`.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    /// `<`.
    fn below(self, other: impl Into<Self>) -> Self::Mask;
    /// `>`.
    fn above(self, other: impl Into<Self>) -> Self::Mask;
    /// Picks between two values that are both computed, which lets a loop be vectorised.
    fn select(mask: Self::Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self;

    /// `self`, but where `is_rare`, what `slow` makes of `operands`. It must use nothing else, and the function that
    /// calls this must return the result as it is.
    fn unless<const N: usize>(self, is_rare: Self::Mask, operands: [Self; N], slow: impl Fn([Self; N]) -> Self)
    -> Self;

    /// Takes steps until one gives false. Only a slow path may.
    fn repeat<const N: usize>(state: [Self; N], step: impl Fn([Self; N]) -> ([Self; N], Self::Mask)) -> [Self; N];

    /// A constant that depends on the format.
    #[inline(always)]
    fn either(single: f64, double: f64) -> Self {
        Self::from(if Self::IS_DOUBLE { double } else { single })
    }

    /// Keeps a NaN.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        Self::select(self.above(limit), limit, self)
    }

    /// Keeps a NaN.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        Self::select(self.below(limit), limit, self)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    /// `recip` of a NaN or a moderate number, which is from 2⁻¹⁰⁰ to 2¹⁰⁰ in size. Of any other it may be anything, and
    /// must not reach a result. That spares a GPU a branch.
    #[inline(always)]
    fn moderate_recip(self) -> Self {
        self.recip()
    }

    /// Likewise `sqrt`, of a NaN, of 0 or of a positive moderate number.
    #[inline(always)]
    fn moderate_sqrt(self) -> Self {
        self.sqrt()
    }

    /// Likewise `/`, where the quotient is moderate too.
    #[inline(always)]
    fn moderate_div(self, divisor: Self) -> Self {
        self / divisor
    }

    #[inline(always)]
    fn is_sign_negative(self) -> Self::Mask {
        self.to_bits().has(if Self::IS_DOUBLE { 1 << 63 } else { 1 << 31 })
    }

    /// 2ⁿ, from a word that ends in n + `BIAS`, after a zero for the sign.
    #[inline(always)]
    fn power_of_two(biased: Self::Bits) -> Self {
        Self::from_bits(biased << Self::FRACTION_BITS.into())
    }

    /// The value of an integer less than `WHOLE`, plus `WHOLE`. AVX2 cannot convert integers of 64 bits.
    #[inline(always)]
    fn whole_plus(integer: Self::Bits) -> Self {
        Self::from_bits(integer | Self::from(Self::WHOLE).to_bits())
    }
}

/// The bits of a [`Lane`]. Arithmetic wraps, and shifts are by less than the width.
pub trait Word:
    Copy
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
{
    /// The result of a comparison.
    type Mask;

    /// Whether any of these bits is set.
    fn has(self, bits: u64) -> Self::Mask;
    /// The high half of the whole product.
    fn mul_high(self, other: Self) -> Self;
    /// The entry at this index, which must be in the table.
    fn look_up(self, table: &'static [u64]) -> Self;
}

#[inline(always)]
pub(super) const fn two_to(power: i64) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// A number as a sum of three of each format, the greatest first.
pub(super) struct Constant {
    pub(super) single: [f64; 3],
    pub(super) double: [f64; 3],
}

impl Constant {
    #[inline(always)]
    pub(super) fn parts<L: Lane>(self) -> [L; 3] {
        let [high, middle, low] = if L::IS_DOUBLE { self.double } else { self.single };
        [high.into(), middle.into(), low.into()]
    }
}

/// A sum that is not carried out, and so holds more bits than a lane.
#[derive(Clone, Copy)]
pub(super) struct Pair<L> {
    pub(super) high: L,
    pub(super) low: L,
}

impl<L: Lane> Pair<L> {
    /// Exact if `large` is the larger in size, or a multiple of the last place of `small`.
    #[inline(always)]
    pub(super) fn sum(large: L, small: L) -> Self {
        let high = large + small;
        Self { high, low: (large - high) + small }
    }

    /// Exact unless it underflows.
    #[inline(always)]
    pub(super) fn product(a: L, b: L) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    pub(super) fn rounded(self) -> L {
        self.high + self.low
    }
}

/// Horner's rule, from the lowest power up. The coefficients after a `;` form two chains, in even and odd powers.
macro_rules! horner {
    ($x:ident: $last:literal) => { L::from($last) };
    ($x:ident: $first:literal; $($even:literal, $odd:literal),+) => {{
        let square = $x * $x;
        horner!(square: $($odd),+).mul_add($x, horner!(square: $($even),+)).mul_add($x, $first)
    }};
    ($x:ident: $first:literal, $($rest:tt)+) => { horner!($x: $($rest)+).mul_add($x, $first) };
}

/// Defines a function from its coefficients for f32 and for f64.
macro_rules! polynomial {
    ($(#[$doc:meta])* $name:ident [$($single:tt)+] [$($double:tt)+]) => {
        $(#[$doc])*
        #[inline(always)]
        pub(super) fn $name<L: Lane>(x: L) -> L {
            if L::IS_DOUBLE { horner!(x: $($double)+) } else { horner!(x: $($single)+) }
        }
    };
}
pub(super) use {horner, polynomial};
