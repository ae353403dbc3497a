//! Arrays that live on a device.

pub mod access;
pub(crate) mod as_view;
mod display;
mod download;
mod host_view;
pub(crate) mod upload;
mod views;

use std::marker::PhantomData;

use ndarray::{Dimension, IntoDimension, Ix1, Ix2, IxDyn};

use self::access::{Access, Cow, Exclusive, Owned, Shared, Storage};
use crate::backend::Place;
use crate::error::{Result, bail};
use crate::layout::{Layout, ShapeText, checked_len};
use crate::{DType, Device, Element, Error, ErrorKind, Untyped};

/// An n-dimensional array on a [`Device`]. Programs name it as [`Array`], [`Vector`], [`Matrix`] or a view.
///
/// `S` says how it holds its memory. `T` is an [`Element`], or [`Untyped`]. `D` is one of ndarray's dimension
/// types, and fixes the number of axes unless it is [`IxDyn`](tyalias@IxDyn).
#[repr(C)]
pub struct ArrayBase<S, T, D> {
    pub(crate) access: S,
    pub(crate) layout: Layout,
    dtype: DType,
    types: PhantomData<fn() -> (T, D)>,
}

/// An array that owns its memory.
pub type Array<T, D = IxDyn> = ArrayBase<Owned, T, D>;
/// An owned array with one axis.
pub type Vector<T> = Array<T, Ix1>;
/// An owned array with two axes: rows, then columns.
pub type Matrix<T> = Array<T, Ix2>;
/// A view for reading. It copies nothing.
pub type ArrayView<'a, T, D = IxDyn> = ArrayBase<Shared<'a>, T, D>;
/// A view for reading and writing. It copies nothing.
pub type ArrayViewMut<'a, T, D = IxDyn> = ArrayBase<Exclusive<'a>, T, D>;
/// Host data made readable on a device by [`Device::borrow`].
pub type CowArray<'a, T, D = IxDyn> = ArrayBase<Cow<'a>, T, D>;
/// An owned array whose element type and number of axes are known only at run time.
pub type AnyArray = Array<Untyped>;
/// A view whose element type and number of axes are known only at run time.
pub type AnyView<'a> = ArrayView<'a, Untyped>;

impl<S, T, D> ArrayBase<S, T, D> {
    /// The caller sees to it that `layout` lies inside the memory, and that `T` and `D` agree with the rest.
    pub(crate) fn from_parts(access: S, layout: Layout, dtype: DType) -> Self {
        Self { access, layout, dtype, types: PhantomData }
    }

    pub(crate) fn retyped<U, E>(self) -> ArrayBase<S, U, E> {
        ArrayBase::from_parts(self.access, self.layout, self.dtype)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        self.access.storage().device()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// For each axis, the number of elements in memory from one index to the next.
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements lie in memory in C order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The address of the first element in the device's memory, for other libraries on the same device.
    /// Queued work may not have reached it yet.
    pub fn address(&self) -> usize {
        self.place().address()
    }

    /// Leaves the number of axes to run time.
    pub fn into_dyn(self) -> ArrayBase<S, T, IxDyn> {
        self.retyped()
    }

    /// Leaves the element type and the number of axes to run time.
    pub fn into_any(self) -> ArrayBase<S, Untyped, IxDyn> {
        self.retyped()
    }

    /// Fixes the number of axes, which must be the one that the array has.
    pub fn into_dimensionality<E: Dimension>(self) -> Result<ArrayBase<S, T, E>> {
        match E::NDIM {
            Some(wanted) if wanted != self.ndim() => {
                bail!(Shape, "an array of shape {} has {} axes, not {wanted}", ShapeText(self.shape()), self.ndim())
            }
            _ => Ok(self.retyped()),
        }
    }

    pub(crate) fn place(&self) -> Place<'_> {
        self.access.storage().place(&self.layout, self.dtype)
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// Fixes the element type, which must be the one that the array has.
    pub fn into_typed<T: Element>(self) -> Result<ArrayBase<S, T, D>> {
        if self.dtype != T::DTYPE {
            bail!(Type, "the array holds {}, not {}; `cast` converts it", self.dtype, T::DTYPE);
        }
        Ok(self.retyped())
    }
}

impl<T, D> Array<T, D> {
    /// The error of a failed `+=` or one of its kin, on this array or a view of it.
    ///
    /// Until it is taken, every use of the array gives that error. Afterwards the array has its values from before
    /// the failure. [`update`](ArrayBase::update) does the work of these operators, and returns its error at once.
    pub fn take_error(&mut self) -> Option<Error> {
        self.access.0.failed.take()?.check_sound().err()
    }
}

impl<T, D> Clone for ArrayView<'_, T, D> {
    fn clone(&self) -> Self {
        Self::from_parts(self.access, self.layout.clone(), self.dtype)
    }
}

impl Storage {
    pub(crate) fn place(&self, layout: &Layout, dtype: DType) -> Place<'_> {
        Place { buffer: &self.buffer, byte_offset: layout.offset * dtype.size() as isize }
    }
}

impl Device {
    /// An array of zeros.
    pub fn zeros<T: Element, Sh: IntoDimension>(&self, shape: Sh) -> Result<Array<T, Sh::Dim>> {
        self.full(shape, T::default())
    }

    /// An array with every element set to `value`.
    pub fn full<T: Element, Sh: IntoDimension>(&self, shape: Sh, value: T) -> Result<Array<T, Sh::Dim>> {
        let mut array = self.uninit(T::DTYPE, shape.into_dimension().slice())?;
        array.assign(value)?;
        Ok(array)
    }

    /// A C-order array that the caller must fill before it lets anyone read it.
    pub(crate) fn uninit<T, D>(&self, dtype: DType, shape: &[usize]) -> Result<Array<T, D>> {
        let len = checked_len(shape, dtype)?;
        let buffer = match self.backend().allocate(dtype, len) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.tables().clear() => {
                self.backend().allocate(dtype, len)
            }
            result => result,
        }?;
        let storage = Storage::new(buffer, self);
        Ok(Array::from_parts(Owned(storage), Layout::contiguous(shape), dtype))
    }
}
