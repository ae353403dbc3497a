//! Reading parts of a matrix of any type and layout as contiguous lines of the type of the arithmetic.

use std::marker::PhantomData;
use std::slice;

use twinpath_core::DType;

use crate::block::{Loop, cast_loop};
use crate::memory::Scratch;
use crate::simd::Simd;
use crate::strided::copy_grid;

/// Lines at least this long are converted one by one. Shorter ones are packed first.
const LONG_LINE: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub(crate) address: usize,
    pub(crate) dtype: DType,
    /// The elements from one line to the next, and from one element of a line to the next.
    pub(crate) strides: [isize; 2],
    /// The type to convert the elements to.
    pub(crate) wanted: DType,
}

impl Matrix {
    /// Whether its lines can be used where they are.
    pub(crate) fn is_ready(&self) -> bool {
        self.dtype == self.wanted && self.strides[1] == 1
    }

    pub(crate) fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// One thread's access to a matrix. `T` has the size of the wanted type.
pub(crate) struct Reader<T> {
    pub(crate) simd: Simd,
    matrix: Matrix,
    convert: Option<Loop>,
    packed: Scratch,
    converted: Scratch,
    element: PhantomData<T>,
}

/// Equally long lines, equally far apart.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a, T> {
    first: *const T,
    pitch: isize,
    count: usize,
    len: usize,
    memory: PhantomData<&'a [T]>,
}

impl<'a, T> Lines<'a, T> {
    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &'a [T] {
        assert!(index < self.count);
        // SAFETY: the reader that made these lines stays borrowed, and vouches for them.
        unsafe { slice::from_raw_parts(self.first.offset(index as isize * self.pitch), self.len) }
    }

    /// All the lines as one slice, if there is no gap between them.
    pub(crate) fn joined(&self) -> Option<&'a [T]> {
        // SAFETY: without gaps, these are just the elements of the lines.
        (self.pitch == self.len as isize).then(|| unsafe { slice::from_raw_parts(self.first, self.count * self.len) })
    }
}

impl<T> Reader<T> {
    pub(crate) fn new(simd: Simd, matrix: Matrix) -> Self {
        let convert = (matrix.dtype != matrix.wanted).then(|| cast_loop(matrix.dtype, matrix.wanted));
        Self { simd, matrix, convert, packed: Scratch::default(), converted: Scratch::default(), element: PhantomData }
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.matrix.is_ready()
    }

    /// The bytes from a line to one that is `lines` further on, if lines are used where they are, else 0.
    pub(crate) fn distance(&self, lines: isize) -> isize {
        if self.is_in_place() { lines * self.matrix.strides[0] * size_of::<T>() as isize } else { 0 }
    }

    /// Gives `count` lines of `len` elements. The first starts at `corner`, and each next one `step` lines on.
    ///
    /// # Safety
    ///
    /// They lie within the matrix.
    pub(crate) unsafe fn lines(&mut self, corner: [usize; 2], [count, len]: [usize; 2], step: usize) -> Lines<'_, T> {
        let Matrix { address, dtype, strides, .. } = self.matrix;
        let offset = corner[0] as isize * strides[0] + corner[1] as isize * strides[1];
        let mut first = address.wrapping_add_signed(offset * dtype.size() as isize) as *const u8;
        let mut pitch = if count > 1 { strides[0] * step as isize } else { len as isize };
        let has_short_gaps = self.convert.is_some() && len < LONG_LINE && pitch != len as isize;
        if strides[1] != 1 && len > 1 || has_short_gaps {
            let packed = self.packed.room(count * len * dtype.size());
            let (to, from) = ((packed, [len as isize, 1]), (first, [pitch, strides[1]]));
            // SAFETY: the caller's promise, and there is room for the lines.
            unsafe { copy_grid(self.simd, dtype.size(), [count, len], to, from) };
            (first, pitch) = (packed, len as isize);
        }
        if let Some(convert) = self.convert {
            let converted = self.converted.room(count * len * size_of::<T>());
            let (runs, run) = if pitch == len as isize { (1, count * len) } else { (count, len) };
            for index in 0..runs {
                // SAFETY: each run is contiguous, and there is room for all.
                unsafe {
                    let from = first.offset(index as isize * pitch * dtype.size() as isize);
                    convert(self.simd, run, converted.add(index * run * size_of::<T>()), &[from; 3]);
                }
            }
            (first, pitch) = (converted, len as isize);
        }
        Lines { first: first.cast(), pitch, count, len, memory: PhantomData }
    }
}
