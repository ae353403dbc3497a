//! Panels whose rows run along memory: one dot product after another.

use std::array;
use std::mem::MaybeUninit;

use twinpath_core::backend::order::{LANES, LEAF};

use super::reader::{Lines, Matrix, Reader};
use crate::lanes::{self, Total};
use crate::memory::{AHEAD, STREAMS, interleave, prefetch};
use crate::simd::{Simd, vectorized};

/// Panels are this large, so that the streams within one are long and far apart.
const PANEL_BYTES: usize = 4 << 20;

/// Short rows are converted a panel at a time, which should still be in the L1 cache when it is read.
const CONVERTED_PANEL_BYTES: usize = 16 << 10;

/// The most columns in a panel, whose part of the vector should stay in the L2 cache.
pub(super) const PANEL_WIDTH: usize = 4 * LEAF;

/// The bytes of short rows that are read before turning to the next stream.
const RUN_BYTES: usize = 512;

/// The same as a number of tiny rows, which are worked on several at a time.
const TINY_RUN: usize = 32;

/// The height and the width of panels, of which there should be one for each task at least.
pub(super) fn panel_shape<T>(matrix: &Matrix, [rows, columns]: [usize; 2], tasks: usize) -> (usize, usize) {
    let bytes = if columns <= LANES && !matrix.is_ready() { CONVERTED_PANEL_BYTES } else { PANEL_BYTES };
    let tallest = bytes / (columns.min(PANEL_WIDTH) * size_of::<T>());
    let height = rows.div_ceil(tasks.div_ceil(columns.div_ceil(PANEL_WIDTH))).min(tallest);
    (height.next_multiple_of(STREAMS), PANEL_WIDTH)
}

/// Writes, for each leaf, the product of `vector` with each row of the panel that starts at `corner`.
///
/// # Safety
///
/// The panel lies within the reader's matrix.
pub(super) unsafe fn sum_panel<T: Total>(
    sums: &mut [&mut [MaybeUninit<T>]],
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
) {
    let (simd, height) = (reader.simd, sums[0].len());
    let kernel = match vector.len() {
        2 => tiny_rows::<T, 2>,
        3 => tiny_rows::<T, 3>,
        4 => tiny_rows::<T, 4>,
        5 => tiny_rows::<T, 5>,
        6 => tiny_rows::<T, 6>,
        7 => tiny_rows::<T, 7>,
        8 => tiny_rows::<T, 8>,
        9..=16 => short_rows::<T, 16>,
        17..=32 => short_rows::<T, 32>,
        33..=64 => short_rows::<T, 64>,
        65..=128 => short_rows::<T, 128>,
        _ => {
            let turns = height / STREAMS;
            // SAFETY: these are the rows of the caller's panel.
            unsafe {
                (0..turns).for_each(|row| long_rows::<T, STREAMS>(sums, reader, corner, vector, row, turns));
                (turns * STREAMS..height).for_each(|row| long_rows::<T, 1>(sums, reader, corner, vector, row, 1));
            }
            return;
        }
    };
    // SAFETY: the caller's promise.
    let rows = unsafe { reader.lines(corner, [height, vector.len()], 1) };
    kernel(simd, sums[0], rows, vector);
}

/// Does `N` of a panel's rows side by side: `row`, and those at every `step` after it.
unsafe fn long_rows<T: Total, const N: usize>(
    sums: &mut [&mut [MaybeUninit<T>]],
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
    row: usize,
    step: usize,
) {
    let simd = reader.simd;
    for (leaf, (sums, vector)) in sums.iter_mut().zip(vector.chunks(LEAF)).enumerate() {
        // SAFETY: the caller names rows of a panel within the matrix.
        let rows = unsafe { reader.lines([corner[0] + row, corner[1] + leaf * LEAF], [N, vector.len()], step) };
        let rows: [&[T]; N] = array::from_fn(|index| rows.get(index));
        for (index, sum) in vectorized!(simd, lanes::sums(rows, vector, T::times)).into_iter().enumerate() {
            sums[row + index * step].write(sum);
        }
    }
}

// In the kernels below, each lane holds one product. Starting the lanes from +0 only matters if all are -0, so
// adding +0 to the result does the same.

/// Rows of exactly `N`.
fn tiny_rows<T: Total, const N: usize>(simd: Simd, sums: &mut [MaybeUninit<T>], rows: Lines<'_, T>, vector: &[T]) {
    let vector: [T; N] = array::from_fn(|column| vector[column]);
    let dot = |row: &[T]| {
        let mut products = vector;
        for column in 0..N {
            products[column] = row[column].times(vector[column]);
        }
        lanes::fold(&mut products).plus(T::ZERO)
    };
    let Some((packed, _)) = rows.joined().map(<[T]>::as_chunks::<N>) else {
        return sums.iter_mut().enumerate().for_each(|(index, sum)| _ = sum.write(dot(rows.get(index))));
    };
    vectorized!(simd, {
        interleave(
            sums.len(),
            TINY_RUN,
            #[inline(always)]
            |run| {
                let (sums, rows) = (&mut sums[run.clone()], &packed[run]);
                prefetch(rows.as_ptr().addr() + AHEAD, size_of_val(rows));
                for (sum, row) in sums.iter_mut().zip(rows) {
                    sum.write(dot(row));
                }
            },
        )
    });
}

/// Rows of more than half of `N`, and up to `N`. Each is read as a window of `N` whose excess is masked off.
fn short_rows<T: Total, const N: usize>(simd: Simd, sums: &mut [MaybeUninit<T>], rows: Lines<'_, T>, vector: &[T]) {
    let len = vector.len();
    let vector: [T; N] = array::from_fn(|column| vector.get(column).copied().unwrap_or(T::ZERO));
    let masks: [T; N] = array::from_fn(|column| if column < len { T::ALL_BITS } else { T::ZERO });
    let joined = rows.joined().unwrap_or_default();
    let mut padded = [T::ZERO; N];
    vectorized!(simd, {
        interleave(
            sums.len(),
            RUN_BYTES.div_ceil(size_of::<[T; N]>()),
            #[inline(always)]
            |run| {
                for index in run {
                    let row = rows.get(index);
                    let window = match joined.get(index * len..).unwrap_or_default().first_chunk::<N>() {
                        Some(window) => window,
                        None => {
                            padded[..len].copy_from_slice(row);
                            &padded
                        }
                    };
                    let mut totals = [T::ZERO; N];
                    for low in 0..N / 2 {
                        let high = low + N / 2;
                        totals[low] =
                            window[low].times(vector[low]).plus(window[high].times(vector[high]).and(masks[high]));
                    }
                    sums[index].write(lanes::fold_from(&mut totals, N / 2).plus(T::ZERO));
                }
            },
        )
    });
}
