//! Sorting by comparing keys: the ranks alone, or each with its index below it.

use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use twinpath_core::backend::Sort;
use twinpath_core::{Integer, cast};

use super::quick::{Key, Quick};
use super::row::{Row, rank, unranked};
use crate::simd::{Simd, vectorized};
use crate::workers::Workers;

/// Whether a job's keys are ranks alone, and lie in its values.
fn needs_no_index(job: &Sort<'_>) -> bool {
    job.indices.is_none() && job.kept == job.len && job.ranking.size >= 4
}

/// Whether a job's keys have room in its results.
pub(super) fn is_in_place(job: &Sort<'_>) -> bool {
    let is_packed = job.ranking.size <= 4 && u32::try_from(job.len).is_ok();
    needs_no_index(job) || job.indices.is_some() && job.kept == job.len && is_packed
}

/// Sorts the rows in turn. If there are `workers`, they share each.
///
/// # Safety
///
/// Nothing else touches the rows' results. The job [`is_in_place`], or has no workers and rows of under 2³² elements.
pub(super) unsafe fn sort<'a, B: Integer>(
    workers: Option<&Workers>,
    simd: Simd,
    job: &Sort<'_>,
    rows: impl Iterator<Item = Row<'a, B>>,
) {
    // SAFETY: the caller's promise, and each key is of the size asked for.
    unsafe {
        match (needs_no_index(job), const { size_of::<B>() == 8 }) {
            (true, false) => Sorter::<i32>::new(workers, simd).of_ranks(rows),
            (true, true) => Sorter::<i64>::new(workers, simd).of_ranks(rows),
            (false, false) => Sorter::new(workers, simd).with_indices(
                job,
                rows,
                |rank, index| (rank << 32 | u64::from(index)) as i64 ^ i64::MIN,
                |key| key as u32,
            ),
            (false, true) => Sorter::new(workers, simd).with_indices(
                job,
                rows,
                |rank, index| i128::from(rank) << 32 | i128::from(index),
                |key| key as u32,
            ),
        }
    }
}

struct Sorter<'w, K> {
    workers: Option<&'w Workers>,
    simd: Simd,
    quick: Option<Quick<K>>,
}

impl<'w, K: Key> Sorter<'w, K> {
    fn new(workers: Option<&'w Workers>, simd: Simd) -> Self {
        Self { workers, simd, quick: Quick::new(simd) }
    }

    fn sort(&self, keys: &mut [K], kept: usize) {
        match (&self.quick, self.workers) {
            (Some(quick), Some(workers)) => quick.share(workers, keys),
            (Some(quick), None) => quick.sort(keys, kept),
            (None, _) => {
                if kept < keys.len() {
                    keys.select_nth_unstable(kept);
                }
                keys[..kept].sort_unstable();
            }
        }
    }

    /// Calls `work` on parts of the items, each with the index at which it starts.
    fn in_parts<T: Send>(&self, items: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
        match self.workers {
            Some(workers) => workers.split_mut(items, 2 * size_of::<T>(), work),
            None => work(0, items),
        }
    }

    /// Fills `room` with a key for each element and its index. Also tells whether `key_of` marked any.
    fn fill<'r, B: Integer, T: Send>(
        &self,
        room: &'r mut [MaybeUninit<T>],
        source: &[B],
        key_of: impl Fn(B, usize) -> (T, bool) + Copy + Sync,
    ) -> (&'r mut [T], bool) {
        let (simd, is_marked) = (self.simd, AtomicBool::new(false));
        self.in_parts(room, |start, room| {
            let pairs = source[start..][..room.len()].iter().zip(room).enumerate();
            if vectorized!(simd, {
                let mut any = false;
                for (at, (&bits, place)) in pairs {
                    let (key, mark) = key_of(bits, start + at);
                    place.write(key);
                    any |= mark;
                }
                any
            }) {
                is_marked.store(true, Relaxed);
            }
        });
        // SAFETY: the parts cover the room.
        (unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), room.len()) }, is_marked.into_inner())
    }

    /// # Safety
    ///
    /// As for [`sort`]. The job [`needs_no_index`], and a key has an element's size.
    unsafe fn of_ranks<'a, B: Integer>(&self, rows: impl Iterator<Item = Row<'a, B>>) {
        let (simd, sign) = (self.simd, const { 1_u64 << (8 * size_of::<B>() - 1) });
        for row in rows {
            let (source, ranking) = (row.source, row.job.ranking);
            let start = row.result_addresses()[0].expect("a job without indices has values");
            // SAFETY: the caller's promise.
            let room = unsafe { slice::from_raw_parts_mut(start as *mut MaybeUninit<B>, source.len()) };
            let (values, is_lossy) = self.fill(room, source, move |bits, _| {
                let rank = rank(&ranking, bits);
                (cast(rank ^ sign), unranked::<B>(&ranking, rank) != bits)
            });
            // SAFETY: the caller's promise, and any bits are a key.
            self.sort(unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }, source.len());
            self.in_parts(values, |_, keys| {
                vectorized!(
                    simd,
                    keys.iter_mut().for_each(|key| *key = unranked(&ranking, cast::<_, u64>(*key) ^ sign))
                );
            });
            if is_lossy {
                restore_ties(&row, values);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`sort`]. If the job [`is_in_place`], a key has 8 bytes.
    unsafe fn with_indices<'a, B: Integer>(
        &self,
        job: &Sort<'_>,
        rows: impl Iterator<Item = Row<'a, B>>,
        key_of: impl Fn(u64, u32) -> K + Copy + Sync,
        index_of: impl Fn(K) -> u32 + Copy + Sync,
    ) {
        let (ranking, is_in_place, mut spare) = (job.ranking, is_in_place(job), Vec::new());
        for row in rows {
            let (source, [values, indices]) = (row.source, row.result_addresses());
            let room = match indices.filter(|_| is_in_place) {
                // SAFETY: the caller's promise.
                Some(indices) => unsafe { slice::from_raw_parts_mut(indices as *mut MaybeUninit<K>, job.len) },
                None => {
                    spare.reserve(job.len);
                    &mut spare.spare_capacity_mut()[..job.len]
                }
            };
            let (keys, _) =
                self.fill(room, source, move |bits, index| (key_of(rank(&ranking, bits), index as u32), false));
            self.sort(keys, job.kept);
            self.in_parts(&mut keys[..job.kept], |start, keys| {
                for (place, key) in (start..).zip(keys) {
                    let index = index_of(*key);
                    // SAFETY: the caller's promise, and each array has `kept` places for the row.
                    unsafe {
                        values
                            .into_iter()
                            .for_each(|values| (values as *mut B).add(place).write(source[index as usize]));
                        match indices {
                            Some(_) if is_in_place => std::ptr::from_mut(key).cast::<i64>().write(index.into()),
                            Some(indices) => (indices as *mut i64).add(place).write(index.into()),
                            None => {}
                        }
                    }
                }
            });
        }
    }
}

/// Zeros share a rank, and so do NaNs. This writes each of the two runs again, from the source and in its order.
fn restore_ties<B: Integer>(row: &Row<'_, B>, values: &mut [B]) {
    let rank = |bits: B| rank(&row.job.ranking, bits);
    let ties = [0, u64::MAX].map(|bits| rank(cast(bits)));
    let mut places = ties.map(|tie| values.partition_point(|&bits| rank(bits) < tie));
    for &bits in row.source {
        if let Some(tie) = ties.iter().position(|&tie| tie == rank(bits)) {
            values[places[tie]] = bits;
            places[tie] += 1;
        }
    }
}
