//! Combining values into bins. Each thread has a copy of the bins while that pays, and the copies are then combined.

use std::slice;

use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{Buffer, Combine, Scatter};
use twinpath_core::{DType, Element, Result, cast};

use crate::CpuBackend;
use crate::block::{BlockPlan, Blocking, Evaluator, Space};
use crate::memory::room_for;
use crate::workers::pieces;

/// A copy of the bins pays if it gets so many positions for each.
const POSITIONS_PER_BIN: usize = 2;

/// The positions between two looks for an interruption.
const STEP: usize = 1 << 20;

/// Added to a number below 2⁵¹, it rounds that to a whole one, which is then in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

pub(crate) fn run(backend: &CpuBackend, job: &Scatter<'_>) -> Result<()> {
    macro_rules! integers {
        ($T:ty, $merge:expr) => {
            in_copies::<$T, $T, 1>(backend, job, $merge, |[cell], _, value| *cell = $merge(*cell, value))
        };
    }
    // SAFETY: each type is that of the job's values and cells.
    unsafe {
        match (job.combine, job.values.dtype().size()) {
            (Combine::Add, 4) => integers!(u32, u32::wrapping_add),
            (Combine::Add, _) => integers!(u64, u64::wrapping_add),
            (Combine::Max, 4) => integers!(u32, u32::max),
            (Combine::Max, _) => integers!(u64, u64::max),
            (Combine::FixedPoint { scales, base }, 4) => {
                fixed_point::<f32, { Combine::limbs(DType::F32) }>(backend, job, scales.address(), base)
            }
            (Combine::FixedPoint { scales, base }, _) => {
                fixed_point::<f64, { Combine::limbs(DType::F64) }>(backend, job, scales.address(), base)
            }
        }
    }
}

/// # Safety
///
/// As for [`in_copies`], and `scales` is the address of the job's.
unsafe fn fixed_point<F: Element, const LIMBS: usize>(
    backend: &CpuBackend,
    job: &Scatter<'_>,
    scales: usize,
    base: f64,
) -> Result<()> {
    // SAFETY: the caller's promise, and only bins that are inside are visited.
    unsafe {
        in_copies::<F, u64, LIMBS>(backend, job, u64::wrapping_add, move |limbs, bin, value| {
            let value: f64 = cast(value);
            let mut rest = value * (scales as *const f64).add(bin).read();
            // A scale that is not 0 is that of a bin whose values are all finite.
            if rest.is_nan() {
                limbs[usize::from(value < 0.0)] += 1;
                return;
            }
            for limb in limbs {
                let rounded = rest + ROUNDER;
                *limb = limb.wrapping_add(rounded.to_bits().wrapping_sub(ROUNDER.to_bits()));
                rest = (rest - (rounded - ROUNDER)) * base;
            }
        })
    }
}

/// # Safety
///
/// The job's values are `V`s, and each of its bins is `CELLS` integers of type `C`.
unsafe fn in_copies<V: Copy, C: Copy + Send, const CELLS: usize>(
    backend: &CpuBackend,
    job: &Scatter<'_>,
    merge: impl Fn(C, C) -> C + Sync,
    take: impl Fn(&mut [C; CELLS], usize, V) + Copy + Sync,
) -> Result<()> {
    let spaces = [Space::new(&job.offsets)?, Space::new(&job.values)?];
    let plan =
        |side: usize| BlockPlan::new(backend.simd, [&job.offsets, &job.values][side], &spaces[side], Blocking::Folded);
    let (plans, positions) = ([plan(0)?, plan(1)?], spaces[0].positions());
    let tasks = backend.workers.tasks(positions.saturating_mul(plans[0].cost() + plans[1].cost()));
    let wanted =
        if tasks == 1 { 1 } else { tasks.min(backend.workers.threads()).min(positions / POSITIONS_PER_BIN / job.bins) };
    // Fewer copies only take longer.
    let copies: Vec<Buffer> =
        (1..wanted).map_while(|_| room_for::<[C; CELLS]>(&backend.ledger, job.bins).ok()).collect();

    let share = positions.div_ceil(copies.len() + 1);
    let steps = pieces(0..positions, share).map(|positions| pieces(positions, STEP));
    // SAFETY: each copy has room for the bins, and zeros are integers.
    copies.iter().for_each(|copy| unsafe { (copy.address() as *mut [C; CELLS]).write_bytes(0, job.bins) });
    backend.workers.in_steps(steps.collect(), &|task, step| {
        let address = task.checked_sub(1).map_or(job.destination.address(), |copy| copies[copy].address());
        let [mut offsets, mut values] = plans.each_ref().map(Evaluator::new);
        // SAFETY: the caller's promise, and each task has bins of its own.
        unsafe {
            let bins = slice::from_raw_parts_mut(address as *mut [C; CELLS], job.bins);
            for batch in pieces(step, LEAF) {
                match job.offsets.dtype() {
                    DType::I32 => take_all(bins, offsets.values::<u32>(batch.clone()), values.values(batch), take),
                    _ => take_all(bins, offsets.values::<u64>(batch.clone()), values.values(batch), take),
                }
            }
        }
    });
    // SAFETY: the descriptor names these cells, and the copies have as many.
    let cells = unsafe { slice::from_raw_parts_mut(job.destination.address() as *mut C, job.bins * CELLS) };
    backend.workers.split_mut(cells, copies.len() * size_of::<C>(), |start, cells| {
        for copy in &copies {
            // SAFETY: likewise.
            let others = unsafe { slice::from_raw_parts((copy.address() as *const C).add(start), cells.len()) };
            cells.iter_mut().zip(others).for_each(|(cell, &other)| *cell = merge(*cell, other));
        }
    });
    Ok(())
}

#[inline(never)]
fn take_all<I: Copy + Into<u64>, V: Copy, B>(
    bins: &mut [B],
    offsets: &[I],
    values: &[V],
    take: impl Fn(&mut B, usize, V),
) {
    for (&offset, &value) in offsets.iter().zip(values) {
        let offset = offset.into() as usize;
        if let Some(bin) = bins.get_mut(offset) {
            take(bin, offset, value);
        }
    }
}
