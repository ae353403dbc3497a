//! Matrix products.

use super::buffer::StridedPlace;
use super::order::LEAF;
use crate::DType;

/// The descriptor of [`ComputeBackend::matmul`](crate::backend::ComputeBackend::matmul): a batch of products, each
/// over one leaf of the inner axis.
///
/// An element is a chain of fused multiply-adds, from +0 and the leaf's first term on, plus +0. A complex term a·b adds
/// a.re·b and then a.im·(i·b). Integers wrap. The core sums the leaves.
#[non_exhaustive]
pub struct MatMul<'a> {
    /// The shape of the batch. Its last axis counts the leaves.
    pub batch: &'a [usize],
    /// The rows of `left` and of the result.
    pub rows: usize,
    /// The columns of `left` and the rows of `right`, over all the leaves.
    pub inner: usize,
    /// The columns of `right` and of the result.
    pub columns: usize,
    /// The type of both factors, which is not bool. The result has its [`sum_type`](DType::sum_type).
    pub dtype: DType,
    /// The first factors. Their axes are those of the batch, the rows and the columns.
    pub left: StridedPlace<'a>,
    /// The second factors, likewise.
    pub right: StridedPlace<'a>,
    /// The results, likewise. Their rows are contiguous, and overlap no factor.
    pub destination: StridedPlace<'a>,
    /// What becomes of the destination's old values.
    pub accumulation: Accumulation,
    /// False if the backend [asked](crate::backend::ComputeBackend::reorders_products) to choose the order. Then one
    /// leaf holds all the terms, and each matrix [lies as BLAS wants it](StridedPlace::as_blas).
    pub is_ordered: bool,
}

impl MatMul<'_> {
    /// The number of products, with each leaf as one.
    pub fn count(&self) -> usize {
        self.batch.iter().product()
    }

    /// The terms of the product with this number, in C order.
    pub fn terms(&self, number: usize) -> usize {
        (self.inner - number % self.batch[self.batch.len() - 1] * LEAF).min(LEAF)
    }
}

/// How a result meets its destination.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accumulation {
    /// It takes the place of the old values, which are not read.
    Replace,
    /// It is multiplied by this, rounded, and added to them. Only for real floats, whose type holds the factor exactly.
    Add(f64),
}

impl StridedPlace<'_> {
    /// The last two strides: from row to row, and from column to column.
    pub fn of_matrix(&self) -> [isize; 2] {
        *self.strides.last_chunk().expect("a matrix has two axes")
    }

    /// If matrices of this shape are contiguous lines that do not overlap: whether those are their rows, and the
    /// elements from one to the next.
    pub fn as_blas(&self, shape: [usize; 2]) -> Option<(bool, usize)> {
        let lines_along = |axis: usize| {
            let (len, lines, strides) = (shape[axis], shape[1 - axis], self.of_matrix());
            let pitch = if lines == 1 { len } else { usize::try_from(strides[1 - axis]).ok()? };
            ((len == 1 || strides[axis] == 1) && pitch >= len).then_some((axis == 1, pitch))
        };
        lines_along(1).or_else(|| lines_along(0))
    }
}
