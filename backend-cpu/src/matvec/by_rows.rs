//! Panels whose rows run along memory: one dot product after another.

use std::array;
use std::mem::MaybeUninit;

use super::reader::{Lines, Reader};
use crate::lanes::{self, Total};
use crate::simd::{Simd, vectorized};

/// A panel that has to be converted should still be in the L1 cache when it is read.
const PANEL_BYTES: usize = 16 << 10;

pub(super) fn panel_height(row_bytes: usize) -> usize {
    (PANEL_BYTES / row_bytes).max(1)
}

/// Writes the product of `vector` with each row of the panel that starts at `corner`.
///
/// # Safety
///
/// The panel lies within the reader's matrix.
pub(super) unsafe fn sum_panel<T: Total>(
    sums: &mut [MaybeUninit<T>],
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
) {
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
        _ => long_rows,
    };
    let simd = reader.simd;
    // SAFETY: the caller's promise.
    let rows = unsafe { reader.lines(corner, [sums.len(), vector.len()], 1) };
    kernel(simd, sums, rows, vector);
}

fn long_rows<T: Total>(simd: Simd, sums: &mut [MaybeUninit<T>], rows: Lines<'_, T>, vector: &[T]) {
    vectorized!(simd, {
        for (index, sum) in sums.iter_mut().enumerate() {
            sum.write(lanes::sum_pairs(rows.get(index), vector, T::times));
        }
    });
}

// In the kernels below, each lane holds one product. Starting the lanes from +0 only matters if all are -0, so
// adding +0 to the result does the same.

/// Rows of exactly `N`.
fn tiny_rows<T: Total, const N: usize>(simd: Simd, sums: &mut [MaybeUninit<T>], rows: Lines<'_, T>, vector: &[T]) {
    let vector: [T; N] = array::from_fn(|column| vector[column]);
    vectorized!(simd, {
        for (index, sum) in sums.iter_mut().enumerate() {
            let (row, mut products) = (&rows.get(index)[..N], vector);
            for column in 0..N {
                products[column] = row[column].times(vector[column]);
            }
            sum.write(lanes::fold(&mut products).plus(T::ZERO));
        }
    });
}

/// Rows of more than half of `N`, and up to `N`. Each is read as a window of `N` whose excess is masked off.
fn short_rows<T: Total, const N: usize>(simd: Simd, sums: &mut [MaybeUninit<T>], rows: Lines<'_, T>, vector: &[T]) {
    let len = vector.len();
    let vector: [T; N] = array::from_fn(|column| vector.get(column).copied().unwrap_or(T::ZERO));
    let joined = rows.joined().unwrap_or_default();
    vectorized!(simd, {
        let mut padded = [T::ZERO; N];
        for (index, sum) in sums.iter_mut().enumerate() {
            let window = match joined.get(index * len..).and_then(<[T]>::first_chunk::<N>) {
                Some(window) => window,
                None => {
                    padded[..len].copy_from_slice(rows.get(index));
                    &padded
                }
            };
            let mut products = [T::ZERO; N];
            for column in 0..N {
                let product = window[column].times(vector[column]);
                products[column] = if column < N / 2 || (column as u32) < len as u32 { product } else { T::ZERO };
            }
            sum.write(lanes::fold(&mut products).plus(T::ZERO));
        }
    });
}
