//! The descriptor of reductions.

use super::buffer::Place;
use super::evaluation::Evaluation;
use super::map::Map;
use super::order::LEAF;
use crate::ir::Fold;

/// The descriptor of [`ComputeBackend::reduce`](crate::backend::ComputeBackend::reduce): each row of an expression
/// is folded, and a second expression turns its total into a result.
///
/// A matrix-vector product arrives as the sum of a matrix times an input whose kept strides are 0.
#[non_exhaustive]
pub struct Reduce<'a> {
    /// How to combine the terms.
    pub fold: Fold,
    /// The terms. No input is the destination.
    pub terms: Evaluation<'a>,
    /// The number of leading axes that tell the rows apart: at least one, and not all. They follow the memory of
    /// the largest input. A row's terms count in the C order of the other axes.
    pub kept: usize,
    /// If there are levels, the terms are a single row with a single axis, and each of its segments has a total.
    /// The first level's terms are the expression's, each later one's are the totals of the one before, and the last
    /// has a leaf for each segment. An index counts from the start of the whole row. The sum of an empty segment is
    /// 0, and its other totals may be any value.
    pub segments: &'a [Level<'a>],
    /// Stores the results. It has a position for each row or segment, whose total it reads as
    /// [`Source::Total`](crate::backend::Source::Total).
    pub finish: Map<'a>,
}

impl Reduce<'_> {
    /// The number of rows, and of terms in each.
    pub fn extent(&self) -> [usize; 2] {
        self.terms.extent(self.kept)
    }

    /// For each level of leaves but the last, the number of totals that it leaves for the next.
    pub fn partial_totals(&self) -> impl Iterator<Item = usize> {
        let [rows, len] = if self.segments.is_empty() { self.extent() } else { [0, 1] };
        let leaves = std::iter::successors(Some(len.div_ceil(LEAF)), |terms| Some(terms.div_ceil(LEAF)));
        let of_segments = self.segments.iter().rev().skip(1).rev().map(|level| level.leaves);
        leaves.take_while(|&leaves| leaves > 1).map(move |leaves| rows * leaves).chain(of_segments)
    }
}

/// One level of the leaves that ragged segments are cut into, as in the [`order`](crate::backend::order). A leaf may
/// be empty.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Level<'a> {
    /// The index of the term at which each leaf starts, and that at which the last ends, as contiguous u64.
    pub cuts: Place<'a>,
    /// The number of leaves.
    pub leaves: usize,
    /// The number of terms in all leaves together.
    pub terms: usize,
    /// The least power of two that three leaves in four have no more terms than.
    pub usual_len: usize,
    /// The indices of the leaves with more than [`LONG`](Self::LONG) terms, as contiguous u64.
    pub long_leaves: Place<'a>,
    /// The number of those.
    pub long_count: usize,
}

impl Level<'_> {
    /// Leaves with more terms are listed, so that a backend can schedule them apart from the many short ones.
    pub const LONG: usize = 1024;
}
