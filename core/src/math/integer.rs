//! The functions of integers, which wrap. `ops.cuh` has each for CUDA, with `op_` before its name.

use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingMul, WrappingNeg, WrappingShl, WrappingShr, WrappingSub};

/// A primitive integer.
pub trait Whole:
    PrimInt + AsPrimitive<u32> + WrappingAdd + WrappingSub + WrappingMul + WrappingNeg + WrappingShl + WrappingShr
{
}

macro_rules! whole {
    ($($T:ty)+) => { $(impl Whole for $T {})+ };
}

whole!(u8 u16 u32 u64 i8 i16 i32 i64);

macro_rules! plain {
    ($($name:ident($($operand:ident),+) $value:expr;)+) => {$(
        #[inline(always)]
        pub(crate) fn $name<T: Whole>($($operand: T),+) -> T {
            $value
        }
    )+};
}

plain! {
    same(a) a;
    neg(a) a.wrapping_neg();
    not(a) !a;
    abs(a) if a < T::zero() { neg(a) } else { a };
    sign(a) if a < T::zero() { !T::zero() } else { min(a, T::one()) };
    add(a, b) a.wrapping_add(&b);
    sub(a, b) a.wrapping_sub(&b);
    mul(a, b) a.wrapping_mul(&b);
    div(a, b) if b == T::zero() { b } else { a.checked_div(&b).unwrap_or(a) };
    floor_div(a, b) if is_rounded_up(a, b) { sub(div(a, b), T::one()) } else { div(a, b) };
    rem(a, b) if b == T::zero() { b } else { sub(a, mul(floor_div(a, b), b)) };
    min(a, b) a.min(b);
    max(a, b) a.max(b);
    and(a, b) a & b;
    or(a, b) a | b;
    xor(a, b) a ^ b;
    shl(a, b) a.wrapping_shl(b.as_());
    shr(a, b) a.wrapping_shr(b.as_());
}

/// A negative power is the reciprocal without its fraction, and 0 for a base of 0.
#[inline(always)]
pub(crate) fn pow<T: Whole>(mut base: T, mut exponent: T) -> T {
    if exponent < T::zero() {
        base = div(T::one(), base);
        exponent = sub(T::one() + T::one(), exponent & T::one());
    }
    let mut power = T::one();
    while exponent != T::zero() {
        power = if exponent & T::one() == T::one() { mul(power, base) } else { power };
        (base, exponent) = (mul(base, base), exponent >> 1);
    }
    power
}

#[inline(always)]
fn is_rounded_up<T: Whole>(a: T, b: T) -> bool {
    b != T::zero() && (a ^ b) < T::zero() && mul(div(a, b), b) != a
}
