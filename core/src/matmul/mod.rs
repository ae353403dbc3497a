//! Matrix products, and the rank-1 update.

mod product;

use ndarray::{DimMax, Dimension, Ix0, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn, NewAxis, s};

use self::product::Product;
use crate::access::{Access, WriteAccess};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{AnyArray, Array, ArrayBase, AsView, DType, Device, Number, Untyped};

/// The axes of a matrix product whose factors have these and those of `Right`.
pub trait ProductDim<Right> {
    /// Those of the factor that has more. A vector takes one of the other's away.
    type Output: Dimension;
}

macro_rules! product_dims {
    ($all:tt) => { product_dims!($all $all); };
    ([$($Left:ty),+] $all:tt) => { $(product_dims!($Left, $all);)+ };
    ($Left:ty, [$($Right:ty),+]) => {
        impl ProductDim<Ix1> for $Left {
            type Output = <$Left as Dimension>::Smaller;
        }
        impl ProductDim<$Left> for Ix1 {
            type Output = <$Left as Dimension>::Smaller;
        }
        $(impl ProductDim<$Right> for $Left {
            type Output = <$Left as DimMax<$Right>>::Output;
        })+
    };
}

product_dims!([Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn]);

impl ProductDim<Ix1> for Ix1 {
    type Output = Ix0;
}

impl<S: Access, T: Number, D> ArrayBase<S, T, D> {
    /// The product A·B, as NumPy's `@`: axes before the last two are a batch, and broadcast. Views of any layout, such
    /// as a [`t`](Self::t), are read where they lie. The result has the type of a sum, so halves give f32.
    ///
    /// An element's bits depend on its row and its column alone.
    #[doc(alias = "gemm", alias = "bmm")]
    pub fn matmul<E>(&self, right: impl AsView<T, E>) -> Result<Array<T::Sum, D::Output>>
    where
        D: ProductDim<E>,
    {
        Product::new(self.view().into_any(), right.as_view().into_any(), false)?.eval().map(Array::retyped)
    }

    /// [`matmul`](Self::matmul) in whatever order is fastest, which gives up the same bits. On a GPU, floats go to
    /// cuBLAS, and halves to its tensor cores.
    pub fn matmul_fastest<E>(&self, right: impl AsView<T, E>) -> Result<Array<T::Sum, D::Output>>
    where
        D: ProductDim<E>,
    {
        Product::new(self.view().into_any(), right.as_view().into_any(), true)?.eval().map(Array::retyped)
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// The product A·B, for a type known only at run time. Both factors must have the same.
    pub fn matmul<E>(&self, right: impl AsView<Untyped, E>) -> Result<AnyArray> {
        let (left, right) = (self.view().into_any(), right.as_view().into_any());
        if left.dtype() != right.dtype() || left.dtype() == DType::Bool {
            let (left, right) = (left.dtype(), right.dtype());
            bail!(Type, "matmul: the factors need one type of number, not {left} and {right}; `cast` converts them");
        }
        Product::new(left, right, false)?.eval()
    }
}

impl Graph<'_> {
    /// The product of two values of one type. Each is computed first, unless it is an array already.
    #[doc(hidden)]
    pub fn matmul(&self, right: &Self, device: &Device) -> Result<AnyArray> {
        self.stored(device)?.view().matmul(right.stored(device)?.view())
    }
}

impl<S: WriteAccess, Sum: Number, D> ArrayBase<S, Sum, D> {
    /// Overwrites this array with [`left.matmul(right)`](ArrayBase::matmul).
    pub fn assign_matmul<T: Number<Sum = Sum>, L, R>(
        &mut self,
        left: impl AsView<T, L>,
        right: impl AsView<T, R>,
    ) -> Result<()> {
        Product::new(left.as_view().into_any(), right.as_view().into_any(), false)?
            .store(self.view_mut().into_any(), None)
    }

    /// Adds `scale` times [`left.matmul(right)`](ArrayBase::matmul), as the update for a mini-batch does, with the bits
    /// of `old + scale * product`. As in BLAS, a scale of 0 changes nothing, even if the product has a NaN.
    pub fn add_matmul<T: Number<Sum = Sum>, L, R>(
        &mut self,
        scale: Sum,
        left: impl AsView<T, L>,
        right: impl AsView<T, R>,
    ) -> Result<()> {
        let product = Product::new(left.as_view().into_any(), right.as_view().into_any(), false)?;
        product.store(self.view_mut().into_any(), Some(scale.into()))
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
