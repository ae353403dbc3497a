//! Loads at computed offsets.

use std::mem::MaybeUninit;
use std::slice;

use twinpath_core::backend::Table;
use twinpath_core::{Complex, DType};

use crate::simd::{Simd, vectorized};

/// A table, with the loop for its elements and its offsets.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    address: usize,
    len: usize,
    run: unsafe fn(Lookup, Simd, usize, *mut u8, *const u8),
}

impl Lookup {
    pub(super) fn new(table: &Table<'_>, offsets: DType) -> Self {
        fn for_offsets<T: Copy + Default>(offsets: DType) -> unsafe fn(Lookup, Simd, usize, *mut u8, *const u8) {
            if offsets.size() == 4 { look_up::<u32, T> } else { look_up::<u64, T> }
        }
        let run = match (table.dtype, table.dtype.size()) {
            (DType::CF32, _) => for_offsets::<Complex<f32>>(offsets),
            (DType::CF64, _) => for_offsets::<Complex<f64>>(offsets),
            (_, 1) => for_offsets::<u8>(offsets),
            (_, 2) => for_offsets::<u16>(offsets),
            (_, 4) => for_offsets::<u32>(offsets),
            _ => for_offsets::<u64>(offsets),
        };
        Self { address: table.place.address(), len: table.len, run }
    }

    /// Writes the elements at `len` offsets.
    ///
    /// # Safety
    ///
    /// Both are that long and aligned, and lie apart. The offsets are those that the evaluation computes.
    pub(super) unsafe fn run(self, simd: Simd, len: usize, out: *mut u8, offsets: *const u8) {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(self, simd, len, out, offsets) }
    }
}

/// Read as unsigned, a negative offset is past any table that offsets of its size are used for.
///
/// # Safety
///
/// As for [`Lookup::run`].
unsafe fn look_up<I: Copy + Into<u64>, T: Copy + Default>(
    table: Lookup,
    simd: Simd,
    len: usize,
    out: *mut u8,
    offsets: *const u8,
) {
    // SAFETY: the caller's promise, and the core's that an offset inside the table is that of an element.
    vectorized!(simd, unsafe {
        let out = slice::from_raw_parts_mut(out.cast::<MaybeUninit<T>>(), len);
        for (out, &offset) in out.iter_mut().zip(slice::from_raw_parts(offsets.cast::<I>(), len)) {
            let offset: u64 = offset.into();
            out.write(if offset < table.len as u64 {
                *(table.address as *const T).add(offset as usize)
            } else {
                T::default()
            });
        }
    });
}
