//! Running totals.
//!
//! Short rows are shared among threads. A long one is cut into blocks, each scanned alone; a second pass then puts the
//! totals of what came before in front of each.

use std::mem::MaybeUninit;
use std::slice;

use smallvec::SmallVec;
use twinpath_core::backend::order::{LEAF, PARTS};
use twinpath_core::backend::{Fold, Scan};
use twinpath_core::math::{Host, Lane};
use twinpath_core::{Complex, DType, Result};

use crate::block::{BlockPlan, Blocking, Evaluator, Space};
use crate::reduce::Arithmetic;
use crate::simd::vectorized;
use crate::workers::pieces;
use crate::{CpuBackend, unsupported};

const BLOCK: usize = LEAF * PARTS;

pub(crate) fn run(backend: &CpuBackend, job: &Scan<'_>) -> Result<()> {
    use DType::*;
    let space = Space::new(&job.terms)?;
    let plan = &BlockPlan::new(backend.simd, &job.terms, &space, Blocking::Folded)?;
    macro_rules! by {
        ($($pattern:pat => $T:ty, $combine:expr;)+) => {
            match (job.fold, job.terms.dtype()) {
                // SAFETY: the type is that of the terms, or has the same bits.
                $($pattern => unsafe { in_rows::<$T>(backend, job, plan, $combine) },)+
                (fold, dtype) => return Err(unsupported(fold, dtype)),
            }
        };
    }
    by! {
        (Fold::Sum, F32) => f32, Arithmetic::plus;
        (Fold::Sum, F64) => f64, Arithmetic::plus;
        (Fold::Sum, I64 | U64) => u64, Arithmetic::plus;
        (Fold::Sum, CF32) => Complex<f32>, Arithmetic::plus;
        (Fold::Sum, CF64) => Complex<f64>, Arithmetic::plus;
        (Fold::Product, F64) => f64, Arithmetic::times;
        (Fold::Product, I64 | U64) => u64, Arithmetic::times;
        (Fold::Product, CF64) => Complex<f64>, Arithmetic::times;
        (Fold::Min, F32) => Host<f32>, Lane::minimum;
        (Fold::Min, F64) => Host<f64>, Lane::minimum;
        (Fold::Min, I32) => i32, Ord::min;
        (Fold::Min, U32) => u32, Ord::min;
        (Fold::Min, I64) => i64, Ord::min;
        (Fold::Min, U64) => u64, Ord::min;
        (Fold::Max, F32) => Host<f32>, Lane::maximum;
        (Fold::Max, F64) => Host<f64>, Lane::maximum;
        (Fold::Max, I32) => i32, Ord::max;
        (Fold::Max, U32) => u32, Ord::max;
        (Fold::Max, I64) => i64, Ord::max;
        (Fold::Max, U64) => u64, Ord::max;
    }
    Ok(())
}

/// # Safety
///
/// The plan's values are valid as `T`.
unsafe fn in_rows<T: Copy + Send + Sync>(
    backend: &CpuBackend,
    job: &Scan<'_>,
    plan: &BlockPlan<'_>,
    combine: impl Fn(T, T) -> T + Copy + Sync,
) {
    let ([rows, len], simd, cost) = (job.terms.extent(job.kept), backend.simd, plan.cost() + 2 * size_of::<T>());
    // SAFETY: the descriptor names these elements, and nothing else touches them meanwhile.
    let totals = unsafe { slice::from_raw_parts_mut(job.destination.address() as *mut MaybeUninit<T>, rows * len) };
    let (address, blocks) = (totals.as_mut_ptr().expose_provenance(), len.div_ceil(BLOCK));
    let at = |position: usize| (address as *mut T).wrapping_add(position);
    let block = |number: usize| {
        let start = number % blocks * BLOCK;
        number / blocks * len + start..number / blocks * len + len.min(start + BLOCK)
    };
    backend.workers.split(rows * blocks, len.min(BLOCK) * cost, &|numbers| {
        let mut evaluator = Evaluator::new(plan);
        // SAFETY: the caller's promise. The blocks are apart, and each is written from its start on.
        unsafe {
            if len <= LEAF {
                for batch in pieces(numbers.start * len..numbers.end * len, LEAF / len * len) {
                    let (terms, first) = (evaluator.values::<T>(batch.clone()), at(batch.start));
                    vectorized!(
                        simd,
                        without gathers,
                        for (row, terms) in terms.chunks(len).enumerate() {
                            scan_leaf(terms, first.add(row * len), None, combine);
                        }
                    );
                }
                return;
            }
            for positions in numbers.map(block) {
                for leaf in pieces(positions.clone(), LEAF) {
                    let (terms, first) = (evaluator.values::<T>(leaf.clone()), at(leaf.start));
                    let before = (leaf.start > positions.start).then(|| first.sub(1).read());
                    vectorized!(simd, without gathers, scan_leaf(terms, first, before, combine));
                }
            }
        }
    });
    if blocks == 1 {
        return;
    }
    // For each block, what goes in front of it at each level, from the lowest.
    let (mut carries, mut open) = (Vec::new(), [None; usize::BITS as usize / PARTS.ilog2() as usize]);
    for number in 0..rows * blocks {
        if number % blocks == 0 {
            open.fill(None);
        }
        carries.push(open.iter().flatten().copied().collect::<SmallVec<[T; 4]>>());
        // SAFETY: the block has been written.
        let (mut total, mut done) = (unsafe { at(block(number).end - 1).read() }, number % blocks + 1);
        for before in &mut open {
            total = before.take().map_or(total, |before| combine(before, total));
            if !done.is_multiple_of(PARTS) {
                *before = Some(total);
                break;
            }
            done /= PARTS;
        }
    }
    backend.workers.split(rows * blocks, BLOCK * size_of::<T>(), &|numbers| {
        for (number, leaf) in numbers.flat_map(|number| pieces(block(number), LEAF).map(move |leaf| (number, leaf))) {
            for &before in &carries[number] {
                // SAFETY: the leaves are apart, and have been written.
                let totals = unsafe { slice::from_raw_parts_mut(at(leaf.start), leaf.len()) };
                vectorized!(simd, put_in_front(before, totals, combine));
            }
        }
    });
}

/// # Safety
///
/// `totals` has room for as many as there are terms, and overlaps none.
#[inline(always)]
unsafe fn scan_leaf<T: Copy>(terms: &[T], totals: *mut T, before: Option<T>, combine: impl Fn(T, T) -> T + Copy) {
    let (runs, rest) = terms.as_chunks::<PARTS>();
    // SAFETY: the caller's promise, and the runs write every total.
    let totals = unsafe {
        for (number, run) in runs.iter().enumerate() {
            scan_run(run, totals.add(number * PARTS), combine);
        }
        scan_run(rest, totals.add(runs.len() * PARTS), combine);
        slice::from_raw_parts_mut(totals, terms.len())
    };
    for group in totals.chunks_mut(PARTS * PARTS) {
        join::<T, PARTS>(group, combine);
    }
    join::<T, { PARTS * PARTS }>(totals, combine);
    if let Some(before) = before {
        put_in_front(before, totals, combine);
    }
}

/// # Safety
///
/// As for [`scan_leaf`].
#[inline(always)]
unsafe fn scan_run<T: Copy>(terms: &[T], totals: *mut T, combine: impl Fn(T, T) -> T) {
    let Some(mut total) = terms.first().copied() else { return };
    for (index, &term) in terms.iter().enumerate() {
        total = if index == 0 { term } else { combine(total, term) };
        // SAFETY: the caller's promise.
        unsafe { totals.add(index).write(total) };
    }
}

/// Joins parts that have been scanned alone.
#[inline(always)]
fn join<T: Copy, const PART: usize>(totals: &mut [T], combine: impl Fn(T, T) -> T + Copy) {
    let (parts, rest) = totals.as_chunks_mut::<PART>();
    let Some((first, others)) = parts.split_first_mut() else { return };
    let mut before = first[PART - 1];
    for part in others {
        let next = combine(before, part[PART - 1]);
        put_in_front(before, part, combine);
        before = next;
    }
    put_in_front(before, rest, combine);
}

#[inline(always)]
fn put_in_front<T: Copy>(before: T, totals: &mut [T], combine: impl Fn(T, T) -> T) {
    for total in totals {
        *total = combine(before, *total);
    }
}
