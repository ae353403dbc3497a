//! Rows that run along memory: one leaf after another.

use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;

use super::rule::Rule;
use super::totals::{Sink, Writer};
use super::turned;
use super::work::Work;
use crate::block::Evaluator;
use crate::simd::Simd;
use crate::workers::pieces;

/// What [`extend_with_leaves`](super::extend_with_leaves) does.
type FoldLeaves<R> = fn((R, Simd), &mut Vec<<R as Rule>::Total>, &[<R as Rule>::Value], usize, usize);

pub(super) fn run<R: Rule>(work: Work<'_>, (rule, fold_leaves): (R, FoldLeaves<R>), sink: Sink<'_>) -> Result<()> {
    if let Some(axis) = turned::axis(work) {
        return turned::run(work, axis, rule, sink);
    }
    let ([rows, len], plan) = (work.job.extent(), &work.plan()?);
    let (leaves, batch) = (len.div_ceil(LEAF), (LEAF / len).max(1));
    work.workers.split(rows * leaves, len.min(LEAF) * (plan.cost() + size_of::<R::Value>() / 2), &|numbers| {
        let (mut evaluator, mut writer) = (Evaluator::new(plan), Writer::new(rule, work.simd, sink));
        for batch in pieces(numbers, batch) {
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
