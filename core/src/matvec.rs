//! Matrix-vector products.

use ndarray::{Ix1, Ix2};

use crate::access::{Access, WriteAccess};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, Fold};
use crate::layout::ShapeText;
use crate::{AnyArray, AnyView, ArrayBase, AsView, DType, Element, Untyped, Vector};

impl<S: Access, T: Element> ArrayBase<S, T, Ix2> {
    /// The product A·x. For Aᵀ·x write `a.t().matvec(&x)`, which copies nothing and is as fast.
    ///
    /// The vector and the result have the type of a sum, so a matrix of halves takes and gives f32. Each element
    /// has the bits of its row's [`dot`](Self::dot) product, whatever the layout. It is `(&a * &x).over(1).sum()`, which
    /// can stand in a larger expression.
    pub fn matvec(&self, vector: impl AsView<T::Sum, Ix1>) -> Result<Vector<T::Sum>> {
        product(self.view().into_any(), vector.as_view().into_any(), T::Sum::DTYPE)?.eval()
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// The product A·x, for types known only at run time.
    ///
    /// With a float on either side it is computed in f64 if one of them is, else in f32. Integers give i64, or u64
    /// if neither side is signed.
    pub fn matvec<E>(&self, vector: impl AsView<Untyped, E>) -> Result<AnyArray> {
        let vector = &vector.as_view();
        let sum_types = [self.dtype().sum_type(), vector.dtype().sum_type()];
        let dtype = [DType::F64, DType::F32, DType::I64].into_iter().find(|dtype| sum_types.contains(dtype));
        product(self.view().into_any(), vector.view().into_any(), dtype.unwrap_or(DType::U64))?.eval()
    }
}

impl<S: WriteAccess, Sum: Element> ArrayBase<S, Sum, Ix1> {
    /// Overwrites this vector with [`matrix.matvec(vector)`](ArrayBase::matvec).
    pub fn assign_matvec<T: Element<Sum = Sum>>(
        &mut self,
        matrix: impl AsView<T, Ix2>,
        vector: impl AsView<Sum, Ix1>,
    ) -> Result<()> {
        let matrix = matrix.as_view();
        let product = product(matrix.view().into_any(), vector.as_view().into_any(), Sum::DTYPE)?;
        matrix.device().check_same(self.device(), "matvec")?;
        if self.len() != matrix.nrows() {
            let (shape, rows) = (ShapeText(matrix.shape()), matrix.nrows());
            bail!(Shape, "matvec: the matrix is {shape}, so the destination needs {rows} elements, not {}", self.len());
        }
        self.store(product, None)
    }
}

fn product<'a>(matrix: AnyView<'a>, vector: AnyView<'a>, dtype: DType) -> Result<Graph<'a>> {
    let shape = ShapeText(matrix.shape());
    let &[_, columns] = matrix.shape() else {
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
    let products = Graph::view(matrix).cast(dtype)?.binary(BinaryOp::Mul, Graph::view(vector).cast(dtype)?)?;
    products.fold(Fold::Sum, |axis| axis == 1, false)
}
