//! Arrays in host memory, seen in place as ndarray views.

use std::ptr;

use ndarray::{Axis, Dimension, ShapeBuilder};

use super::access::Access;
use super::{ArrayBase, ArrayView, ArrayViewMut};
use crate::Element;
use crate::error::{Result, bail};

impl<'a, T: Element, D: Dimension> ArrayView<'a, T, D> {
    /// The same elements as an ndarray view, with no copy. It is an error on a device with memory of its own.
    pub fn into_ndarray_view(self) -> Result<ndarray::ArrayView<'a, T, D>> {
        // SAFETY: the elements are initialised, no work is queued on them, and nothing writes them during `'a`.
        Ok(unsafe { self.raw_view()?.deref_into_view() })
    }
}

impl<'a, T: Element, D: Dimension> ArrayViewMut<'a, T, D> {
    /// The same elements as a writable ndarray view, with no copy. It is an error on a device with memory of its own.
    pub fn into_ndarray_view(self) -> Result<ndarray::ArrayViewMut<'a, T, D>> {
        let view = self.raw_view()?;
        if view.is_empty() {
            return Ok(ndarray::ArrayViewMut::from_shape(view.raw_dim(), &mut []).expect("the shape is empty"));
        }
        let (shape, lowest) = self.ascending();
        // SAFETY: as in `raw_view`. No two positions share an element, and this view alone reaches them during `'a`.
        let mut view = unsafe { ndarray::ArrayViewMut::from_shape_ptr(shape, lowest) };
        self.reversed().for_each(|axis| view.invert_axis(axis));
        Ok(view)
    }
}

impl<S: Access, T: Element, D: Dimension> ArrayBase<S, T, D> {
    fn raw_view(&self) -> Result<ndarray::RawArrayView<T, D>> {
        self.device().check_sound()?;
        if !self.device().backend().shares_host_memory() {
            let device = self.device().info().id;
            bail!(Unsupported, "the array is on {device}, not in host memory; `to_ndarray` downloads it");
        }
        if self.is_empty() {
            return Ok(ndarray::ArrayView::from_shape(self.raw_dim(), &[]).expect("the shape is empty").raw_view());
        }
        let (shape, lowest) = self.ascending();
        // SAFETY: the address is a host pointer, and the layout stays inside its allocation.
        let mut view = unsafe { ndarray::RawArrayView::from_shape_ptr(shape, lowest) };
        self.reversed().for_each(|axis| view.invert_axis(axis));
        Ok(view)
    }

    /// The layout with every axis turned to run upwards in memory, as ndarray demands, and its first element.
    fn ascending(&self) -> (ndarray::StrideShape<D>, *mut T) {
        let (mut strides, mut lowest) = (self.raw_dim(), ptr::with_exposed_provenance_mut::<T>(self.address()));
        for (axis, (&len, &stride)) in self.shape().iter().zip(self.strides()).enumerate() {
            strides[axis] = if len > 1 { stride.unsigned_abs() } else { 0 };
            lowest = lowest.wrapping_offset(stride.min(0) * (len as isize - 1));
        }
        (self.raw_dim().strides(strides), lowest)
    }

    fn reversed(&self) -> impl Iterator<Item = Axis> {
        (0..self.ndim()).filter(|&axis| self.strides()[axis] < 0).map(Axis)
    }
}
