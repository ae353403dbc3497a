//! Matrix-matrix products.

use super::buffer::Place;
use crate::DType;

/// The descriptor of [`ComputeBackend::matmul`](crate::backend::ComputeBackend::matmul).
///
/// It computes `scale * left · right`. The order of the sums is free, and products may be fused into them.
#[non_exhaustive]
pub struct MatMul<'a> {
    /// The rows of `left` and of the result.
    pub rows: usize,
    /// The columns of `left` and the rows of `right`.
    pub inner: usize,
    /// The columns of `right` and of the result.
    pub columns: usize,
    /// The type of all three matrices: f32 or f64.
    pub dtype: DType,
    /// The factor on the product, which `dtype` holds exactly.
    pub scale: f64,
    /// The first factor.
    pub left: BlasMatrix<'a>,
    /// The second factor.
    pub right: BlasMatrix<'a>,
    /// The result, which lies by rows and overlaps neither factor.
    pub destination: BlasMatrix<'a>,
    /// What becomes of the destination's old values.
    pub accumulation: Accumulation,
}

/// How a result meets its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accumulation {
    /// It takes the place of the old values, which are not read.
    Replace,
    /// It is added to them.
    Add,
}

/// A matrix as BLAS takes it: contiguous lines that do not overlap.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct BlasMatrix<'a> {
    /// The first element.
    pub place: Place<'a>,
    /// Whether the lines are its rows, or else its columns.
    pub by_rows: bool,
    /// The elements from one line to the next.
    pub pitch: usize,
}
