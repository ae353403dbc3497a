//! Rows that run along memory: one leaf after another.

use std::ops::Range;

use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;

use super::rule::Rule;
use super::totals::{Sink, Writer};
use super::turned;
use super::work::Work;
use crate::block::Evaluator;
use crate::memory::room_for;
use crate::simd::Simd;
use crate::workers::pieces;

/// What [`extend_with_leaves`](super::extend_with_leaves) does.
type FoldLeaves<R> = fn((R, Simd), &mut Vec<<R as Rule>::Total>, &[<R as Rule>::Value], usize, usize);

pub(super) fn run<R: Rule>(work: Work<'_>, (rule, fold_leaves): (R, FoldLeaves<R>), sink: Sink<'_>) -> Result<()> {
    if let Some(axis) = turned::axis(work) {
        return turned::run(work, axis, rule, sink);
    }
    let [rows, len] = work.job.extent();
    fold_some(work, (rule, fold_leaves), 0..rows * len.div_ceil(LEAF), sink)
}

/// The total of a job of one row, if that is so long that it is best taken a span at a time. A broadcast can have more
/// leaves than there is memory for their totals.
pub(super) fn fold_long_row<R: Rule>(work: Work<'_>, means: (R, FoldLeaves<R>)) -> Result<Option<R::Total>> {
    const SPAN: usize = 16 * LEAF;
    let ([rows, len], rule) = (work.job.extent(), means.0);
    if rows > 1 || len <= SPAN * LEAF || turned::axis(work).is_some() {
        return Ok(None);
    }
    let (memory, mut merged) = (room_for::<R::Total>(work.ledger, SPAN)?, Vec::new());
    for span in pieces(0..len.div_ceil(LEAF), SPAN) {
        let origin = memory.address().wrapping_sub(span.start * size_of::<R::Total>());
        fold_some(work, means, span.clone(), Sink::Memory(origin))?;
        // SAFETY: the span's totals were just written, from the start of the memory on.
        let totals = unsafe { std::slice::from_raw_parts(memory.address() as *const R::Total, span.len()) };
        merged.extend(totals.chunks(LEAF).map(|leaf| rule.merge(leaf)));
    }
    Ok(Some(rule.merge_all(&merged)))
}

fn fold_some<R: Rule>(
    work: Work<'_>,
    (rule, fold_leaves): (R, FoldLeaves<R>),
    all: Range<usize>,
    sink: Sink<'_>,
) -> Result<()> {
    let ([_, len], plan) = (work.job.extent(), &work.plan()?);
    let (leaves, batch) = (len.div_ceil(LEAF), (LEAF / len).max(1));
    work.workers.split(all.len(), len.min(LEAF) * (plan.cost() + size_of::<R::Value>() / 2), &|numbers| {
        let (mut evaluator, mut writer) = (Evaluator::new(plan), Writer::new(rule, work.simd, sink));
        for batch in pieces(all.start + numbers.start..all.start + numbers.end, batch) {
            let (row, start) = (batch.start / leaves, batch.start % leaves * LEAF);
            let (first, width) = (row * len + start, LEAF.min(len - start));
            // SAFETY: the rule was chosen for the terms' type, and each leaf is in one batch.
            unsafe {
                let values = evaluator.values::<R::Value>(first..first + batch.len() * width);
                fold_leaves((rule, work.simd), &mut writer.totals, values, width, start);
                writer.put(batch.start, 1);
            }
        }
    });
    Ok(())
}
