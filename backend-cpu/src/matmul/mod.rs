//! Matrix products.
//!
//! A thread takes a block of the result through all of a leaf's terms, [`DEPTH`] at a time. That part of the right factor
//! is packed, and stays in L2 while bands of the left one pass it. A complex product is a real one of twice the terms
//! and columns.

mod pack;
mod tile;

use std::iter::repeat_n;
use std::ops::Range;

use twinpath_core::backend::{Accumulation, MatMul, StridedPlace};
use twinpath_core::{DType, cast};

use self::pack::{Corner, Packed};
use self::tile::{Band, ROWS, widest};
use crate::CpuBackend;
use crate::memory::{Ahead, Scratch};
use crate::simd::{Simd, vectorized};
use crate::strided::copy_grid;
use crate::vector::{U64x4, Vector, with_vector};
use crate::workers::pieces;

/// The real terms that are packed at a time.
const DEPTH: usize = 256;

/// The bytes in a row of a block.
const BLOCK_WIDTH: usize = 1024;

/// The most rows in a block. Its sums stay in L3 from one part of the terms to the next.
const BLOCK_ROWS: usize = 1536;

/// The rows of the left factor that are packed at a time.
const PACKED_ROWS: usize = 8 * ROWS;

/// A core does about so many multiply-adds of f32 while it moves a byte.
const PRODUCTS_PER_BYTE: usize = 4;

/// With no more multiply-adds than this, packing costs more than the product.
const FEW_PRODUCTS: usize = 256;

pub(crate) fn run(backend: &CpuBackend, job: &MatMul<'_>) {
    let is_small = job.rows.saturating_mul(job.columns).saturating_mul(job.inner) <= FEW_PRODUCTS;
    // SAFETY: each type is the job's, and each vector one that the backend's level has.
    unsafe {
        match job.dtype.sum_type().part_type() {
            _ if is_small && job.dtype == DType::F32 => one_by_one(backend, job, f32::mul_add),
            _ if is_small && job.dtype == DType::F64 => one_by_one(backend, job, f64::mul_add),
            part if part.is_float() => with_vector!(backend.simd, part, V => in_blocks::<V>(backend, job)),
            _ => in_blocks::<U64x4>(backend, job),
        }
    }
}

/// The left factor, the right one and the result of a product.
fn corners(job: &MatMul<'_>, number: usize) -> [Corner; 3] {
    let corner = |array: &StridedPlace<'_>, dtype: DType| {
        let address =
            array.place.address().wrapping_add_signed(array.offset(job.batch, number) * dtype.size() as isize);
        Corner { address: address as *mut u8, size: dtype.size(), strides: array.of_matrix() }
    };
    [corner(&job.left, job.dtype), corner(&job.right, job.dtype), corner(&job.destination, job.dtype.sum_type())]
}

/// # Safety
///
/// `T` is the job's type.
unsafe fn one_by_one<T: twinpath_core::Element + std::ops::Add<Output = T> + std::ops::Mul<Output = T>>(
    backend: &CpuBackend,
    job: &MatMul<'_>,
    fma: impl Fn(T, T, T) -> T + Copy + Sync,
) {
    backend.workers.split(job.count(), 4 * job.rows * job.columns * job.inner, &|numbers| {
        // SAFETY: the descriptor names these elements, and the ranges are apart.
        vectorized!(backend.simd, unsafe {
            for number in numbers {
                let [left, right, result] = corners(job, number);
                let at = |matrix: Corner, row, column| matrix.at(row, column).address.cast::<T>();
                for row in 0..job.rows {
                    for column in 0..job.columns {
                        let (place, mut sum) = (at(result, row, column), T::default());
                        for term in 0..job.inner {
                            sum = fma(*at(left, row, term), *at(right, term, column), sum);
                        }
                        place.write(match job.accumulation {
                            Accumulation::Replace => sum + T::default(),
                            Accumulation::Add(scale) => *place + cast::<_, T>(scale) * (sum + T::default()),
                        });
                    }
                }
            }
        });
    });
}

/// # Safety
///
/// The processor has `V`, which holds the parts of the job's sums.
unsafe fn in_blocks<V: Vector>(backend: &CpuBackend, job: &MatMul<'_>) {
    let size = job.dtype.sum_type().size();
    let even = |len: usize, parts: usize, unit: usize| len.div_ceil(parts).next_multiple_of(unit);
    let width = even(job.columns, (job.columns * size).div_ceil(BLOCK_WIDTH), widest::<V>() * size_of::<V>() / size);
    let (across, terms) = (job.columns.div_ceil(width), job.terms(0));
    let row_cost =
        width * size * (terms * size / size_of::<V::Part>()) / (4 * PRODUCTS_PER_BYTE) + (width + terms) * size;
    let strips = job.count() * across;
    let threads = match backend.workers.tasks((strips * job.rows).saturating_mul(row_cost)) {
        1 => 1,
        tasks => tasks.min(backend.workers.threads()),
    };
    // Each block packs the right factor again, so there are only as many as keep the threads equally busy.
    let is_balanced = |down: &usize| (strips * down).is_multiple_of(threads) || strips * down >= 4 * threads;
    let height = even(job.rows, (job.rows.div_ceil(BLOCK_ROWS)..).find(is_balanced).unwrap_or(1), ROWS);
    let down = job.rows.div_ceil(height);
    backend.workers.split(strips * down, height * row_cost, &|blocks| {
        let mut worker = Worker { simd: backend.simd, job, factors: Default::default(), sums: Scratch::default() };
        for block in blocks {
            let (number, top, side) = (block / across / down, block / across % down * height, block % across * width);
            // SAFETY: the caller's promise, and the blocks are apart.
            unsafe { worker.block::<V>(number, top..job.rows.min(top + height), side..job.columns.min(side + width)) };
        }
    });
}

struct Worker<'a> {
    simd: Simd,
    job: &'a MatMul<'a>,
    factors: [Packed; 2],
    /// For tiles that the result has no room for, and sums that are yet to be added to it.
    sums: Scratch,
}

impl Worker<'_> {
    /// # Safety
    ///
    /// As for [`in_blocks`], and nothing else touches this block of the result.
    unsafe fn block<V: Vector>(&mut self, number: usize, rows: Range<usize>, columns: Range<usize>) {
        let (simd, dtype, [left, right, result]) = (self.simd, self.job.dtype, corners(self.job, number));
        let (left, right, result) =
            (left.at(rows.start, 0), right.at(0, columns.start), result.at(rows.start, columns.start));
        let (rows, columns, parts) = (rows.len(), columns.len(), result.size / size_of::<V::Part>());
        let (lanes, wide) = (V::LANES / parts, widest::<V>());
        let (whole, rest) = (columns / (wide * lanes), columns % (wide * lanes));
        let narrow = rest.div_ceil(lanes).next_power_of_two();
        let widths = repeat_n(wide * lanes, whole).chain((rest > 0).then_some(narrow * lanes));

        // Whole tiles add up in the result itself, unless its old values are needed.
        let is_direct = self.job.accumulation == Accumulation::Replace;
        let (direct_rows, direct_columns) = if is_direct { (rows / ROWS * ROWS, whole * wide * lanes) } else { (0, 0) };
        let pitch = widths.clone().sum::<usize>();
        let room = self.sums.room(rows.next_multiple_of(ROWS) * pitch * result.size);
        let aside = Corner { address: room, size: result.size, strides: [pitch as isize, 1] };

        let all_terms = self.job.terms(number);
        for terms in pieces(0..all_terms, all_terms.div_ceil((all_terms * parts).div_ceil(DEPTH))) {
            let [packed_left, packed_right] = &mut self.factors;
            // SAFETY: these are parts of the job's matrices, `aside` has room for every tile, and the panels are as wide as
            // the tiles.
            unsafe {
                let shape = [terms.len(), columns];
                let panels = packed_right.right::<V>(simd, dtype, right.at(terms.start, 0), shape, widths.clone());
                for group in pieces(0..rows, PACKED_ROWS) {
                    let mut lefts = left.at(group.start, terms.start);
                    let is_in_place = dtype.sum_type() == dtype && left.strides[1] == 1;
                    if !is_in_place {
                        let address = packed_left.left(simd, dtype, lefts, [group.len(), terms.len()]).cast_mut();
                        lefts = Corner { address, size: result.size, strides: [terms.len() as isize, 1] };
                    }
                    for band in pieces(group.clone(), ROWS) {
                        let lefts = lefts.at(band.start - group.start, 0);
                        let bytes = if is_in_place { terms.len() * left.size } else { 0 };
                        let sums_in = |sums: Corner| (sums.address.cast(), sums.strides[0] * parts as isize);
                        let mut work = Band {
                            rows: band.len(),
                            terms: terms.len() * parts,
                            left: (lefts.address.cast_const().cast(), lefts.strides[0] * parts as isize),
                            right: panels,
                            panels: whole,
                            sums: sums_in(if band.start < direct_rows { result } else { aside }.at(band.start, 0)),
                            continues: terms.start > 0,
                            ahead: std::array::from_fn(|row| Ahead {
                                address: lefts.at(ROWS + row, 0).address.addr(),
                                bytes,
                            }),
                        };
                        if whole > 0 {
                            tile::multiply::<V>(simd, wide, &mut work);
                        }
                        if rest > 0 {
                            (work.right, work.panels) = (panels.add(whole * wide * V::LANES * work.terms), 1);
                            work.sums = sums_in(aside.at(band.start, columns - rest));
                            tile::multiply::<V>(simd, narrow, &mut work);
                        }
                    }
                }
            }
        }
        let edges = [
            ([0, direct_columns], [direct_rows, columns - direct_columns]),
            ([direct_rows, 0], [rows - direct_rows, columns]),
        ];
        for ([row, column], shape) in edges.into_iter().filter(|(_, shape)| !shape.contains(&0)) {
            // SAFETY: both have this part of the block, and its sums have been written.
            unsafe { self.finish(result.at(row, column), aside.at(row, column), shape) };
        }
    }

    /// # Safety
    ///
    /// Both matrices have this shape, and contiguous rows of sums.
    unsafe fn finish(&self, result: Corner, sums: Corner, shape: [usize; 2]) {
        macro_rules! add {
            ($T:ty, $scale:expr) => {
                vectorized!(self.simd, {
                    for row in 0..shape[0] {
                        let (to, from) = (result.at(row, 0).address.cast::<$T>(), sums.at(row, 0).address.cast::<$T>());
                        (0..shape[1]).for_each(|column| *to.add(column) += $scale * *from.add(column));
                    }
                })
            };
        }
        // SAFETY: the caller's promise. Only real floats are added.
        unsafe {
            match self.job.accumulation {
                Accumulation::Add(scale) if self.job.dtype == DType::F64 => add!(f64, scale),
                Accumulation::Add(scale) => add!(f32, scale as f32),
                Accumulation::Replace => {
                    copy_grid(
                        self.simd,
                        sums.size,
                        shape,
                        (result.address, result.strides),
                        (sums.address, sums.strides),
                    );
                }
            }
        }
    }
}
