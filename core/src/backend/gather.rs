//! Picking slices by their indices.

use super::buffer::Place;
use crate::DType;

/// The descriptor of [`ComputeBackend::gather`](crate::backend::ComputeBackend::gather).
///
/// Element `[outer, i, inner]` of the result is element `[outer, indices[i], inner]` of the source.
#[non_exhaustive]
pub struct Gather<'a> {
    /// The result's shape.
    pub shape: [usize; 3],
    /// The type of the elements.
    pub dtype: DType,
    /// The source's first element.
    pub source: Place<'a>,
    /// The source's strides, in elements. They may be 0 or negative.
    pub strides: [isize; 3],
    /// Contiguous u64, all in range.
    pub indices: Place<'a>,
    /// The result, which is contiguous.
    pub destination: Place<'a>,
}
