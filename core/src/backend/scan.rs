//! Running totals.

use super::buffer::Place;
use super::evaluation::Evaluation;
use crate::ir::Fold;

/// The descriptor of [`ComputeBackend::scan`](crate::backend::ComputeBackend::scan): the running totals of each row, in
/// the order of [`order::scan`](crate::backend::order::scan).
#[non_exhaustive]
pub struct Scan<'a> {
    /// The sum, the product, the least or the greatest, of the types that a reduction by it has.
    pub fold: Fold,
    /// The terms. No input is the destination.
    pub terms: Evaluation<'a>,
    /// The number of leading axes that tell the rows apart: at least one, and not all.
    pub kept: usize,
    /// The totals, which are contiguous and have the terms' type.
    pub destination: Place<'a>,
}
