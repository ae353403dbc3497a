//! Separable convolution.

use super::buffer::Place;
use crate::DType;

/// The descriptor of [`ComputeBackend::convolve`](crate::backend::ComputeBackend::convolve). Its triples are in
/// the order z, y, x.
///
/// The source is filtered along y, then x, then z, and rounded to `dtype` after each. Along an axis with `n` taps,
/// result `i` is the sum over `k` of `taps[k] * source[mirror(i + k - (n - 1) / 2)]`, where the taps are rounded to
/// `dtype`. It starts as the first product, and takes each later one in a fused multiply-add.
#[non_exhaustive]
pub struct Convolve<'a> {
    /// The type of the source, the arithmetic and the result: f32 or f64.
    pub dtype: DType,
    /// The taps along each axis: at least one.
    pub taps: [&'a [f64]; 3],
    /// The voxels to filter.
    pub source: VoxelBox<'a>,
    /// Where the results go. It does not overlap the source.
    pub destination: VoxelBox<'a>,
    /// The position in the source of the destination's first voxel. The destination lies within the source's shape.
    pub start: [usize; 3],
}

/// Voxels whose rows are contiguous.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct VoxelBox<'a> {
    /// The first voxel.
    pub place: Place<'a>,
    /// The lengths along z, y and x.
    pub shape: [usize; 3],
    /// The elements from one plane to the next, and from one row to the next. They may be negative, and in a source 0.
    pub strides: [isize; 2],
}

impl Convolve<'_> {
    /// Folds an index into `0..len`, as in `c b a | a b c | c b a`.
    #[inline]
    pub fn mirror(index: isize, len: usize) -> usize {
        if (0..len as isize).contains(&index) {
            return index as usize;
        }
        let in_period = index.rem_euclid(2 * len as isize) as usize;
        in_period.min(2 * len - 1 - in_period)
    }
}
