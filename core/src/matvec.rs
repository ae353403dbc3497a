//! Matrix-vector products.

use ndarray::{Ix1, Ix2};

use crate::access::{Access, WriteAccess};
use crate::backend::Place;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, DType, Element, Scalar, Untyped, Vector};

/// The descriptor of [`ComputeBackend::matvec`](crate::backend::ComputeBackend::matvec).
///
/// Element `i` of the result is the sum over `k` of `cast(matrix[i, k]) * vector[k]`. Each product is rounded, and
/// they are added in the [`order`](crate::backend::order), so it equals the dot product of row `i` bit for bit.
/// Aᵀ·x arrives as a matrix with its strides swapped.
#[non_exhaustive]
pub struct MatVec<'a> {
    /// The number of results.
    pub rows: usize,
    /// The number of products in each.
    pub columns: usize,
    /// The matrix's first element.
    pub matrix: Place<'a>,
    /// The matrix's type, which may be any that is not complex.
    pub matrix_dtype: DType,
    /// The elements from one row to the next. It may be 0 or negative.
    pub row_stride: isize,
    /// The elements from one column to the next. It may be 0 or negative.
    pub column_stride: isize,
    /// The type of the vector, the arithmetic and the result: f32, f64, i64 or u64.
    pub dtype: DType,
    /// The vector, which is contiguous.
    pub vector: Place<'a>,
    /// The result, which is contiguous and overlaps neither input.
    pub destination: Place<'a>,
}

impl<S: Access, T: Element> ArrayBase<S, T, Ix2> {
    /// The product A·x. For Aᵀ·x write `a.t().matvec(&x)`, which copies nothing and is as fast.
    ///
    /// The vector and the result have the type of a sum, so a matrix of halves takes and gives f32. Each element
    /// has the bits of its row's [`dot`](Self::dot) product, whatever the layout.
    pub fn matvec(&self, vector: &ArrayBase<impl Access, T::Sum, Ix1>) -> Result<Vector<T::Sum>> {
        product(self.view().into_any(), vector.view().into_any(), T::Sum::DTYPE)
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// The product A·x, for types known only at run time.
    ///
    /// With a float on either side it is computed in f64 if one of them is, else in f32. Integers give i64, or u64
    /// if neither side is signed.
    pub fn matvec<E>(&self, vector: &ArrayBase<impl Access, Untyped, E>) -> Result<AnyArray> {
        let sum_types = [self.dtype().sum_type(), vector.dtype().sum_type()];
        let dtype = [DType::F64, DType::F32, DType::I64].into_iter().find(|dtype| sum_types.contains(dtype));
        product(self.view().into_any(), vector.view().into_any(), dtype.unwrap_or(DType::U64))
    }
}

impl<S: WriteAccess, Sum: Element> ArrayBase<S, Sum, Ix1> {
    /// Overwrites this vector with [`matrix.matvec(vector)`](ArrayBase::matvec).
    pub fn assign_matvec<T: Element<Sum = Sum>>(
        &mut self,
        matrix: &ArrayBase<impl Access, T, Ix2>,
        vector: &ArrayBase<impl Access, Sum, Ix1>,
    ) -> Result<()> {
        let (matrix, vector) = (matrix.view().into_any(), vector.view().into_any());
        let rows = check(&matrix, &vector)?;
        matrix.device().check_same(self.device(), "matvec")?;
        if self.len() != rows {
            let shape = ShapeText(matrix.shape());
            bail!(Shape, "matvec: the matrix is {shape}, so the destination needs {rows} elements, not {}", self.len());
        }
        if self.is_contiguous() {
            multiply(self.view_mut().into_any(), matrix, vector)
        } else {
            self.assign(product::<Sum, Ix1>(matrix, vector, Sum::DTYPE)?)
        }
    }
}

/// Gives the number of rows.
fn check(matrix: &AnyView<'_>, vector: &AnyView<'_>) -> Result<usize> {
    let shape = ShapeText(matrix.shape());
    let &[rows, columns] = matrix.shape() else {
        bail!(Shape, "matvec: the matrix needs 2 axes, but its shape is {shape}");
    };
    let &[len] = vector.shape() else {
        bail!(Shape, "matvec: the vector needs 1 axis, but its shape is {}", ShapeText(vector.shape()));
    };
    if len != columns {
        bail!(Shape, "matvec: the matrix is {shape}, so the vector needs {columns} elements, not {len}");
    }
    if matrix.dtype().is_complex() || vector.dtype().is_complex() {
        bail!(Type, "matvec does not take complex numbers; multiply their `real` and `imag` parts");
    }
    matrix.device().check_same(vector.device(), "matvec")?;
    Ok(rows)
}

fn product<T, D>(matrix: AnyView<'_>, vector: AnyView<'_>, dtype: DType) -> Result<Array<T, D>> {
    let mut result = matrix.device().uninit(dtype, &[check(&matrix, &vector)?])?;
    multiply(result.view_mut().into_any(), matrix, vector)?;
    Ok(result)
}

fn multiply(mut result: ArrayViewMut<'_, Untyped>, matrix: AnyView<'_>, vector: AnyView<'_>) -> Result<()> {
    let dtype = result.dtype();
    if matrix.is_empty() {
        return result.assign(crate::Expr::<Untyped>::new(Ok(Graph::scalar(Scalar::U8(0).cast_to(dtype)))));
    }
    let is_ready = vector.is_contiguous() && vector.dtype() == dtype;
    let converted: Option<AnyArray> =
        if is_ready { None } else { Some(Graph::view(vector.view()).cast(dtype)?.eval()?) };
    matrix.device().backend().matvec(&MatVec {
        rows: matrix.shape()[0],
        columns: matrix.shape()[1],
        matrix: matrix.place(),
        matrix_dtype: matrix.dtype(),
        row_stride: matrix.strides()[0],
        column_stride: matrix.strides()[1],
        dtype,
        vector: converted.as_ref().map_or(vector.place(), AnyArray::place),
        destination: result.place(),
    })
}
