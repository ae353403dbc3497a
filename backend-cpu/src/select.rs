//! Keeping the values under a mask.

use std::slice;

use twinpath_core::Result;
use twinpath_core::backend::Select;
use twinpath_core::backend::order::LEAF;

use crate::block::{BlockPlan, Blocking, Evaluator, Space};
use crate::{CpuBackend, unsupported};

pub(crate) fn run(backend: &CpuBackend, job: &Select<'_>) -> Result<()> {
    let (space, dtype) = (Space::new(&job.values)?, job.values.dtype());
    let plan = BlockPlan::new(backend.simd, &job.values, &space, Blocking::Folded)?;
    let keep = match dtype.size() {
        1 => keep::<1>,
        2 => keep::<2>,
        4 => keep::<4>,
        8 => keep::<8>,
        16 => keep::<16>,
        _ => return Err(unsupported(format_args!("selection"), dtype)),
    };
    backend.workers.split(space.positions().div_ceil(LEAF), LEAF * (plan.cost() + dtype.size()), &|leaves| {
        let mut evaluator = Evaluator::new(&plan);
        // SAFETY: the leaves are apart, and the size is the values'.
        leaves.for_each(|leaf| unsafe { keep(job, &mut evaluator, leaf) });
    });
    Ok(())
}

/// # Safety
///
/// The evaluator is of the job's values, which have `SIZE` bytes. Nothing else writes this leaf's results.
unsafe fn keep<const SIZE: usize>(job: &Select<'_>, evaluator: &mut Evaluator<'_>, leaf: usize) {
    let positions = leaf * LEAF..job.values.positions().min((leaf + 1) * LEAF);
    // SAFETY: the descriptor names a bool for each position, and a place for each that is true.
    unsafe {
        let [start, end] = (job.starts.address() as *const u64).add(leaf).cast::<[u64; 2]>().read();
        let mask = slice::from_raw_parts((job.mask.address() as *const bool).add(positions.start), positions.len());
        let Some(last) = (start < end).then(|| mask.iter().rposition(|&is_kept| is_kept)).flatten() else { return };
        let mut place = (job.destination.address() as *mut [u8; SIZE]).add(start as usize);
        // Every value is written, with no branch. One that is not kept is overwritten by the next that is.
        for (&value, &is_kept) in evaluator.values::<[u8; SIZE]>(positions).iter().zip(&mask[..=last]) {
            place.write(value);
            place = place.add(is_kept.into());
        }
    }
}
