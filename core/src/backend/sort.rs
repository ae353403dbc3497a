//! Sorting.

use super::buffer::Place;
use crate::{DType, bf16, f16};

/// The descriptor of [`ComputeBackend::sort`](crate::backend::ComputeBackend::sort): the first elements of each row, by
/// rising rank. Equal ranks keep their order. All arrays are contiguous and apart.
#[non_exhaustive]
pub struct Sort<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The elements in each.
    pub len: usize,
    /// How many of them are wanted, from 1 to all.
    pub kept: usize,
    /// The order.
    pub ranking: Ranking,
    /// The elements.
    pub source: Place<'a>,
    /// Where those that are kept go, bit for bit.
    pub values: Option<Place<'a>>,
    /// Where their indices in their rows go, as i64. There is this or `values`, or both.
    pub indices: Option<Place<'a>>,
}

/// Turns the bits of an element into an unsigned rank of the same size. Both zeros have one, and all NaNs the last.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ranking {
    /// The bytes in an element.
    pub size: usize,
    /// The bits of +∞, if the elements are floats.
    pub infinity: Option<u64>,
    /// The bits that are flipped in the end.
    pub flip: u64,
}

impl Ranking {
    pub(crate) fn new(dtype: DType, is_falling: bool) -> Self {
        let infinity = match dtype {
            DType::F16 => Some(f16::INFINITY.to_bits().into()),
            DType::BF16 => Some(bf16::INFINITY.to_bits().into()),
            DType::F32 => Some(f32::INFINITY.to_bits().into()),
            DType::F64 => Some(f64::INFINITY.to_bits()),
            _ => None,
        };
        let (size, all) = (dtype.size(), u64::MAX >> (64 - 8 * dtype.size()));
        let sign = if dtype.is_signed_integer() { all / 2 + 1 } else { 0 };
        Self { size, infinity, flip: if is_falling { all ^ sign } else { sign } }
    }

    /// `SIZE` is [`size`](Self::size).
    #[inline(always)]
    pub fn rank<const SIZE: usize>(&self, bits: u64) -> u64 {
        let sign = 1 << (8 * SIZE - 1);
        let magnitude = bits & !sign;
        self.flip
            ^ match self.infinity {
                None => bits,
                Some(infinity) if magnitude > infinity => sign | (sign - 1),
                Some(_) => std::hint::select_unpredictable(bits >= sign, sign - magnitude, sign + magnitude),
            }
    }
}
