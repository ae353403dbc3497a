//! Sorting, by comparing or by counting digits.

mod compare;
mod quick;
mod radix;
mod row;

use std::ops::Range;
use std::slice;

use twinpath_core::backend::Sort;
use twinpath_core::{Integer, Result};

use self::row::{ELEMENT_COST, Row};
use crate::workers::{Workers, pieces};
use crate::{CpuBackend, SimdLevel};

/// From this length on, counting digits is quicker than comparing, for small elements and for keys that have no SIMD registers.
const SHORTEST_COUNTED: usize = 256;

/// A row this long is shared among threads, unless there are rows for all.
const SHORTEST_SHARED: usize = 1 << 16;

pub(crate) fn run(backend: &CpuBackend, job: &Sort<'_>) -> Result<()> {
    // SAFETY: each type has the size of the elements.
    unsafe {
        match job.ranking.size {
            1 => in_rows::<u8>(backend, job),
            2 => in_rows::<u16>(backend, job),
            4 => in_rows::<u32>(backend, job),
            _ => in_rows::<u64>(backend, job),
        }
    }
}

/// # Safety
///
/// `B` is the unsigned integer of the elements' size.
unsafe fn in_rows<B: Integer>(backend: &CpuBackend, job: &Sort<'_>) -> Result<()> {
    // SAFETY: the descriptor names these elements.
    let source = unsafe { slice::from_raw_parts(job.source.address() as *const B, job.rows * job.len) };
    let row = |number: usize| Row { job, number, source: &source[number * job.len..][..job.len] };
    let tasks = backend.workers.tasks(source.len().saturating_mul(ELEMENT_COST));
    let threads = if tasks == 1 { 1 } else { tasks.min(backend.workers.threads()) };
    let is_shared = job.len >= SHORTEST_SHARED && (job.rows < 4 * threads || job.len > 16 * SHORTEST_SHARED);
    let is_compared = job.len < SHORTEST_COUNTED
        || job.kept * 8 <= job.len && job.len < SHORTEST_SHARED
        || size_of::<B>() >= 4 && backend.simd.level() != SimdLevel::Portable && compare::is_in_place(job);
    if is_compared {
        // SAFETY: the rows are apart, and those that are not sorted in place are too short to share.
        let sort = |workers, rows: Range<usize>| unsafe { compare::sort(workers, backend.simd, job, rows.map(row)) };
        match is_shared {
            true => sort(Some(&backend.workers), 0..job.rows),
            false => backend.workers.split(job.rows, job.len * ELEMENT_COST, &|rows| sort(None, rows)),
        }
        return Ok(());
    }
    let sorters = if is_shared { 1 } else { threads.min(job.rows) };
    let scratch = (0..sorters).map(|_| radix::Scratch::new::<B>(&backend.ledger, job)).collect::<Result<Vec<_>>>()?;
    let workers = if is_shared { &backend.workers } else { &Workers::Caller };
    let shares = pieces(0..job.rows, job.rows.div_ceil(sorters));
    // SAFETY: the rows are apart, and each task has scratch of its own.
    backend.workers.in_steps(shares.collect(), &|task, number| unsafe {
        radix::sort(workers, backend.simd, &row(number), &scratch[task])
    });
    Ok(())
}
