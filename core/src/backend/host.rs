//! Host memory that converts to and from a `Vec` without a copy.

use std::alloc::{self, Layout};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::slice;

use super::{Buffer, ByteSize, Reservation};
use crate::error::{Result, bail};
use crate::layout::checked_len;
use crate::{DType, Element, with_element};

/// Host memory for elements of one type, which need not be initialised.
///
/// A failed allocation is an error, not an abort, and a large one asks for huge pages: page faults otherwise cost
/// more than most operations.
pub struct HostBuffer {
    start: NonNull<u8>,
    dtype: DType,
    capacity: usize,
    reservation: Option<Reservation>,
}

// SAFETY: the buffer alone owns its memory, which holds plain numbers.
unsafe impl Send for HostBuffer {}
// SAFETY: `&self` gives no access to the memory.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    /// Takes room for `len` elements.
    pub fn uninit(dtype: DType, len: usize) -> Result<Self> {
        Self::allocate(dtype, len, alloc::alloc)
    }

    /// A `Vec` of `len` zeros, whose pages are not touched until they are used.
    pub fn zeroed_vec<T: Element>(len: usize) -> Result<Vec<T>> {
        let mut buffer = Self::allocate(T::DTYPE, len, alloc::alloc_zeroed)?;
        // SAFETY: zero bytes are a valid value of every element type.
        Ok(unsafe { buffer.take_vec(len) })
    }

    fn allocate(dtype: DType, len: usize, allocator: unsafe fn(Layout) -> *mut u8) -> Result<Self> {
        checked_len(&[len], dtype)?;
        let layout = vec_layout(dtype, len);
        let start = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: both allocators ask only for a size above zero.
            _ => unsafe { allocator(layout) },
        };
        let Some(start) = NonNull::new(start) else {
            bail!(OutOfMemory, "the system has no {} of host memory to give", ByteSize(layout.size() as u64));
        };
        advise_huge_pages(start, layout.size());
        Ok(Self { start, dtype, capacity: len, reservation: None })
    }

    #[doc(hidden)]
    pub fn from_vec<T: Element>(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let start = NonNull::new(vec.as_mut_ptr().cast()).expect("a Vec's pointer is never null");
        Self { start, dtype: T::DTYPE, capacity: vec.capacity(), reservation: None }
    }

    /// Makes this a backend's buffer. The reservation is released when the memory is freed or moved out.
    pub fn into_buffer(mut self, reservation: Option<Reservation>) -> Buffer {
        self.reservation = reservation;
        Buffer::new(self.start.as_ptr().expose_provenance(), self)
    }

    #[doc(hidden)]
    pub fn bytes_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: this is the whole allocation, borrowed for as long as the slice lives.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr().cast(), self.capacity * self.dtype.size()) }
    }

    /// Moves the memory out, and leaves this buffer empty.
    ///
    /// # Safety
    ///
    /// The first `len` elements are initialised, and nothing uses the buffer's old address afterwards.
    #[doc(hidden)]
    pub unsafe fn take_vec<T: Element>(&mut self, len: usize) -> Vec<T> {
        assert!(self.dtype == T::DTYPE && len <= self.capacity);
        let capacity = std::mem::take(&mut self.capacity);
        // SAFETY: the memory has the layout of a `Vec<T>` of this capacity, and `drop` no longer frees it.
        unsafe { Vec::from_raw_parts(self.start.as_ptr().cast(), len, capacity) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: the global allocator gave this memory with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), vec_layout(self.dtype, self.capacity)) }
        }
    }
}

fn vec_layout(dtype: DType, capacity: usize) -> Layout {
    with_element!(dtype, T => Layout::array::<T>(capacity)).expect("the size was checked")
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.addr().get().next_multiple_of(HUGE_PAGE) - start.addr().get();
        let whole_pages = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside the allocation, and the advice changes no content. A refusal costs time only.
        unsafe { libc::madvise(start.as_ptr().add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: NonNull<u8>, _: usize) {}
