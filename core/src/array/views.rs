//! Views: other ways to look at an array's elements, with no copy.

use ndarray::{Dimension, IntoDimension, Ix1, Ix2, IxDyn, SliceArg};

use super::access::{Access, Exclusive, Shared, WriteAccess};
use super::{Array, ArrayBase, ArrayView, ArrayViewMut};
use crate::layout::Layout;
use crate::{Result, Untyped};

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// A view of the whole array.
    pub fn view(&self) -> ArrayView<'_, T, D> {
        ArrayBase::from_parts(Shared(self.access.storage()), self.layout.clone(), self.dtype)
    }

    /// A view of the whole array that leaves the element type and the number of axes to run time.
    pub fn as_any(&self) -> ArrayBase<S::Lent<'_>, Untyped, IxDyn> {
        self.view_as(self.layout.clone())
    }

    /// The axes in reverse order: for a matrix, its transpose.
    pub fn t(&self) -> ArrayBase<S::Lent<'_>, T, D> {
        self.view_as(self.layout.transposed())
    }

    pub(crate) fn view_as<U, E>(&self, layout: Layout) -> ArrayBase<S::Lent<'_>, U, E> {
        ArrayBase::from_parts(self.access.lend(), layout, self.dtype)
    }
}

impl<S: Access, T, D: Dimension> ArrayBase<S, T, D> {
    /// The part that ndarray's [`s!`](ndarray::s) names, such as `s![1.., ..;2]` or `s![.., NewAxis]`.
    pub fn slice<I: SliceArg<D>>(&self, part: I) -> Result<ArrayBase<S::Lent<'_>, T, I::OutDim>> {
        Ok(self.view_as(self.layout.sliced(part.as_ref())?))
    }

    /// The elements at one index of an axis, without that axis.
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<ArrayBase<S::Lent<'_>, T, D::Smaller>> {
        Ok(self.view_as(self.layout.indexed(axis, index)?))
    }

    /// The axes in another order: axis `i` of the view is axis `axes[i]` of the array.
    pub fn permute(&self, axes: &[usize]) -> Result<ArrayBase<S::Lent<'_>, T, D>> {
        Ok(self.view_as(self.layout.permuted(axes)?))
    }

    /// The same elements in C order, in another shape. The array must be contiguous.
    pub fn reshape<Sh: IntoDimension>(&self, shape: Sh) -> Result<ArrayBase<S::Lent<'_>, T, Sh::Dim>> {
        Ok(self.view_as(self.layout.reshaped(shape.into_dimension().slice(), self.dtype)?))
    }

    /// The array repeated to fill a larger shape, by NumPy's rule. It cannot be written.
    pub fn broadcast<Sh: IntoDimension>(&self, shape: Sh) -> Result<ArrayBase<S::Lent<'_>, T, Sh::Dim>> {
        Ok(self.view_as(self.layout.broadcast(shape.into_dimension().slice(), self.dtype)?))
    }
}

impl<S: WriteAccess, T, D> ArrayBase<S, T, D> {
    /// A writable view of the whole array.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, D> {
        self.view_mut_as(self.layout.clone())
    }

    /// [`t`](Self::t), writable.
    pub fn t_mut(&mut self) -> ArrayViewMut<'_, T, D> {
        self.view_mut_as(self.layout.transposed())
    }

    /// No two positions of `layout` may share an element.
    pub(crate) fn view_mut_as<E>(&mut self, layout: Layout) -> ArrayViewMut<'_, T, E> {
        ArrayBase::from_parts(Exclusive(self.access.storage()), layout, self.dtype)
    }
}

impl<S: WriteAccess, T, D: Dimension> ArrayBase<S, T, D> {
    /// [`slice`](Self::slice), writable.
    pub fn slice_mut<I: SliceArg<D>>(&mut self, part: I) -> Result<ArrayViewMut<'_, T, I::OutDim>> {
        Ok(self.view_mut_as(self.layout.sliced(part.as_ref())?))
    }

    /// [`index_axis`](Self::index_axis), writable.
    pub fn index_axis_mut(&mut self, axis: usize, index: usize) -> Result<ArrayViewMut<'_, T, D::Smaller>> {
        Ok(self.view_mut_as(self.layout.indexed(axis, index)?))
    }

    /// [`permute`](Self::permute), writable.
    pub fn permute_mut(&mut self, axes: &[usize]) -> Result<ArrayViewMut<'_, T, D>> {
        Ok(self.view_mut_as(self.layout.permuted(axes)?))
    }

    /// [`reshape`](Self::reshape), writable.
    pub fn reshape_mut<Sh: IntoDimension>(&mut self, shape: Sh) -> Result<ArrayViewMut<'_, T, Sh::Dim>> {
        Ok(self.view_mut_as(self.layout.reshaped(shape.into_dimension().slice(), self.dtype)?))
    }
}

impl<T, D> Array<T, D> {
    /// [`reshape`](Self::reshape), keeping ownership.
    pub fn into_shape<Sh: IntoDimension>(self, shape: Sh) -> Result<Array<T, Sh::Dim>> {
        let layout = self.layout.reshaped(shape.into_dimension().slice(), self.dtype)?;
        Ok(Array::from_parts(self.access, layout, self.dtype))
    }

    /// [`t`](Self::t), keeping ownership. No element moves, so C order becomes Fortran order.
    pub fn reversed_axes(self) -> Self {
        Array::from_parts(self.access, self.layout.transposed(), self.dtype)
    }
}

impl<S: Access, T> ArrayBase<S, T, Ix2> {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.shape()[0]
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.shape()[1]
    }

    /// One row.
    pub fn row(&self, index: usize) -> Result<ArrayBase<S::Lent<'_>, T, Ix1>> {
        self.index_axis(0, index)
    }

    /// One column.
    pub fn column(&self, index: usize) -> Result<ArrayBase<S::Lent<'_>, T, Ix1>> {
        self.index_axis(1, index)
    }
}

impl<S: WriteAccess, T> ArrayBase<S, T, Ix2> {
    /// One row, writable.
    pub fn row_mut(&mut self, index: usize) -> Result<ArrayViewMut<'_, T, Ix1>> {
        self.index_axis_mut(0, index)
    }

    /// One column, writable.
    pub fn column_mut(&mut self, index: usize) -> Result<ArrayViewMut<'_, T, Ix1>> {
        self.index_axis_mut(1, index)
    }
}
