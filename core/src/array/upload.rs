//! Host data on its way into arrays.

use std::marker::PhantomData;
use std::slice;

use ndarray::{Axis, Dimension, Ix1, Ix2};

use super::access::{Access, Cow, Owned, Storage, WriteAccess};
use super::{Array, ArrayBase, CowArray};
use crate::backend::{Buffer, HostBuffer, Upload};
use crate::error::{Result, bail};
use crate::layout::{Layout, Shape, ShapeText, Strides, checked_len};
use crate::{Device, Element, Phase, PinnedVec};

/// Borrowed host data: a slice, a `Vec`, a fixed-size array of one or two axes, or an ndarray of any layout.
pub trait HostData<'a> {
    /// The type of the elements.
    type Element: Element;
    /// The number of axes.
    type Dim: Dimension;

    /// The data as an ndarray view.
    fn into_host_view(self) -> ndarray::ArrayView<'a, Self::Element, Self::Dim>;
}

macro_rules! host_data {
    ($([$($generics:tt)*] $data:ty => $dim:ty, $view:expr;)+) => {$(
        impl<'a, T: Element, $($generics)*> HostData<'a> for $data {
            type Element = T;
            type Dim = $dim;

            fn into_host_view(self) -> ndarray::ArrayView<'a, T, $dim> {
                $view(self)
            }
        }
    )+};
}

host_data! {
    [] &'a [T] => Ix1, ndarray::aview1;
    [] &'a Vec<T> => Ix1, ndarray::aview1;
    [] &'a PinnedVec<T> => Ix1, ndarray::aview1;
    [const N: usize] &'a [T; N] => Ix1, ndarray::aview1;
    [const M: usize, const N: usize] &'a [[T; N]; M] => Ix2, ndarray::aview2;
    [D: Dimension] ndarray::ArrayView<'a, T, D> => D, std::convert::identity;
    [D: Dimension] &'a ndarray::ArrayRef<T, D> => D, ndarray::ArrayRef::view;
    [S: ndarray::Data<Elem = T>, D: Dimension] &'a ndarray::ArrayBase<S, D> => D, ndarray::ArrayRef::view;
}

impl Device {
    /// Copies host data into a new array, in C order.
    pub fn upload<'a, H: HostData<'a>>(&self, data: H) -> Result<Array<H::Element, H::Dim>> {
        let host = data.into_host_view();
        let mut array = self.uninit(H::Element::DTYPE, host.shape())?;
        array.upload_from(host)?;
        Ok(array)
    }

    /// Makes host data readable here: in place on the CPU, and as a copy on a GPU.
    pub fn borrow<'a, H: HostData<'a>>(&self, data: H) -> Result<CowArray<'a, H::Element, H::Dim>> {
        let (host, dtype) = (data.into_host_view(), H::Element::DTYPE);
        checked_len(host.shape(), dtype)?;
        let (storage, layout) = if self.backend().shares_host_memory() && !host.is_empty() {
            let buffer = Buffer::new(host.as_ptr().expose_provenance(), ());
            (Storage::new(buffer, self), layout_of(&host))
        } else if let Some(block) = host.as_slice_memory_order().filter(|block| !block.is_empty()) {
            // Fortran order and the like travel as they lie, and keep their strides.
            let offset = (host.as_ptr().addr() - block.as_ptr().addr()) / dtype.size();
            (self.upload(block)?.access.0, Layout { offset: offset as isize, ..layout_of(&host) })
        } else {
            let array = self.upload(host)?;
            (array.access.0, array.layout)
        };
        Ok(ArrayBase::from_parts(Cow(storage, PhantomData), layout, dtype))
    }

    /// Turns a `Vec` or an owned ndarray into an array in C order. On the CPU, data in that order is moved, not
    /// copied.
    pub fn adopt<T: Element, D: Dimension>(&self, data: impl Into<ndarray::Array<T, D>>) -> Result<Array<T, D>> {
        let host = data.into();
        if !(self.backend().shares_host_memory() && host.is_standard_layout()) {
            return self.upload(&host);
        }
        checked_len(host.shape(), T::DTYPE)?;
        let mut layout = Layout::contiguous(host.shape());
        let (vec, first) = host.into_raw_vec_and_offset();
        layout.offset = first.unwrap_or(0) as isize;
        let reservation = self.backend().ledger().reserve(vec.capacity() * size_of::<T>())?;
        let buffer = HostBuffer::from_vec(vec).into_buffer(Some(reservation));
        Ok(Array::from_parts(Owned(Storage::new(buffer, self)), layout, T::DTYPE))
    }
}

impl<S: WriteAccess, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// Overwrites the elements with host data: of the same shape, or flat in C order.
    pub fn upload_from<'a>(&mut self, data: impl HostData<'a, Element = T>) -> Result<()> {
        let host = data.into_host_view();
        self.check_host_shape(host.shape(), "upload")?;
        if self.is_empty() {
            return Ok(());
        }
        let device = self.device().clone();
        if let Some(elements) = host.as_slice().filter(|_| self.is_contiguous()) {
            // SAFETY: elements are plain numbers with no padding.
            let source = unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
            return device.backend().upload(Upload { destination: self.place(), source });
        }
        if host.shape() != self.shape() {
            return self.assign(device.upload(host)?.into_shape(self.shape())?);
        }
        if device.backend().shares_host_memory() || host.as_slice_memory_order().is_some() {
            return self.assign(&device.borrow(host)?);
        }
        let packed = device.timed(Phase::Convert, || pack(host.into_dyn()))?;
        self.upload_from(&packed)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    pub(super) fn check_host_shape(&self, host: &[usize], operation: &str) -> Result<()> {
        if host != self.shape() && host != [self.len()] {
            let (own, host) = (ShapeText(self.shape()), ShapeText(host));
            bail!(Shape, "{operation}: the array has shape {own}, but the host data has shape {host}");
        }
        Ok(())
    }
}

fn layout_of<T, D: Dimension>(host: &ndarray::ArrayView<'_, T, D>) -> Layout {
    Layout { shape: Shape::from_slice(host.shape()), strides: Strides::from_slice(host.strides()), offset: 0 }
}

/// Copies a view with gaps, which has at least one axis and one element, into C order.
fn pack<T: Element>(host: ndarray::ArrayViewD<'_, T>) -> Result<Vec<T>> {
    let mut packed = HostBuffer::zeroed_vec(host.len())?;
    let last = Axis(host.ndim() - 1);
    for (target, row) in packed.chunks_exact_mut(host.len_of(last)).zip(host.lanes(last)) {
        ndarray::aview_mut1(target).assign(&row);
    }
    Ok(packed)
}
