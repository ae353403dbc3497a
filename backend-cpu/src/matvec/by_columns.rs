//! Panels whose columns run along memory, as in Aᵀ·x. Column `k`, times its factor, is added into lane `k % 128`,
//! which here is a whole line of totals: one for each row.
//!
//! A low panel keeps all its lanes in the cache. A tall one finishes one lane after another, in the order in which
//! the fold needs them, and so keeps only a lane for each level of the fold.

use std::array;
use std::mem::MaybeUninit;
use std::sync::atomic::{Ordering, compiler_fence};

use twinpath_core::backend::order::LANES;

use super::reader::{Lines, Reader};
use crate::lanes::Total;
use crate::memory::{AHEAD, prefetch};
use crate::simd::{Simd, vectorized};

/// The most bytes in a column of a low panel.
const LOW_BYTES: usize = 4096;

/// The same if the columns have to be converted. No column is cut shorter than this to give more threads work.
const SHORT_BYTES: usize = 512;

/// The most bytes in a column of a tall panel.
const TALL_BYTES: usize = 32 << 10;

/// The columns that are added to a lane in one pass over it.
const GROUP: usize = 4;

/// A height that cuts the rows into equal panels, and into a multiple of `parts` if they stay tall.
pub(super) fn panel_height<T>(rows: usize, parts: usize) -> usize {
    let panels = (rows * size_of::<T>()).div_ceil(TALL_BYTES).next_multiple_of(parts);
    rows.div_ceil(panels).next_multiple_of(16).max(SHORT_BYTES / size_of::<T>())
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
    totals: &mut Vec<T>,
) {
    let (height, lanes) = (sums.len(), vector.len().next_power_of_two().min(LANES));
    let is_low = height * size_of::<T>() <= if reader.is_in_place() { LOW_BYTES } else { SHORT_BYTES };
    let len = height * if is_low { lanes } else { lanes.ilog2() as usize + 1 };
    totals.resize(len, T::ZERO);
    // SAFETY: the caller's promise.
    unsafe {
        if is_low {
            low_panel(totals, height, reader, corner, vector);
        } else {
            tall_panel(totals, height, reader, corner, vector);
        }
    }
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
        2 => add_tiny_rounds::<T, 2>,
        3 => add_tiny_rounds::<T, 3>,
        4 => add_tiny_rounds::<T, 4>,
        5 => add_tiny_rounds::<T, 5>,
        6 => add_tiny_rounds::<T, 6>,
        7 => add_tiny_rounds::<T, 7>,
        _ => add_rounds,
    };
    totals.fill(T::ZERO);
    for (index, factors) in vector.chunks(GROUP * LANES).enumerate() {
        let corner = [corner[0] + index * GROUP * LANES, corner[1]];
        // SAFETY: these columns are part of the caller's panel.
        let columns = unsafe { reader.lines(corner, [factors.len(), height], 1) };
        kernel(simd, totals, height, columns, factors);
    }
    let mut half = totals.len() / 2;
    while half >= height {
        let (low, high) = totals.split_at_mut(half);
        add(simd, low, &high[..half]);
        half /= 2;
    }
}

/// Adds up to [`GROUP`] columns to each lane.
fn add_rounds<T: Total>(simd: Simd, totals: &mut [T], height: usize, columns: Lines<'_, T>, factors: &[T]) {
    vectorized!(simd, {
        if let Ok(factors) = <&[T; GROUP * LANES]>::try_from(factors) {
            for (lane, totals) in totals.chunks_exact_mut(height).take(LANES).enumerate() {
                let mut group = [(&factors[..], T::ZERO); GROUP];
                for (round, (column, factor)) in group.iter_mut().enumerate() {
                    (*column, *factor) = (columns.get(round * LANES + lane), factors[round * LANES + lane]);
                }
                add_columns(totals, 0, &group, in_turn);
            }
        } else {
            for (index, &factor) in factors.iter().enumerate() {
                let totals = &mut totals[index % LANES * height..][..height];
                add_columns(totals, 0, &[(columns.get(index), factor)], in_turn);
            }
        }
    });
}

/// The same for columns too short to fill a vector. Packed, a round of them is one run, as the lanes are.
fn add_tiny_rounds<T: Total, const HEIGHT: usize>(
    simd: Simd,
    totals: &mut [T],
    height: usize,
    columns: Lines<'_, T>,
    factors: &[T],
) {
    const RUN: usize = 8;
    let Some(packed) = columns.joined().filter(|_| factors.len().is_multiple_of(LANES)) else {
        return add_rounds(simd, totals, height, columns, factors);
    };
    vectorized!(simd, {
        for (index, (columns, factors)) in
            packed.chunks_exact(RUN * HEIGHT).zip(factors.as_chunks::<RUN>().0).enumerate()
        {
            prefetch(columns.as_ptr().addr() + AHEAD, size_of_val(columns));
            let mut spread = [[T::ZERO; HEIGHT]; RUN];
            for lane in 0..RUN {
                spread[lane] = [factors[lane]; HEIGHT];
            }
            add_products(&mut totals[index * RUN % LANES * HEIGHT..][..RUN * HEIGHT], columns, spread.as_flattened());
        }
    });
}

#[inline(always)]
fn add_products<T: Total>(totals: &mut [T], a: &[T], b: &[T]) {
    for index in 0..totals.len() {
        totals[index] = totals[index].plus(a[index].times(b[index]));
    }
}

/// `totals` is a stack of lanes that wait for their other half, and ends with the sums at its start.
unsafe fn tall_panel<T: Total>(
    totals: &mut [T],
    height: usize,
    reader: &mut Reader<T>,
    corner: [usize; 2],
    vector: &[T],
) {
    // Where lanes have one term each, a pass does the first two folds of four lanes instead.
    let folds_at_once = (3..=LANES).contains(&vector.len());
    let lanes = vector.len().next_power_of_two().min(LANES) / if folds_at_once { GROUP } else { 1 };
    // The fold first joins lanes that differ in their highest bit.
    let lane_at = |visit: usize| visit.reverse_bits().unbounded_shr(usize::BITS - lanes.ilog2());
    let (simd, mut depth) = (reader.simd, 0);
    for visit in 0..lanes {
        let top = &mut totals[depth * height..][..height];
        if !folds_at_once {
            top.fill(T::ZERO);
        }
        for first in (lane_at(visit)..vector.len()).step_by(GROUP * lanes) {
            let next = Some(first + GROUP * lanes).filter(|&next| next < vector.len()).unwrap_or(lane_at(visit + 1));
            let (count, jump) =
                ((vector.len() - first).div_ceil(lanes), reader.distance(next as isize - first as isize));
            // SAFETY: these columns are part of the caller's panel.
            let columns = unsafe { reader.lines([corner[0] + first, corner[1]], [count.min(GROUP), height], lanes) };
            let column = |round: usize| (columns.get(round), vector[first + round * lanes]);
            // Adding +0 does what starting each lane from it would.
            match (folds_at_once, count) {
                (true, 2) => pass(simd, top, jump, column, |_, [a, b]| a.plus(b).plus(T::ZERO)),
                (true, 3) => pass(simd, top, jump, column, |_, [a, b, c]| a.plus(c).plus(b).plus(T::ZERO)),
                (true, _) => pass(simd, top, jump, column, |_, [a, b, c, d]| a.plus(c).plus(b.plus(d)).plus(T::ZERO)),
                (false, 1) => pass(simd, top, jump, column, in_turn::<T, 1>),
                (false, 2) => pass(simd, top, jump, column, in_turn::<T, 2>),
                (false, 3) => pass(simd, top, jump, column, in_turn::<T, 3>),
                (false, _) => pass(simd, top, jump, column, in_turn::<T, GROUP>),
            }
        }
        for _ in 0..visit.trailing_ones() {
            let (below, top) = totals.split_at_mut(depth * height);
            depth -= 1;
            add(simd, &mut below[depth * height..], &top[..height]);
        }
        depth += 1;
    }
}

/// Goes once down a tall lane and `N` columns. The columns of the next pass lie `jump` bytes from these.
fn pass<'a, T: Total, const N: usize>(
    simd: Simd,
    totals: &mut [T],
    jump: isize,
    column: impl Fn(usize) -> (&'a [T], T),
    combine: impl Fn(T, [T; N]) -> T + Copy,
) {
    const RUN: usize = 64;
    let (columns, bytes) = (array::from_fn(column), size_of_val(totals));
    vectorized!(simd, {
        let (runs, rest) = totals.as_chunks_mut::<RUN>();
        // The processor follows a column by itself once it has seen its start.
        let fetch = |start: usize, len: usize| {
            if let Some(into_next) = (start * size_of::<T>()).checked_sub(bytes.saturating_sub(AHEAD)) {
                for (column, _) in &columns {
                    prefetch((column.as_ptr().addr() + into_next).wrapping_add_signed(jump), len * size_of::<T>());
                }
            }
        };
        for (index, run) in runs.iter_mut().enumerate() {
            fetch(index * RUN, RUN);
            add_columns(run, index * RUN, &columns, combine);
        }
        fetch(runs.len() * RUN, rest.len());
        add_columns(rest, runs.len() * RUN, &columns, combine);
    });
}

/// Combines each total with the columns' elements, from `start` on, times their factors.
#[inline(always)]
fn add_columns<T: Total, const N: usize>(
    totals: &mut [T],
    start: usize,
    columns: &[(&[T], T); N],
    combine: impl Fn(T, [T; N]) -> T,
) {
    // Fixed runs, since the compiler's own would leave most of a short column to scalar code.
    const RUN: usize = 8;
    let mut columns = *columns;
    for (column, _) in &mut columns {
        *column = &column[start..][..totals.len()];
    }
    let combined = |total: T, row: usize| {
        let mut products = [T::ZERO; N];
        for (product, (column, factor)) in products.iter_mut().zip(&columns) {
            // SAFETY: both loops below pass rows of `totals`, to whose length the columns were cut.
            *product = unsafe { *column.get_unchecked(row) }.times(*factor);
        }
        combine(total, products)
    };
    let (runs, rest) = totals.as_chunks_mut::<RUN>();
    for (index, run) in runs.iter_mut().enumerate() {
        let mut new = *run;
        for (row, total) in new.iter_mut().enumerate() {
            *total = combined(*total, index * RUN + row);
        }
        *run = new;
        // Keeps the compiler from vectorising across the runs, with shuffles.
        compiler_fence(Ordering::SeqCst);
    }
    for (row, total) in rest.iter_mut().enumerate() {
        *total = combined(*total, runs.len() * RUN + row);
    }
}

#[inline(always)]
fn in_turn<T: Total, const N: usize>(mut total: T, products: [T; N]) -> T {
    for product in products {
        total = total.plus(product);
    }
    total
}

fn add<T: Total>(simd: Simd, totals: &mut [T], others: &[T]) {
    vectorized!(simd, {
        for (total, &other) in totals.iter_mut().zip(others) {
            *total = total.plus(other);
        }
    });
}
