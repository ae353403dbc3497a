//! Panels whose columns run along memory, as in Aᵀ·x. Column `k`, times its factor, is added into lane `k % 128`,
//! which here is a whole line of totals: one for each row.
//!
//! A low panel keeps all its lanes in the cache. A tall one finishes one lane after another, in the order in which
//! the fold needs them, and so keeps only a lane for each level of the fold.

use std::array;
use std::mem::MaybeUninit;
use std::slice;

use twinpath_core::backend::order::LANES;

use super::reader::{Lines, Reader};
use crate::lanes::Total;
use crate::simd::{Simd, vectorized};
use crate::strided::Scratch;

/// The most bytes in a column of a low panel.
const LOW_BYTES: usize = 512;

/// The most bytes in a column of a tall panel.
const TALL_BYTES: usize = 16 << 10;

/// The columns that are added to a lane in one pass over it.
const GROUP: usize = 4;

/// A height that cuts the rows into equal panels, and into a multiple of `parts` if they stay tall.
pub(super) fn panel_height<T>(rows: usize, parts: usize) -> usize {
    let panels = (rows * size_of::<T>()).div_ceil(TALL_BYTES).next_multiple_of(parts);
    rows.div_ceil(panels).next_multiple_of(16).max(LOW_BYTES / size_of::<T>())
}

/// Writes the product of `vector` with each row of a panel. The reader's lines are the matrix's columns.
///
/// # Safety
///
/// The panel that starts at `corner` lies within the reader's matrix.
pub(super) unsafe fn sum_panel<T: Total>(
    sums: &mut [MaybeUninit<T>],
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
    totals: &mut Scratch,
) {
    let (height, lanes) = (sums.len(), vector.len().next_power_of_two().min(LANES));
    let is_low = height * size_of::<T>() <= LOW_BYTES;
    let len = height * if is_low { lanes } else { lanes.ilog2() as usize + 1 };
    let totals = totals.room(len * size_of::<T>()).cast::<T>();
    // SAFETY: there is room for this many totals, and zero bytes are +0. The rest is the caller's promise.
    let totals = unsafe {
        totals.write_bytes(0, len);
        let totals = slice::from_raw_parts_mut(totals, len);
        if is_low {
            low_panel(totals, height, reader, corner, vector);
        } else {
            tall_panel(totals, height, reader, corner, vector);
        }
        totals
    };
    for (sum, &total) in sums.iter_mut().zip(&*totals) {
        sum.write(total);
    }
}

/// `totals` holds every lane, and ends with the sums at its start.
unsafe fn low_panel<T: Total>(
    totals: &mut [T],
    height: usize,
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
) {
    let simd = reader.simd;
    let kernel = match height {
        2 => add_rounds::<T, 2>,
        3 => add_rounds::<T, 3>,
        4 => add_rounds::<T, 4>,
        5 => add_rounds::<T, 5>,
        6 => add_rounds::<T, 6>,
        7 => add_rounds::<T, 7>,
        _ => add_rounds::<T, 0>,
    };
    for (index, factors) in vector.chunks(GROUP * LANES).enumerate() {
        // SAFETY: these columns are part of the caller's panel.
        let columns =
            unsafe { reader.lines([corner[0] + index * GROUP * LANES, corner[1]], [factors.len(), height], 1) };
        kernel(simd, totals, height, columns, factors);
    }
    let mut half = totals.len() / 2;
    while half >= height {
        let (low, high) = totals.split_at_mut(half);
        add(simd, low, &high[..half]);
        half /= 2;
    }
}

/// Adds up to [`GROUP`] columns to each lane. `HEIGHT` repeats `height` as a constant, or is 0.
fn add_rounds<T: Total, const HEIGHT: usize>(
    simd: Simd,
    totals: &mut [T],
    height: usize,
    columns: Lines<'_, T>,
    factors: &[T],
) {
    vectorized!(simd, {
        let height = if HEIGHT > 0 { HEIGHT } else { height };
        if let Ok(factors) = <&[T; GROUP * LANES]>::try_from(factors) {
            for (lane, totals) in totals.chunks_exact_mut(height).take(LANES).enumerate() {
                let column = |round: usize| (columns.get(round * LANES + lane), factors[round * LANES + lane]);
                add_columns::<T, GROUP>(totals, array::from_fn(column));
            }
        } else {
            for (index, &factor) in factors.iter().enumerate() {
                add_columns(&mut totals[index % LANES * height..][..height], [(columns.get(index), factor)]);
            }
        }
    });
}

/// `totals` is a stack of lanes that wait for their other half, and ends with the sums at its start.
unsafe fn tall_panel<T: Total>(
    totals: &mut [T],
    height: usize,
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
) {
    let (simd, levels) = (reader.simd, totals.len() / height - 1);
    let mut depth = 0;
    for visit in 0..1_usize << levels {
        // The fold first joins lanes that differ in their highest bit.
        let lane = visit.reverse_bits().unbounded_shr(usize::BITS - levels as u32);
        let top = &mut totals[depth * height..][..height];
        top.fill(T::ZERO);
        for first in (lane..vector.len()).step_by(GROUP * LANES) {
            let count = (vector.len() - first).div_ceil(LANES).min(GROUP);
            // SAFETY: these columns are part of the caller's panel.
            let columns = unsafe { reader.lines([corner[0] + first, corner[1]], [count, height], LANES) };
            let (top, column) = (&mut *top, |round: usize| (columns.get(round), vector[first + round * LANES]));
            vectorized!(simd, {
                if count == GROUP {
                    add_columns::<T, GROUP>(top, array::from_fn(column));
                } else {
                    for round in 0..count {
                        add_columns(top, [column(round)]);
                    }
                }
            });
        }
        for _ in 0..visit.trailing_ones() {
            let (below, top) = totals.split_at_mut(depth * height);
            depth -= 1;
            add(simd, &mut below[depth * height..], &top[..height]);
        }
        depth += 1;
    }
}

/// Adds each column times its factor to the totals, one after the other.
#[inline(always)]
fn add_columns<T: Total, const N: usize>(totals: &mut [T], mut columns: [(&[T], T); N]) {
    for (column, _) in &mut columns {
        *column = &column[..totals.len()];
    }
    for row in 0..totals.len() {
        let mut total = totals[row];
        for (column, factor) in &columns {
            total = total.plus(column[row].times(*factor));
        }
        totals[row] = total;
    }
}

fn add<T: Total>(simd: Simd, totals: &mut [T], others: &[T]) {
    vectorized!(simd, {
        for (total, &other) in totals.iter_mut().zip(others) {
            *total = total.plus(other);
        }
    });
}
