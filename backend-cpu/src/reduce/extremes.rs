//! The least and the greatest of a leaf.

use twinpath_core::Element;
use twinpath_core::backend::ReduceOp;

use crate::memory::{AHEAD, prefetch};
use crate::simd::{Simd, vectorized};

/// Elements that sort as an integer key does. Unlike floats, integers may be compared in any order.
pub(super) trait Keyed: Element + PartialOrd {
    type Key: Copy + Ord;
    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! keyed {
    ($($Integer:ty),+; $($Float:ty: $Key:ty),+) => {
        $(impl Keyed for $Integer {
            type Key = Self;
            #[inline(always)]
            fn key(self) -> Self {
                self
            }
            #[inline(always)]
            fn from_key(key: Self) -> Self {
                key
            }
        })+
        // Flipping the magnitude of negative floats gives their total order, with the NaNs at both ends.
        $(impl Keyed for $Float {
            type Key = $Key;
            #[inline(always)]
            fn key(self) -> $Key {
                let bits = self.to_bits() as $Key;
                bits ^ (bits >> (<$Key>::BITS - 1) & <$Key>::MAX)
            }
            #[inline(always)]
            fn from_key(key: $Key) -> Self {
                Self::from_bits(Self::from_bits(key as _).key() as _)
            }
        })+
    };
}

keyed!(bool, u8, u16, u32, u64, i8, i16, i32, i64; f32: i32, f64: i64);

/// The first and the last of some values in their total order. If there is a NaN, one of the two is.
pub(super) fn bounds<T: Keyed>(simd: Simd, values: &[T]) -> (T, T) {
    vectorized!(simd, {
        let (mut least, mut greatest) = (values[0].key(), values[0].key());
        for run in values.chunks(AHEAD / size_of::<T>()) {
            prefetch(run.as_ptr().addr() + 2 * AHEAD, AHEAD);
            for value in run {
                (least, greatest) = (least.min(value.key()), greatest.max(value.key()));
            }
        }
        (T::from_key(least), T::from_key(greatest))
    })
}

pub(super) fn extreme<T: Keyed>(simd: Simd, op: ReduceOp, values: &[T]) -> T {
    let (least, greatest) = bounds(simd, values);
    let (wanted, other) = if op == ReduceOp::Min { (least, greatest) } else { (greatest, least) };
    if other.is_nan() { other } else { wanted }
}
