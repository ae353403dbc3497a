//! Seeded random numbers. Each is a hash of its position, so it is an expression like any other.

mod shaped;
mod stream;

use std::ops::Range;

use ndarray::{Dimension, IntoDimension};

pub use self::shaped::normal;
pub(crate) use self::stream::seed_after;
use self::stream::splitmix64;
use crate::access::WriteAccess;
use crate::error::{Result, bail};
use crate::{Array, ArrayBase, DType, Device, Expr, Float, Scalar, bf16, cast, f16};

impl Device {
    /// A new array of uniform random numbers. See [`fill_uniform`](ArrayBase::fill_uniform).
    #[doc(alias = "random", alias = "rand")]
    pub fn uniform<T: Float, Sh: IntoDimension>(
        &self,
        shape: Sh,
        range: Range<T>,
        seed: u64,
    ) -> Result<Array<T, Sh::Dim>> {
        let mut array = self.uninit(T::DTYPE, shape.into_dimension().slice())?;
        array.fill_uniform(range, seed)?;
        Ok(array)
    }
}

impl<S: WriteAccess, T: Float, D: Dimension> ArrayBase<S, T, D> {
    /// Overwrites the elements with uniform random numbers from `range`, which does not include its end.
    ///
    /// Element `i` in C order comes from output `i` of SplitMix64 with this seed, on every device and in every
    /// version. The numbers are not fit for cryptography.
    pub fn fill_uniform(&mut self, range: Range<T>, seed: u64) -> Result<()> {
        let bits = splitmix64(self.shape(), seed, 0, 1);
        match T::DTYPE {
            DType::F64 => self.assign(scale::<T, f64>(bits, f64::MANTISSA_DIGITS, range)?),
            _ => self.assign(scale::<T, f32>(bits, f32::MANTISSA_DIGITS, range)?),
        }
    }
}

/// Turns the top `digits` of each word into a fraction of the range, computing in `W`.
fn scale<T: Float, W: Float>(bits: Expr<'static, u64>, digits: u32, range: Range<T>) -> Result<Expr<'static, T>> {
    let (start, end) = (range.start, range.end);
    let width: W = cast(cast::<T, f64>(end) - cast::<T, f64>(start));
    if range.is_empty() || !cast::<W, f64>(width).is_finite() {
        let (start, end): (Scalar, Scalar) = (start.into(), end.into());
        bail!(InvalidArgument, "uniform: the range {start}..{end} must rise, and have a finite width");
    }
    let fraction = (bits >> u64::from(64 - digits)).cast::<W>() * cast::<f64, W>(1.0 / (1_u64 << digits) as f64);
    // Rounding could reach the end.
    Ok((fraction * width + cast::<T, W>(start)).minimum(just_below(end.into()).cast::<W>()).cast())
}

/// The next float down from a finite one.
fn just_below(value: Scalar) -> Scalar {
    const SIGN: u16 = 1 << 15;
    let half_below = |bits: u16| if bits == 0 || bits & SIGN != 0 { (bits | SIGN) + 1 } else { bits - 1 };
    match value {
        Scalar::F16(value) => f16::from_bits(half_below(value.to_bits())).into(),
        Scalar::BF16(value) => bf16::from_bits(half_below(value.to_bits())).into(),
        Scalar::F32(value) => value.next_down().into(),
        other => other.cast::<f64>().next_down().into(),
    }
}
