//! Combining values into the bins that they name.

use super::buffer::Place;
use super::evaluation::Evaluation;
use crate::DType;

/// The descriptor of [`ComputeBackend::scatter`](crate::backend::ComputeBackend::scatter). Bins hold integers, so the
/// order of the work is free.
#[non_exhaustive]
pub struct Scatter<'a> {
    /// Each position's bin, as i32 or i64. A position whose bin is not below `bins`, when unsigned, is passed over.
    pub offsets: Evaluation<'a>,
    /// Each position's value. It has the same shape.
    pub values: Evaluation<'a>,
    /// What a value does to its bin.
    pub combine: Combine<'a>,
    /// The number of bins, which is not 0.
    pub bins: usize,
    /// The bins, which are contiguous and hold 0 at first. No input reads them.
    pub destination: Place<'a>,
}

impl Scatter<'_> {
    /// The type of a bin's integers, and how many it has.
    pub fn cells(&self) -> (DType, usize) {
        match self.combine {
            Combine::Add | Combine::Max => (self.values.dtype(), 1),
            Combine::FixedPoint { .. } => (DType::U64, Combine::limbs(self.values.dtype())),
        }
    }
}

/// What a value does to its bin.
#[derive(Clone, Copy)]
pub enum Combine<'a> {
    /// A u32 or a u64 is added, and wraps.
    Add,
    /// The greater u32 or u64 stays.
    Max,
    /// An f32 or an f64 is cut into [`limbs`](Self::limbs), each of which is added to a u64 of the bin, and wraps.
    ///
    /// In f64, the first limb is the value times its bin's scale, rounded to the nearest whole number, or to the even one.
    /// Each further limb is what the last one left, times `base`, rounded likewise. None passes 2³¹ in size. A value that is
    /// not finite adds 1 instead: to the second limb if it is below 0, else to the first.
    FixedPoint {
        /// A contiguous f64 for each bin.
        scales: Place<'a>,
        /// A power of two.
        base: f64,
    },
}

impl Combine<'_> {
    /// Enough that what 2³¹ terms lose together is far below the last place of the largest.
    pub const fn limbs(dtype: DType) -> usize {
        if dtype.size() == 4 { 2 } else { 3 }
    }
}
