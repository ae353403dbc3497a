//! Ragged segments, one level of leaves after another.

use std::ops::Range;
use std::slice;

use twinpath_core::Result;
use twinpath_core::backend::Buffer;
use twinpath_core::backend::order::LEAF;

use super::rule::Rule;
use super::totals::{Finish, Sink, Writer, extend};
use super::work::Work;
use crate::block::Evaluator;
use crate::memory::room_for;

/// Starting a leaf takes about as long as this many terms.
const LEAF_COST: usize = 16;

pub(super) fn run<R: Rule>(work: Work<'_>, rule: R, finish: &Finish<'_>) -> Result<()> {
    let (plan, mut counts, mut earlier) = (&work.plan()?, work.job.partial_totals(), None::<Buffer>);
    for level in work.job.segments {
        let memory = counts.next().map(|count| room_for::<R::Total>(work.ledger, count)).transpose()?;
        let sink = memory.as_ref().map_or(Sink::Finish(finish), |memory| Sink::Memory(memory.address()));
        // SAFETY: the descriptor names a cut for each leaf and one more, and the level before wrote this one's terms.
        let (cuts, totals) = unsafe {
            let totals = |memory: &Buffer| slice::from_raw_parts(memory.address() as *const R::Total, level.terms);
            (slice::from_raw_parts(level.cuts.address() as *const u64, level.leaves + 1), earlier.as_ref().map(totals))
        };
        work.workers.split(level.terms + LEAF_COST * level.leaves, plan.cost(), &|share| {
            let (mut evaluator, mut writer) = (Evaluator::new(plan), Writer::new(rule, work.simd, sink));
            for batch in batches(cuts, leaf_at(cuts, share.start)..leaf_at(cuts, share.end)) {
                let (cuts, first) = (&cuts[batch.start..=batch.end], cuts[batch.start] as usize);
                let terms = move |leaf: usize| cuts[leaf] as usize..cuts[leaf + 1] as usize;
                if let Some(totals) = totals {
                    writer.totals.extend((0..batch.len()).map(|leaf| rule.merge(&totals[terms(leaf)])));
                } else {
                    // SAFETY: the rule was chosen for the terms' type.
                    let values = unsafe { evaluator.values::<R::Value>(first..cuts[batch.len()] as usize) };
                    extend(
                        work.simd,
                        &mut writer.totals,
                        batch.len(),
                        #[inline(always)]
                        move |leaf| {
                            let Range { start, end } = terms(leaf);
                            rule.leaf_among(&values[start - first..], end - start, start)
                        },
                    );
                }
                // SAFETY: each leaf is in one batch.
                unsafe { writer.put(batch.start, 1) };
            }
        });
        earlier = memory;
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

/// Groups leaves so that a group's values, which may need computing, stay in the cache.
fn batches(cuts: &[u64], leaves: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let batch = move |start: usize| {
        (start < leaves.end).then(|| {
            let ends = &cuts[start + 1..=leaves.end.min(start + LEAF)];
            start..start + ends.partition_point(|&end| end - cuts[start] <= LEAF as u64)
        })
    };
    std::iter::successors(batch(leaves.start), move |last| batch(last.end))
}
