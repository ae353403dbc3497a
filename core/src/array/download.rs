//! Arrays on their way back to the host.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use ndarray::{Dimension, IntoDimension};

use super::access::Access;
use super::{Array, ArrayBase};
use crate::backend::{Download, HostBuffer};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{Device, Element, Phase, Scalar, Untyped, with_element};

impl<S: Access, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// Downloads the elements in C order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        if !self.is_contiguous() {
            return self.to_array()?.into_vec();
        }
        let mut host = HostBuffer::uninit(T::DTYPE, self.len())?;
        self.download_bytes(host.bytes_mut())?;
        // SAFETY: the download filled every element, and `host` is dropped next.
        Ok(unsafe { host.take_vec(self.len()) })
    }

    /// Downloads the elements as an ndarray.
    pub fn to_ndarray(&self) -> Result<ndarray::Array<T, D>> {
        Ok(shaped(self.raw_dim(), self.to_vec()?))
    }

    /// Downloads into existing memory: `&mut` a slice, a `Vec` or an ndarray, or a mutable ndarray view of any
    /// layout. It has the array's shape, or is flat for C order.
    pub fn download_into<'a, E: Dimension>(&self, host: impl Into<ndarray::ArrayViewMut<'a, T, E>>) -> Result<()> {
        let mut host = host.into();
        self.check_host_shape(host.shape(), "download")?;
        if let Some(elements) = host.as_slice_mut() {
            // SAFETY: this is the same memory, and a backend writes only valid elements to it.
            let bytes = unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) };
            return self.download_bytes(bytes);
        }
        let packed = shaped(host.raw_dim(), self.to_vec()?);
        self.device().timed(Phase::Convert, || host.assign(&packed));
        Ok(())
    }

    /// The elements in place, if they are contiguous in host memory.
    pub fn as_slice(&self) -> Option<&[T]> {
        if !(self.device().backend().shares_host_memory() && self.is_contiguous()) {
            return None;
        }
        if self.is_empty() {
            return Some(&[]);
        }
        // SAFETY: such a backend has finished writing these elements, and nothing can write while `self` is borrowed.
        Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address()), self.len()) })
    }

    /// The value of an array of one element, such as a sum. Waits for the work that gives it.
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            bail!(Shape, "item: an array of shape {} holds {} values, not one", ShapeText(self.shape()), self.len());
        }
        Ok(self.to_vec()?[0])
    }

    /// Downloads the element at an index. For many elements, one download of a view is far faster.
    pub fn get(&self, index: impl IntoDimension) -> Result<T> {
        let index = index.into_dimension();
        let index = index.slice();
        if index.len() != self.ndim() || index.iter().zip(self.shape()).any(|(index, len)| index >= len) {
            bail!(OutOfRange, "index {index:?} is out of range for shape {}", ShapeText(self.shape()));
        }
        let layout = index.iter().try_fold(self.layout.clone(), |layout, &index| layout.indexed(0, index))?;
        self.view_as::<T, ndarray::Ix0>(layout).item()
    }

    pub(super) fn raw_dim(&self) -> D {
        let mut dim = D::zeros(self.ndim());
        dim.slice_mut().copy_from_slice(self.shape());
        dim
    }
}

impl<T: Element, D: Dimension> Array<T, D> {
    /// The elements in C order. On the CPU they are moved, not copied.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        let (len, starts_the_buffer) = (self.len(), self.is_contiguous() && self.layout.offset == 0);
        // Any other backend may still have work queued on a host buffer.
        let is_finished = self.device().backend().shares_host_memory();
        match self.access.0.buffer.owner_mut::<HostBuffer>() {
            // SAFETY: an array's elements are initialised, and the array is dropped next.
            Some(host) if starts_the_buffer && is_finished => Ok(unsafe { host.take_vec(len) }),
            _ => self.to_vec(),
        }
    }

    /// The elements as an ndarray. On the CPU they are moved, not copied.
    pub fn into_ndarray(self) -> Result<ndarray::Array<T, D>> {
        Ok(shaped(self.raw_dim(), self.into_vec()?))
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// The value of an array of one element, such as a sum. Waits for the work that gives it.
    pub fn item(&self) -> Result<Scalar> {
        with_element!(self.dtype, T => self.as_any().into_typed::<T>()?.item().map(Scalar::from))
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// Copies the array to another device, through the host.
    pub fn to_device(&self, device: &Device) -> Result<Array<T, D>> {
        if device.mixes_with(self.device()) {
            return Graph::view(self.view()).eval_on(device);
        }
        with_element!(self.dtype, U => {
            let typed = self.as_any().into_typed::<U>()?;
            let flat = match typed.as_slice() {
                Some(elements) => device.upload(elements)?,
                None => device.adopt(typed.to_vec()?)?,
            };
            Ok(flat.into_shape(self.shape())?.retyped())
        })
    }

    fn download_bytes(&self, destination: &mut [MaybeUninit<u8>]) -> Result<()> {
        if self.is_empty() {
            self.device().check_sound()
        } else if self.is_contiguous() {
            self.device().backend().download(Download { destination, source: self.place() })
        } else {
            self.to_array()?.download_bytes(destination)
        }
    }
}

fn shaped<T, D: Dimension>(dim: D, elements: Vec<T>) -> ndarray::Array<T, D> {
    ndarray::Array::from_shape_vec(dim, elements).expect("the shape is the array's own")
}
