//! Matrix-matrix products, and the rank-1 update.

use ndarray::{Ix1, Ix2, NewAxis, s};

use crate::access::{Access, WriteAccess};
use crate::backend::{Accumulation, BlasMatrix, MatMul};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{AnyArray, AnyView, ArrayBase, AsView, DType, Element, Float, Matrix, Number, cast};

impl<'a> BlasMatrix<'a> {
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
    pub fn matmul(&self, right: impl AsView<T, Ix2>) -> Result<Matrix<T::Sum>> {
        let (left, right) = (self.view().into_any(), right.as_view().into_any());
        let mut result = self.device().uninit(T::Sum::DTYPE, &check(&left, &right)?)?;
        multiply(&mut result, 1.0, &left, &right, Accumulation::Replace)?;
        Ok(result)
    }
}

impl<S: WriteAccess, Sum: Number> ArrayBase<S, Sum, Ix2> {
    /// Overwrites this matrix with [`left.matmul(right)`](ArrayBase::matmul).
    pub fn assign_matmul<T: Float<Sum = Sum>>(
        &mut self,
        left: impl AsView<T, Ix2>,
        right: impl AsView<T, Ix2>,
    ) -> Result<()> {
        multiply(self, 1.0, &left.as_view().into_any(), &right.as_view().into_any(), Accumulation::Replace)
    }

    /// Adds `scale` times [`left.matmul(right)`](ArrayBase::matmul), as the update for a mini-batch does. As in
    /// BLAS, a scale of 0 changes nothing, even if the product has a NaN.
    pub fn add_matmul<T: Float<Sum = Sum>>(
        &mut self,
        scale: Sum,
        left: impl AsView<T, Ix2>,
        right: impl AsView<T, Ix2>,
    ) -> Result<()> {
        multiply(self, cast(scale), &left.as_view().into_any(), &right.as_view().into_any(), Accumulation::Add)
    }
}

impl<S: WriteAccess, T: Number> ArrayBase<S, T, Ix2> {
    /// The rank-1 update: adds `(scale * column[i]) * row[j]` to each element `[i, j]`, in one pass, with the same
    /// bits on every device.
    #[doc(alias = "ger")]
    pub fn add_outer(&mut self, scale: T, column: impl AsView<T, Ix1>, row: impl AsView<T, Ix1>) -> Result<()> {
        let (column, row) = (column.as_view(), row.as_view());
        if self.shape() != [column.len(), row.len()] {
            let (shape, rows, columns) = (ShapeText(self.shape()), self.nrows(), self.ncols());
            bail!(
                Shape,
                "add_outer: the matrix is {shape}, so the vectors need {rows} and {columns} elements, not {} and {}",
                column.len(),
                row.len()
            );
        }
        let column = column.slice(s![.., NewAxis])?;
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
    accumulation: Accumulation,
) -> Result<()> {
    let shape = check(left, right)?;
    left.device().check_same(result.device(), "matmul")?;
    if result.shape() != shape {
        let (product, destination) = (ShapeText(&shape), ShapeText(result.shape()));
        bail!(Shape, "matmul: the product is {product}, but the destination is {destination}");
    }
    if left.is_empty() || right.is_empty() || scale == 0.0 {
        return match accumulation {
            Accumulation::Replace => result.assign(T::default()),
            Accumulation::Add => Ok(()),
        };
    }
    let destination = result.view().into_any();
    let Some(destination) = BlasMatrix::of(&destination) else {
        let mut packed = match accumulation {
            Accumulation::Replace => result.device().uninit(T::DTYPE, &shape)?,
            Accumulation::Add => result.to_array()?,
        };
        multiply(&mut packed, scale, left, right, accumulation)?;
        return result.assign(&packed);
    };
    let copies = [copy_if_unfit(left, T::DTYPE)?, copy_if_unfit(right, T::DTYPE)?];
    let views =
        [(left, &copies[0]), (right, &copies[1])].map(|(own, copy)| copy.as_ref().map_or(own.view(), AnyArray::view));
    let [first, second] = views.each_ref().map(|view| BlasMatrix::of(view).expect("a copy lies by rows"));
    // A·B by columns is Bᵀ·Aᵀ by rows.
    let ([rows, columns], [first, second, destination]) = match destination.by_rows {
        true => (shape, [first, second, destination]),
        false => ([shape[1], shape[0]], [second, first, destination].map(BlasMatrix::transposed)),
    };
    let (inner, dtype) = (left.shape()[1], T::DTYPE);
    let job = MatMul { rows, inner, columns, dtype, scale, left: first, right: second, destination, accumulation };
    left.device().backend().matmul(&job)
}

fn copy_if_unfit(matrix: &AnyView<'_>, dtype: DType) -> Result<Option<AnyArray>> {
    let fits = matrix.dtype() == dtype && BlasMatrix::of(matrix).is_some();
    (!fits).then(|| Graph::view(matrix.view()).cast(dtype)?.eval()).transpose()
}
