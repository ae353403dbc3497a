//! Matrix-matrix products, and the rank-1 update.

use ndarray::{Ix1, Ix2, NewAxis, s};

use crate::access::{Access, WriteAccess};
use crate::backend::Place;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{AnyArray, AnyView, ArrayBase, DType, Element, Float, Matrix, Number, cast};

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
    pub left: Operand<'a>,
    /// The second factor.
    pub right: Operand<'a>,
    /// The result, which lies by rows and overlaps neither factor.
    pub destination: Operand<'a>,
    /// Whether to add to the destination. Otherwise it is not read.
    pub accumulates: bool,
}

/// A matrix as BLAS takes it: contiguous lines that do not overlap.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Operand<'a> {
    /// The first element.
    pub place: Place<'a>,
    /// Whether the lines are its rows, or else its columns.
    pub by_rows: bool,
    /// The elements from one line to the next.
    pub pitch: usize,
}

impl<'a> Operand<'a> {
    fn of(matrix: &'a AnyView<'_>) -> Option<Self> {
        let lines_along = |axis: usize| {
            let (len, lines) = (matrix.shape()[axis], matrix.shape()[1 - axis]);
            let pitch = if lines == 1 { len } else { usize::try_from(matrix.strides()[1 - axis]).ok()? };
            let fits = (len == 1 || matrix.strides()[axis] == 1) && pitch >= len;
            fits.then(|| Self { place: matrix.place(), by_rows: axis == 1, pitch })
        };
        lines_along(1).or_else(|| lines_along(0))
    }

    fn transposed(self) -> Self {
        Self { by_rows: !self.by_rows, ..self }
    }
}

impl<S: Access, T: Float> ArrayBase<S, T, Ix2> {
    /// The product A·B. Either side may be a [`t`](Self::t), which copies nothing. Halves are first copied to f32.
    ///
    /// This is the work of cuBLAS or the gemm crate, so its last bits differ from one device to another.
    #[doc(alias = "gemm")]
    pub fn matmul(&self, right: &ArrayBase<impl Access, T, Ix2>) -> Result<Matrix<T::Sum>> {
        let (left, right) = (self.view().into_any(), right.view().into_any());
        let mut result = self.device().uninit(T::Sum::DTYPE, &check(&left, &right)?)?;
        multiply(&mut result, 1.0, &left, &right, false)?;
        Ok(result)
    }
}

impl<S: WriteAccess, Sum: Number> ArrayBase<S, Sum, Ix2> {
    /// Overwrites this matrix with [`left.matmul(right)`](ArrayBase::matmul).
    pub fn assign_matmul<T: Float<Sum = Sum>>(
        &mut self,
        left: &ArrayBase<impl Access, T, Ix2>,
        right: &ArrayBase<impl Access, T, Ix2>,
    ) -> Result<()> {
        multiply(self, 1.0, &left.view().into_any(), &right.view().into_any(), false)
    }

    /// Adds `scale` times [`left.matmul(right)`](ArrayBase::matmul), as the update for a mini-batch does. As in
    /// BLAS, a scale of 0 changes nothing, even if the product has a NaN.
    pub fn add_matmul<T: Float<Sum = Sum>>(
        &mut self,
        scale: Sum,
        left: &ArrayBase<impl Access, T, Ix2>,
        right: &ArrayBase<impl Access, T, Ix2>,
    ) -> Result<()> {
        multiply(self, cast(scale), &left.view().into_any(), &right.view().into_any(), true)
    }
}

impl<S: WriteAccess, T: Number> ArrayBase<S, T, Ix2> {
    /// The rank-1 update: adds `(scale * column[i]) * row[j]` to each element `[i, j]`, in one pass, with the same
    /// bits on every device.
    #[doc(alias = "ger")]
    pub fn add_outer(
        &mut self,
        scale: T,
        column: &ArrayBase<impl Access, T, Ix1>,
        row: &ArrayBase<impl Access, T, Ix1>,
    ) -> Result<()> {
        if self.shape() != [column.len(), row.len()] {
            let (shape, rows, columns) = (ShapeText(self.shape()), self.nrows(), self.ncols());
            bail!(
                Shape,
                "add_outer: the matrix is {shape}, so the vectors need {rows} and {columns} elements, not {} and {}",
                column.len(),
                row.len()
            );
        }
        let column = column.view().slice(s![.., NewAxis])?;
        self.update(|old| old + column * scale * row)
    }
}

/// Gives the product's shape.
fn check(left: &AnyView<'_>, right: &AnyView<'_>) -> Result<[usize; 2]> {
    let (inner, right_rows) = (left.shape()[1], right.shape()[0]);
    if inner != right_rows {
        let (left, right) = (ShapeText(left.shape()), ShapeText(right.shape()));
        bail!(Shape, "matmul: the inner sizes of {left} and {right} must be equal, but are {inner} and {right_rows}");
    }
    left.device().check_same(right.device(), "matmul")?;
    Ok([left.shape()[0], right.shape()[1]])
}

fn multiply<T: Number>(
    result: &mut ArrayBase<impl WriteAccess, T, Ix2>,
    scale: f64,
    left: &AnyView<'_>,
    right: &AnyView<'_>,
    accumulates: bool,
) -> Result<()> {
    let shape = check(left, right)?;
    left.device().check_same(result.device(), "matmul")?;
    if result.shape() != shape {
        let (product, destination) = (ShapeText(&shape), ShapeText(result.shape()));
        bail!(Shape, "matmul: the product is {product}, but the destination is {destination}");
    }
    if left.is_empty() || right.is_empty() || scale == 0.0 {
        return if accumulates { Ok(()) } else { result.assign(T::default()) };
    }
    let destination = result.view().into_any();
    let Some(destination) = Operand::of(&destination) else {
        let mut packed = if accumulates { result.to_array()? } else { result.device().uninit(T::DTYPE, &shape)? };
        multiply(&mut packed, scale, left, right, accumulates)?;
        return result.assign(&packed);
    };
    let copies = [copy_if_unfit(left, T::DTYPE)?, copy_if_unfit(right, T::DTYPE)?];
    let views =
        [(left, &copies[0]), (right, &copies[1])].map(|(own, copy)| copy.as_ref().map_or(own.view(), AnyArray::view));
    let [first, second] = views.each_ref().map(|view| Operand::of(view).expect("a copy lies by rows"));
    // A·B by columns is Bᵀ·Aᵀ by rows.
    let ([rows, columns], [first, second, destination]) = match destination.by_rows {
        true => (shape, [first, second, destination]),
        false => ([shape[1], shape[0]], [second, first, destination].map(Operand::transposed)),
    };
    let (inner, dtype) = (left.shape()[1], T::DTYPE);
    let job = MatMul { rows, inner, columns, dtype, scale, left: first, right: second, destination, accumulates };
    left.device().backend().matmul(&job)
}

fn copy_if_unfit(matrix: &AnyView<'_>, dtype: DType) -> Result<Option<AnyArray>> {
    let fits = matrix.dtype() == dtype && Operand::of(matrix).is_some();
    (!fits).then(|| Graph::view(matrix.view()).cast(dtype)?.eval()).transpose()
}
