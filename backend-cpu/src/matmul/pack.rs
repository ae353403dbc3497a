//! Copying blocks of the factors into the order and the type in which tiles read them.

use twinpath_core::{DType, Element, cast};

use crate::block::cast_loop;
use crate::memory::Scratch;
use crate::simd::Simd;
use crate::strided::copy_grid;
use crate::vector::Vector;

/// The first element of a matrix, and its strides.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub(super) address: *mut u8,
    pub(super) size: usize,
    pub(super) strides: [isize; 2],
}

impl Corner {
    pub(super) fn at(self, row: usize, column: usize) -> Self {
        let offset = row as isize * self.strides[0] + column as isize * self.strides[1];
        Self { address: self.address.wrapping_offset(offset * self.size as isize), ..self }
    }
}

/// A packed block of one factor.
#[derive(Default)]
pub(super) struct Packed {
    numbers: Scratch,
    /// The same block before its cast.
    stored: Scratch,
}

impl Packed {
    /// Contiguous rows.
    ///
    /// # Safety
    ///
    /// The matrix has this shape and type.
    pub(super) unsafe fn left(&mut self, simd: Simd, dtype: DType, from: Corner, shape: [usize; 2]) -> *const u8 {
        let fill = |to| {
            // SAFETY: the caller names the matrix, and `cast` makes room for it.
            unsafe { copy_grid(simd, from.size, shape, (to, [shape[1] as isize, 1]), (from.address, from.strides)) }
        };
        // SAFETY: `fill` writes every element.
        unsafe { self.cast(simd, dtype, shape[0] * shape[1], fill) }
    }

    /// Panels of these widths, the last of which is filled up with zeros. A complex term is two real ones: b and i·b.
    ///
    /// # Safety
    ///
    /// The processor has `V`, which holds the parts of a sum. The matrix has this shape and type, and the panels just
    /// cover it, with whole vectors.
    pub(super) unsafe fn right<V: Vector>(
        &mut self,
        simd: Simd,
        dtype: DType,
        from: Corner,
        [terms, columns]: [usize; 2],
        widths: impl Iterator<Item = usize> + Clone,
    ) -> *const V::Part {
        let rows_per_term = 1 + usize::from(dtype.is_complex());
        let fill = |mut panel: *mut u8| {
            let mut column = 0;
            for width in widths.clone() {
                let (shape, pitch) = ([terms, width.min(columns - column)], width * rows_per_term);
                let (from, bytes) = (from.at(0, column), terms * pitch * from.size);
                // SAFETY: the caller names the matrix, and `cast` makes room for the panels.
                unsafe {
                    if shape[1] < width {
                        panel.write_bytes(0, bytes);
                    }
                    if from.strides[1] == 1 && shape[1] == width && dtype == V::Part::DTYPE {
                        copy_vectors::<V>(simd, from, [terms, width / V::LANES], panel.cast());
                    } else {
                        copy_grid(simd, from.size, shape, (panel, [pitch as isize, 1]), (from.address, from.strides));
                    }
                    if dtype.is_complex() {
                        turn_rows::<V>(panel.cast(), terms, 2 * width);
                    }
                    (panel, column) = (panel.add(bytes), column + width);
                }
            }
        };
        // SAFETY: `fill` writes every element.
        unsafe { self.cast(simd, dtype, terms * rows_per_term * widths.clone().sum::<usize>(), fill).cast() }
    }

    /// # Safety
    ///
    /// `fill` writes `len` elements of the type.
    unsafe fn cast(&mut self, simd: Simd, dtype: DType, len: usize, fill: impl FnOnce(*mut u8)) -> *const u8 {
        let sum_type = dtype.sum_type();
        let numbers = self.numbers.room(len * sum_type.size());
        if sum_type == dtype {
            fill(numbers);
        } else {
            let stored = self.stored.room(len * dtype.size());
            fill(stored);
            // SAFETY: both blocks have `len` elements of their types.
            unsafe { cast_loop(dtype, sum_type)(simd, len, numbers, &[stored.cast_const(); 3]) };
        }
        numbers
    }
}

/// The rows are too short to repay a call of `memcpy` each.
///
/// # Safety
///
/// The processor has `V`. The matrix has so many contiguous rows of so many vectors, and the panel has room for them.
unsafe fn copy_vectors<V: Vector>(simd: Simd, from: Corner, [rows, vectors]: [usize; 2], panel: *mut V::Part) {
    // SAFETY: the caller's promise.
    unsafe {
        V::run(
            simd,
            #[inline(always)]
            move || {
                for row in 0..rows {
                    let (from, to) = (from.at(row, 0).address.cast::<V::Part>(), panel.add(row * vectors * V::LANES));
                    match vectors {
                        1 => to.copy_from_nonoverlapping(from, V::LANES),
                        2 => to.copy_from_nonoverlapping(from, 2 * V::LANES),
                        _ => to.copy_from_nonoverlapping(from, 4 * V::LANES),
                    }
                }
            },
        );
    }
}

/// Fills every other row of complex numbers with i times the row before it.
///
/// # Safety
///
/// The panel has so many pairs of rows, each of `parts` numbers.
unsafe fn turn_rows<V: Vector>(panel: *mut V::Part, pairs: usize, parts: usize) {
    for pair in 0..pairs {
        for part in (0..parts).step_by(2) {
            // SAFETY: the caller's promise.
            unsafe {
                let (from, to) = (panel.add(2 * pair * parts + part), panel.add((2 * pair + 1) * parts + part));
                to.write(cast(-cast::<_, f64>(from.add(1).read())));
                to.add(1).write(from.read());
            }
        }
    }
}
