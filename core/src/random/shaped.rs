//! Normal numbers, integers and permutations.

use std::f64::consts::TAU;
use std::ops::{Bound, RangeBounds};

use ndarray::{Dimension, IntoDimension};

use super::splitmix64;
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

/// Takes two whole numbers of so many bits.
fn box_muller<F: Float>([radial, angular]: [Expr<'static, F>; 2], bits: [u32; 2]) -> Expr<'static, F> {
    let [radial_unit, angular_unit] = bits.map(|bits| 1.0 / (1_u64 << bits) as f64);
    let fraction = (radial + cast::<_, F>(0.5)) * cast::<_, F>(radial_unit);
    (fraction.ln() * cast::<_, F>(-2.0)).sqrt() * (angular * cast::<_, F>(TAU * angular_unit)).cos()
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
