//! Normal numbers, integers and permutations.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};
use std::ops::{Bound, RangeBounds};

use ndarray::{Dimension, IntoDimension};

use super::stream::splitmix64;
use crate::backend::BinaryOp::{Add, And, Shr, Sub};
use crate::error::{Result, bail};
use crate::{Array, DType, Device, Expr, Float, Integer, Order, Vector, cast};

/// Standard normal numbers as an expression, which takes no memory: `normal::<f32, _>((paths, steps), seed) * σ + μ`.
///
/// A seed gives the same values on every device and in every version. They reach 6.6 in f32, and 8.6 in f64.
#[doc(alias = "randn", alias = "gaussian")]
pub fn normal<T: Float, Sh: IntoDimension>(shape: Sh, seed: u64) -> Expr<'static, T, Sh::Dim> {
    let shape = shape.into_dimension();
    let word = |which, words| splitmix64(shape.slice(), seed, which, words);
    let values = match T::DTYPE {
        DType::F64 => {
            box_muller::<f64>([0, 1].map(|which| (word(which, 2) >> 11).cast::<i64>().cast()), [53; 2]).cast()
        }
        _ => box_muller::<f32>(
            [word(0, 1) >> 33, word(0, 1) & 0xFF_FFFF].map(|bits| bits.cast::<i32>().cast()),
            [31, 24],
        )
        .cast::<T>(),
    };
    values.then(Ok)
}

/// √(−2 ln u)·sin πv, from two whole numbers of so many bits. Its values are promised for good, so it has series of its own,
/// which also need no special cases.
fn box_muller<F: Float>([radial, angular]: [Expr<'static, F>; 2], bits: [u32; 2]) -> Expr<'static, F> {
    let (number, is_double) = (cast::<f64, F>, F::DTYPE == DType::F64);
    let series = |x: Expr<'static, F>, terms: &mut dyn Iterator<Item = f64>| {
        let (square, terms) = (&x * &x, Vec::from_iter(terms.map(number)));
        let (others, last) = terms.split_last_chunk::<2>().expect("there are several");
        others.iter().rfold(square.clone().mul_add(last[1], last[0]), |sum, &term| sum.mul_add(&square, term)) * x
    };
    let [radial_unit, angular_unit] = bits.map(|bits| 1.0 / (1_u64 << bits) as f64);

    let [exponent, mantissa] = split(radial.mul_add(number(radial_unit), number(radial_unit / 2.0)));
    let ratio = (&mantissa - number(1.0)) / (mantissa + number(1.0));
    let of_mantissa = series(ratio, &mut (0..if is_double { 11 } else { 5 }).map(|k| -4.0 / f64::from(2 * k + 1)));
    let radius = exponent.mul_add(number(-2.0 * LN_2), of_mantissa).sqrt();

    let turn = angular.mul_add(number(angular_unit), number(angular_unit / 2.0 - 0.5));
    let next =
        |term: &mut f64, k: u32| Some(std::mem::replace(term, *term * -PI * PI / f64::from((2 * k + 2) * (2 * k + 3))));
    radius * series(turn, &mut (0..if is_double { 11 } else { 6 }).scan(PI, next))
}

/// A positive normal number as a power of two, and a factor from √½ to √2.
fn split<F: Float>(x: Expr<'static, F>) -> [Expr<'static, F>; 2] {
    let (unsigned, signed, shift, least) = match F::DTYPE {
        DType::F64 => (DType::U64, DType::I64, 52, FRAC_1_SQRT_2.to_bits()),
        _ => (DType::U32, DType::I32, 23, (FRAC_1_SQRT_2 as f32).to_bits().into()),
    };
    let exponent =
        x.clone().then(|x| x.reinterpret(unsigned)?.by(Sub, least)?.cast(signed)?.by(Shr, shift)?.cast(F::DTYPE));
    let mantissa = x.then(|x| {
        x.reinterpret(unsigned)?.by(Sub, least)?.by(And, (1_u64 << shift) - 1)?.by(Add, least)?.reinterpret(F::DTYPE)
    });
    [exponent, mantissa]
}

impl Device {
    /// A new array of [standard normal numbers](normal).
    pub fn normal<T: Float, Sh: IntoDimension>(&self, shape: Sh, seed: u64) -> Result<Array<T, Sh::Dim>> {
        self.eval(normal::<T, Sh>(shape, seed))
    }

    /// A new array of integers from a range, such as `1..=6`. No value's chance is off by more than 2⁻¹²⁸.
    #[doc(alias = "randint")]
    pub fn integers<T: Integer, Sh: IntoDimension>(
        &self,
        shape: Sh,
        range: impl RangeBounds<T>,
        seed: u64,
    ) -> Result<Array<T, Sh::Dim>> {
        let exact = |value: T| {
            if T::DTYPE.is_signed_integer() { cast::<_, i64>(value).into() } else { cast::<_, u64>(value).into() }
        };
        let end = |bound: Bound<&T>, inward: i128, limit: f64| -> i128 {
            match bound {
                Bound::Included(&value) => exact(value),
                Bound::Excluded(&value) => exact(value) + inward,
                Bound::Unbounded => exact(cast(limit)),
            }
        };
        let (least, greatest) =
            (end(range.start_bound(), 1, f64::NEG_INFINITY), end(range.end_bound(), -1, f64::INFINITY));
        if least > greatest {
            bail!(InvalidArgument, "integers: the range from {least} to {greatest} is empty");
        }
        let shape = shape.into_dimension();
        let [high, low] = [0, 1].map(|which| splitmix64(shape.slice(), seed, which, 2));
        // The top 64 bits of the 192 that a fraction of 128 bits times the count has.
        let offset = match u64::try_from(greatest - least + 1) {
            Ok(count) => {
                let middle = &high * count;
                high_half(high, count) + (&middle + high_half(low, count)).less(middle).cast::<u64>()
            }
            Err(_) => high,
        };
        self.eval((offset + least as u64).cast::<T>()).map(Array::retyped)
    }

    /// The numbers below `len` in a random order. [`Indices::from_array`](crate::Indices::from_array) makes a shuffle of them.
    #[doc(alias = "shuffle", alias = "randperm")]
    pub fn permutation(&self, len: usize, seed: u64) -> Result<Vector<i64>> {
        self.eval(splitmix64(&[len], seed, 0, 1))?.argsort(0, Order::Rising).map(Array::retyped)
    }
}

/// The top 64 bits of a product.
fn high_half(a: Expr<'static, u64>, b: u64) -> Expr<'static, u64> {
    const LOW: u64 = u32::MAX as u64;
    let (a_high, a_low) = (&a >> 32, a & LOW);
    let middle = &a_high * (b & LOW) + ((&a_low * (b & LOW)) >> 32);
    a_high * (b >> 32) + (&middle >> 32) + ((a_low * (b >> 32) + (middle & LOW)) >> 32)
}
