//! Sorting. Short rows are sorted by comparing ranks with their indices, and long ones by digits.

mod radix;
mod row;

use std::slice;

use twinpath_core::backend::Sort;
use twinpath_core::{Integer, Result};

use self::row::{ELEMENT_COST, Row, rank};
use crate::CpuBackend;
use crate::workers::{Workers, pieces};

/// From this length on, counting digits is quicker than comparing.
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
    if job.len < SHORTEST_COUNTED || job.kept * 8 <= job.len && job.len < SHORTEST_SHARED {
        backend.workers.split(job.rows, job.len * ELEMENT_COST, &|numbers| {
            let (mut narrow, mut wide) = (Vec::<u64>::new(), Vec::<u128>::new());
            // SAFETY: the rows are apart.
            numbers.map(row).for_each(|row| unsafe {
                match size_of::<B>() {
                    8 => by_comparing(
                        &row,
                        &mut wide,
                        |rank, index| u128::from(rank) << 32 | u128::from(index),
                        |key| key as u32,
                    ),
                    _ => by_comparing(&row, &mut narrow, |rank, index| rank << 32 | u64::from(index), |key| key as u32),
                }
            });
        });
        return Ok(());
    }
    let tasks = backend.workers.tasks(source.len().saturating_mul(ELEMENT_COST));
    let threads = if tasks == 1 { 1 } else { tasks.min(backend.workers.threads()) };
    let is_shared = job.len >= SHORTEST_SHARED && (job.rows < 4 * threads || job.len > 16 * SHORTEST_SHARED);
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

/// # Safety
///
/// Nothing else touches the row's results. It has fewer than 2³² elements.
unsafe fn by_comparing<B: Integer, K: Copy + Ord>(
    row: &Row<'_, B>,
    keys: &mut Vec<K>,
    key: impl Fn(u64, u32) -> K,
    index_of: impl Fn(K) -> u32,
) {
    let Row { job, source, .. } = *row;
    keys.clear();
    keys.extend(source.iter().enumerate().map(|(index, &bits)| key(rank(&job.ranking, bits), index as u32)));
    if job.kept < job.len {
        keys.select_nth_unstable(job.kept);
    }
    keys[..job.kept].sort_unstable();
    let (values, indices) = (row.start_in::<B>(job.values), row.start_in::<i64>(job.indices));
    for (place, index) in keys[..job.kept].iter().map(|&key| index_of(key)).enumerate() {
        // SAFETY: the caller's promise, and each array has `kept` places for the row.
        unsafe {
            values.into_iter().for_each(|values| values.add(place).write(source[index as usize]));
            indices.into_iter().for_each(|indices| indices.add(place).write(index.into()));
        }
    }
}
