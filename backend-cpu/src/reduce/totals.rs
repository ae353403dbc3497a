//! Where the totals of leaves go: into memory for the next level, or through the finish to the destination.

use std::ops::Range;

use super::rule::Rule;
use crate::block::{BlockPlan, Evaluator};
use crate::simd::{Simd, vectorized};
use crate::strided::Strided;

/// Results wait until there are this many, so that the finish works on whole blocks.
const BATCH: usize = 256;

/// The second expression of a reduction.
pub(super) struct Finish<'a> {
    pub(super) plan: &'a BlockPlan<'a>,
    pub(super) destination: Strided,
}

/// Takes the totals of one level, which are numbered row by row.
#[derive(Clone, Copy)]
pub(super) enum Sink<'a> {
    /// The address that the total numbered 0 has, or would have.
    Memory(usize),
    Finish(&'a Finish<'a>),
}

/// One task's way into a sink. Its work is complete when it is dropped.
pub(super) struct Writer<'a, R: Rule> {
    pub(super) rule: R,
    pub(super) simd: Simd,
    sink: Sink<'a>,
    /// The totals that the task is about to [`put`](Self::put).
    pub(super) totals: Vec<R::Total>,
    waiting: Range<usize>,
    results: Vec<R::Result>,
    evaluator: Option<Evaluator<'a>>,
}

impl<'a, R: Rule> Writer<'a, R> {
    pub(super) fn new(rule: R, simd: Simd, sink: Sink<'a>) -> Self {
        Self { rule, simd, sink, totals: Vec::new(), waiting: 0..0, results: Vec::new(), evaluator: None }
    }

    /// Empties [`totals`](Self::totals) into the sink, as the numbers from `first` on that are `step` apart.
    ///
    /// # Safety
    ///
    /// The level has those numbers, and nothing else puts them. For a finish, `step` is 1.
    pub(super) unsafe fn put(&mut self, first: usize, step: usize) {
        if let Sink::Memory(address) = self.sink {
            for (index, total) in self.totals.drain(..).enumerate() {
                // SAFETY: the caller's promise.
                unsafe { (address as *mut R::Total).wrapping_add(first + index * step).write(total) };
            }
            return;
        }
        if first != self.waiting.end || self.results.len() >= BATCH {
            self.flush();
            self.waiting = first..first;
        }
        self.waiting.end += self.totals.len();
        let (rule, totals) = (self.rule, &self.totals[..]);
        extend(
            self.simd,
            &mut self.results,
            totals.len(),
            #[inline(always)]
            move |index| rule.result(totals[index]),
        );
        self.totals.clear();
    }

    fn flush(&mut self) {
        let Sink::Finish(Finish { plan, destination }) = self.sink else { return };
        for block in plan.blocks(self.waiting.clone()) {
            let evaluator = self.evaluator.get_or_insert_with(|| Evaluator::new(plan));
            evaluator.give_totals(self.results[block.start - self.waiting.start..].as_ptr().cast());
            // SAFETY: there is a result for each waiting row, and whoever put them vouched that they are this task's.
            unsafe { evaluator.store(block.into(), destination) };
        }
        self.results.clear();
    }
}

impl<R: Rule> Drop for Writer<'_, R> {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Appends `count` items in a vectorised loop, into which `item` must be inlined.
#[inline(always)]
pub(crate) fn extend<T>(simd: Simd, items: &mut Vec<T>, count: usize, item: impl Fn(usize) -> T) {
    items.reserve(count);
    let room = &mut items.spare_capacity_mut()[..count];
    vectorized!(simd, {
        for (index, place) in room.iter_mut().enumerate() {
            place.write(item(index));
        }
    });
    // SAFETY: that many were just written.
    unsafe { items.set_len(items.len() + count) };
}

/// Appends the totals of leaves of `len` that follow each other, each of which starts at the index `start` in its row.
#[inline(never)]
pub(super) fn extend_with_leaves<R: Rule>(
    (rule, simd): (R, Simd),
    totals: &mut Vec<R::Total>,
    values: &[R::Value],
    len: usize,
    start: usize,
) {
    extend(
        simd,
        totals,
        values.len() / len,
        #[inline(always)]
        move |index| rule.leaf(&values[index * len..][..len], start),
    );
}
