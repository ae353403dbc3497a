//! Casts of single values. Every backend's array casts give these results.

use half::{bf16, f16};
use num_complex::Complex;

use crate::element::Convert;
use crate::{Component, Element};

/// Converts one value, exactly as a cast of an array does.
///
/// - To a float: rounds once, ties to even, and keeps subnormals.
/// - Float to integer: drops the fraction and saturates; NaN gives 0.
/// - Integer to integer: wraps.
/// - To bool: true unless the value is zero. From bool: 0 or 1.
/// - To a complex type: each part as a float. Complex to a real number: the real part, which for an array is an
///   error unless it is asked for with [`real`](crate::Expr::real).
///
/// ```
/// use twinpath_core::{cast, f16};
///
/// let half: f16 = cast(2049.0_f32);
/// assert_eq!(half.to_bits(), 0x6800);
/// assert_eq!(cast::<f32, u8>(300.0), 255);
/// ```
#[inline(always)]
pub fn cast<From: Element, To: Element>(value: From) -> To {
    value.convert()
}

macro_rules! convert {
    ($($element:ty),+: by $narrow:ident, |$value:ident| $u64:expr, $i64:expr, $f32:expr, $f64:expr) => {$(
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
        impl Convert for $element {
            #[inline(always)]
            fn convert<To: Element>(self) -> To {
                To::$narrow(self.into())
            }
            #[inline(always)]
            fn narrow_u64($value: u64) -> Self {
                $u64
            }
            #[inline(always)]
            fn narrow_i64($value: i64) -> Self {
                $i64
            }
            #[inline(always)]
            fn narrow_f32($value: f32) -> Self {
                $f32
            }
            #[inline(always)]
            fn narrow_f64($value: f64) -> Self {
                $f64
            }
        }
    )+};
}

convert!(bool: by narrow_u64, |x| x != 0, x != 0, x != 0.0, x != 0.0);
convert!(u8, u16, u32, u64: by narrow_u64, |x| x as Self, x as Self, x as Self, x as Self);
convert!(i8, i16, i32, i64: by narrow_i64, |x| x as Self, x as Self, x as Self, x as Self);
convert!(f32: by narrow_f32, |x| x as Self, x as Self, x as Self, x as Self);
convert!(f64: by narrow_f64, |x| x as Self, x as Self, x as Self, x as Self);
convert!(f16, bf16: by narrow_f32, |x|
    Self::from_f32(odd_from_u64(x)),
    Self::from_f32(odd_from_u64(x.unsigned_abs()).copysign(x as f32)),
    Self::from_f32(x),
    Self::from_f32(odd_from_f64(x))
);

impl<F: Component> Convert for Complex<F> {
    #[inline(always)]
    fn convert<To: Element>(self) -> To {
        To::narrow_complex(self)
    }
    fn narrow_u64(value: u64) -> Self {
        Self::new(F::narrow_u64(value), F::zero())
    }
    fn narrow_i64(value: i64) -> Self {
        Self::new(F::narrow_i64(value), F::zero())
    }
    fn narrow_f32(value: f32) -> Self {
        Self::new(F::narrow_f32(value), F::zero())
    }
    fn narrow_f64(value: f64) -> Self {
        Self::new(F::narrow_f64(value), F::zero())
    }
    #[inline(always)]
    fn narrow_complex<G: Component>(value: Complex<G>) -> Self {
        Self::new(value.re.convert(), value.im.convert())
    }
}

// Rounding to odd leaves a trace of every dropped bit in the last one, so a second rounding to
// fewer bits gives what a single rounding would have.

#[inline(always)]
fn odd_from_f64(value: f64) -> f32 {
    let nearest = value as f32;
    let error = f64::from(nearest).abs() - value.abs();
    // Both are false for a NaN error, which NaN and the infinities give.
    let (overshot, undershot) = (error > 0.0, error < 0.0);
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | u32::from(overshot || undershot))
}

#[inline(always)]
fn odd_from_u64(value: u64) -> f32 {
    let dropped = (u64::BITS - f32::MANTISSA_DIGITS).saturating_sub(value.leading_zeros());
    let inexact = value & ((1 << dropped) - 1) != 0;
    ((value >> dropped | u64::from(inexact)) << dropped) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f64_to_a_half_rounds_once() {
        // Just past a tie, by less than f32 can hold.
        assert_eq!(cast::<f64, f16>(2049.0 + 1e-9).to_f32(), 2050.0);
        assert_eq!(cast::<f64, f16>(-2051.0 + 1e-9).to_f32(), -2050.0);
        assert_eq!(cast::<f64, f16>(2f64.powi(-25) * (1.0 + 1e-12)).to_bits(), 1);
        assert_eq!(cast::<f64, bf16>(257.0 + 1e-9).to_f32(), 258.0);
        assert_eq!(cast::<f64, f16>(2049.0).to_f32(), 2048.0);
    }

    #[test]
    fn f64_extremes_reach_a_half() {
        assert_eq!(cast::<f64, bf16>(1e300), bf16::INFINITY);
        assert_eq!(cast::<f64, f16>(f64::NEG_INFINITY), f16::NEG_INFINITY);
        assert_eq!(cast::<f64, bf16>(-1e-300).to_bits(), 0x8000);
        assert!(cast::<f64, f16>(f64::NAN).is_nan());
    }

    #[test]
    fn integers_to_bf16_round_once() {
        let tie = 257_u64 << 54;
        assert_eq!(cast::<u64, bf16>(tie).to_f64(), (256_u64 << 54) as f64);
        assert_eq!(cast::<u64, bf16>(tie + 1).to_f64(), (258_u64 << 54) as f64);
        assert_eq!(cast::<i64, bf16>(-(tie as i64) - 1).to_f64(), -((258_u64 << 54) as f64));
        assert_eq!(cast::<i32, f16>(0).to_bits(), 0);
    }

    #[test]
    fn floats_saturate_and_integers_wrap() {
        assert_eq!(cast::<f32, i8>(-1e9), -128);
        assert_eq!(cast::<f64, u32>(f64::NAN), 0);
        assert_eq!(cast::<f16, u8>(f16::INFINITY), 255);
        assert_eq!(cast::<i32, u8>(-1), 255);
        assert!(cast::<f32, bool>(f32::NAN));
        assert!(!cast::<f32, bool>(-0.0));
    }
}
