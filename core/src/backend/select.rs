//! Keeping the values under a mask.

use super::buffer::Place;
use super::evaluation::Evaluation;

/// The descriptor of [`ComputeBackend::select`](crate::backend::ComputeBackend::select).
#[non_exhaustive]
pub struct Select<'a> {
    /// The values. No input is the destination.
    pub values: Evaluation<'a>,
    /// A contiguous bool for each position.
    pub mask: Place<'a>,
    /// For each [leaf](crate::backend::order::LEAF) of the mask, the trues before it, and then all trues, as contiguous u64.
    pub starts: Place<'a>,
    /// The values where the mask is true, in order and contiguous.
    pub destination: Place<'a>,
}
