//! Writes the words of `batch.cuh`.

use twinpath_core::DType;

use crate::expression::{Words, divider};

/// Appends an axis: its length, and each operand's stride along it. `bits` are those of the kernel's `Index`.
pub(crate) fn push_axis(words: &mut Words, len: usize, strides: impl IntoIterator<Item = isize>, bits: u32) {
    words.extend(divider(len as u64, bits));
    words.extend(strides.into_iter().map(|stride| stride as u64));
}

/// The narrowest `Index` that counts so many, and its bits.
pub(crate) fn index_type(count: usize) -> (DType, u32) {
    if count < 1 << 30 { (DType::U32, 32) } else { (DType::U64, 64) }
}
