//! Ragged segments, one level of leaves after another.

use std::ops::Range;
use std::slice;

use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{Buffer, Level, Place, ReduceSegments};

use super::{Rule, matrix, room_for};
use crate::CpuBackend;
use crate::matvec::Reader;
use crate::simd::vectorized;

/// Starting a leaf takes about as long as this many terms.
const LEAF_COST: usize = 16;

pub(super) fn run<R: Rule>(
    backend: &CpuBackend,
    job: &ReduceSegments<'_>,
    offsets: Place<'_>,
    levels: &[Level<'_>],
    rule: &R,
) -> Result<()> {
    // SAFETY: the descriptor names an offset for each segment and one more, and likewise cuts for each level.
    let borders =
        |place: Place<'_>, parts: usize| unsafe { slice::from_raw_parts(place.address() as *const u64, parts + 1) };
    let (offsets, values, simd) = (borders(offsets, job.count), matrix(job, 0), backend.simd);
    let mut earlier: Option<Buffer> = None;
    for (depth, level) in levels.iter().enumerate() {
        let totals = (depth + 1 < levels.len()).then(|| room_for::<R::Total>(backend, level.leaves)).transpose()?;
        let (from, to) = (earlier.as_ref().map(Buffer::address), totals.as_ref().map(Buffer::address));
        let cuts = borders(level.cuts, level.leaves);
        // SAFETY: each leaf is in one task only, there is room for its total, and the last level's are the segments.
        let put = |leaf: usize, total: R::Total| unsafe {
            match to {
                Some(to) => (to as *mut R::Total).add(leaf).write(total),
                None => rule.store(leaf, total, offsets[leaf] as usize, offsets[leaf + 1] as usize),
            }
        };
        let cost = level.terms + LEAF_COST * level.leaves;
        backend.workers.split(cost, size_of::<R::Value>(), &|share| {
            let leaves = leaf_at(cuts, share.start)..leaf_at(cuts, share.end);
            if let Some(from) = from {
                // SAFETY: the level before wrote a total for each of this one's terms.
                let terms = unsafe { slice::from_raw_parts(from as *const R::Total, level.terms) };
                return leaves
                    .for_each(|leaf| put(leaf, rule.merge(&terms[cuts[leaf] as usize..cuts[leaf + 1] as usize])));
            }
            let mut reader = Reader::<R::Value>::new(simd, values);
            for batch in batches(cuts, leaves) {
                let (first, end) = (cuts[batch.start] as usize, cuts[batch.end] as usize);
                let run = match end - first {
                    0 => &[],
                    // SAFETY: the first level's cuts lie within the values.
                    len => unsafe { reader.lines([0, first], [1, len], 1) }.get(0),
                };
                let put = &put;
                vectorized!(simd, {
                    for leaf in batch {
                        let (start, end) = (cuts[leaf] as usize, cuts[leaf + 1] as usize);
                        put(leaf, rule.leaf(&run[start - first..end - first], start));
                    }
                });
            }
        });
        earlier = totals;
    }
    Ok(())
}

/// The first leaf that starts after at least this much work, so that long and short leaves share out evenly.
fn leaf_at(cuts: &[u64], cost: usize) -> usize {
    let (mut low, mut high) = (0, cuts.len() - 1);
    while low < high {
        let middle = low.midpoint(high);
        if (cuts[middle] - cuts[0]) as usize + LEAF_COST * middle < cost {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Groups leaves so that a group's values, which may need converting, stay in the cache.
fn batches(cuts: &[u64], leaves: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let batch = move |start: usize| {
        (start < leaves.end).then(|| {
            let ends = &cuts[start + 1..=leaves.end.min(start + LEAF)];
            start..start + ends.partition_point(|&end| end - cuts[start] <= LEAF as u64)
        })
    };
    std::iter::successors(batch(leaves.start), move |last| batch(last.end))
}
