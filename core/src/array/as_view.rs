//! What passes for an array that is only read.

use std::ops::Deref;

use super::access::Access;
use super::{ArrayBase, ArrayView};

/// An array or a view, by value or behind any pointer: `a.matmul(&b)` and `a.matmul(b.t())` both work.
pub trait AsView<T, D> {
    /// A view of the whole of it.
    fn as_view(&self) -> ArrayView<'_, T, D>;
}

impl<S: Access, T, D> AsView<T, D> for ArrayBase<S, T, D> {
    fn as_view(&self) -> ArrayView<'_, T, D> {
        self.view()
    }
}

impl<P: Deref<Target: AsView<T, D>>, T, D> AsView<T, D> for P {
    fn as_view(&self) -> ArrayView<'_, T, D> {
        (**self).as_view()
    }
}

impl<'a, S: Access, T, D> From<&'a ArrayBase<S, T, D>> for ArrayView<'a, T, D> {
    fn from(array: &'a ArrayBase<S, T, D>) -> Self {
        array.view()
    }
}
