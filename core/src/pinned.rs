//! Host memory that a GPU reads and writes directly.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, ptr, slice};

use crate::backend::Buffer;
use crate::layout::checked_len;
use crate::{Device, Element, Result};

/// A slice in page-locked host memory, from [`Device::pinned`]. Transfers to and from it skip the staging copy.
pub struct PinnedVec<T> {
    buffer: Buffer,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// Takes `len` zeros in pinned memory, or in ordinary memory on a device that needs no pinning.
    ///
    /// Pinning is slower than a transfer, so it pays only for memory that is used many times.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<PinnedVec<T>> {
        checked_len(&[len], T::DTYPE)?;
        let buffer = self.backend().allocate_pinned(T::DTYPE, len.max(1))?;
        let pinned = PinnedVec::<T> { buffer, len, element: PhantomData };
        // SAFETY: the buffer is host memory for `len` elements, and zero bytes are a valid element.
        unsafe { pinned.start().write_bytes(0, len) };
        Ok(pinned)
    }
}

impl<T> PinnedVec<T> {
    fn start(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.buffer.address())
    }
}

impl<T> Deref for PinnedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and no transfer outlives the borrow that it was given.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<T> DerefMut for PinnedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl<T> AsRef<[T]> for PinnedVec<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for PinnedVec<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: fmt::Debug> fmt::Debug for PinnedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
