//! A backend's memory, as the rest of the library holds it.

use std::any::Any;
use std::sync::Arc;

/// One allocation. Its owner frees the memory, once no array and no replay holds it.
pub struct Buffer {
    address: usize,
    owner: Arc<dyn Any + Send + Sync>,
}

impl Buffer {
    /// Wraps an allocation. A backend whose memory has no addresses passes 0, and finds its handle by
    /// [`owner`](Self::owner).
    pub fn new(address: usize, owner: impl Any + Send + Sync) -> Self {
        Self { address, owner: Arc::new(owner) }
    }

    /// Where the memory starts, in the backend's own address space.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The owner, if it is a `T`.
    pub fn owner<T: Any>(&self) -> Option<&T> {
        self.owner.downcast_ref()
    }

    /// The same, unless the buffer is shared.
    pub(crate) fn owner_mut<T: Any>(&mut self) -> Option<&mut T> {
        Arc::get_mut(&mut self.owner)?.downcast_mut()
    }

    /// A second hold on the memory. It gives no right to read or write it.
    pub(crate) fn share(&self) -> Self {
        Self { address: self.address, owner: Arc::clone(&self.owner) }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.owner, &other.owner)
    }
}

/// The position of one element in a buffer: the first of a view.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Place<'a> {
    /// The allocation.
    pub buffer: &'a Buffer,
    /// Bytes from the buffer's address. Negative only in borrowed host memory.
    pub byte_offset: isize,
}

impl Place<'_> {
    /// The element's address.
    pub fn address(&self) -> usize {
        self.buffer.address.wrapping_add_signed(self.byte_offset)
    }
}

/// An array within a buffer. Its descriptor gives the shape and the type.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct StridedPlace<'a> {
    /// The first element.
    pub place: Place<'a>,
    /// For each axis, the elements from one index to the next. Those of an array that is only read may be 0.
    pub strides: &'a [isize],
}

impl StridedPlace<'_> {
    /// The elements from the first to a position of the leading axes, which have this shape and count in C order.
    pub fn offset(&self, shape: &[usize], mut position: usize) -> isize {
        let mut offset = 0;
        for (&len, &stride) in shape.iter().zip(self.strides).rev().filter(|(len, _)| **len > 1) {
            offset += (position % len) as isize * stride;
            position /= len;
        }
        offset
    }
}
