//! Folds inside graphs. A fold is a leaf: an array of totals that has not been computed yet.

use std::sync::Arc;

use super::parts::{AxisOrigins, Folded, Graph, Leaf, Origin};
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, Fold, Op};
use crate::layout::{Layout, Shape, checked_len};
use crate::limits::MAX_REDUCTION_DEPTH;
use crate::{DType, Scalar};

/// A fold within another is written out as steps if it has no more terms than this, and takes no more steps.
const MOST_UNROLLED_TERMS: usize = 64;
const MOST_UNROLLED_STEPS: usize = 256;

impl Folded<'_> {
    pub(crate) fn dtype(&self) -> DType {
        self.fold.total_type(self.terms.dtype())
    }

    pub(crate) fn kept_shape(&self) -> Shape {
        self.kept.iter().map(|&axis| self.terms.shape[axis]).collect()
    }

    /// The lengths of the folded axes.
    pub(crate) fn lens(&self) -> impl Iterator<Item = usize> {
        self.folded.iter().map(|&axis| self.terms.shape[axis])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.terms.shape.contains(&0)
    }

    /// Lays the terms over work of `rank` axes: the totals lie over `outer`, and `inner` stand for the folded axes.
    pub(crate) fn axes_of_terms(
        &self,
        totals: &Layout,
        rank: usize,
        outer: std::ops::Range<usize>,
        inner: impl Iterator<Item = usize>,
    ) -> AxisOrigins {
        let mut origins = AxisOrigins::from_elem(None, rank);
        // Each kept axis has a stride of its own, and a fold's leaf is only ever permuted and broadcast.
        let mut stride = 1;
        for &own in self.kept.iter().rev() {
            if let Some(axis) = outer.clone().find(|&axis| totals.broadcast_stride(outer.end, axis) == stride) {
                origins[axis] = Some(own);
            }
            stride *= self.terms.shape[own] as isize;
        }
        inner.zip(&self.folded).for_each(|(axis, &own)| origins[axis] = Some(own));
        origins
    }

    /// The step that combines two terms, if the fold is worth writing out.
    fn unrolled_by(&self) -> Option<BinaryOp> {
        let (len, terms) = (self.lens().product::<usize>(), &self.terms);
        let is_short = (2..=MOST_UNROLLED_TERMS).contains(&len) && len * terms.steps.len() <= MOST_UNROLLED_STEPS;
        let op = match self.fold {
            Fold::Sum => BinaryOp::Add,
            Fold::Min => BinaryOp::Min,
            Fold::Max => BinaryOp::Max,
            Fold::Product | Fold::ArgMin | Fold::ArgMax | Fold::Squares | Fold::Moments => return None,
        };
        (is_short && terms.leaves.iter().all(|leaf| leaf.storage().is_some())).then_some(op)
    }
}

impl<'a> Graph<'a> {
    /// Folds the axes that `is_folded` names. The graph's type must suit `fold`, and its value be of that type.
    pub(crate) fn fold(self, fold: Fold, is_folded: impl Fn(usize) -> bool, keeps_axes: bool) -> Result<Self> {
        let terms = self.unrolled().unwrap_or(self);
        let inner = || terms.leaves.iter().filter_map(Leaf::folded);
        let depth = 1 + inner().map(|folded| folded.depth).max().unwrap_or(0);
        if depth > MAX_REDUCTION_DEPTH {
            bail!(TooLarge, "reductions may nest at most {MAX_REDUCTION_DEPTH} deep; evaluate an inner one first");
        }
        let (mut shape, mut kept, mut folded) = (Shape::new(), Shape::new(), Shape::new());
        for (axis, &len) in terms.shape.iter().enumerate() {
            match is_folded(axis) {
                true => shape.extend(keeps_axes.then_some(1)),
                false => shape.push(len),
            }
            if len != 1 {
                if is_folded(axis) { &mut folded } else { &mut kept }.push(axis);
            }
        }
        let (reads_destination, reads_array) = (terms.reads_destination(), terms.first_device().is_some());
        let folded = Folded { fold, terms, kept, folded, depth, reads_destination, reads_array };
        let dtype = folded.dtype();
        checked_len(&shape, dtype)?;
        Ok(Self::leaf(Origin::Fold(Arc::new(folded)), Layout::contiguous(&shape), dtype))
    }

    /// The same graph with its short folds written out, if it has any whose totals it reads once each, and room.
    fn unrolled(&self) -> Option<Self> {
        let combiner = |leaf: &Leaf<'a>| leaf.folded()?.unrolled_by().filter(|_| leaf.covers(&self.shape));
        if self.shape.contains(&0) || !self.leaves.iter().any(|leaf| combiner(leaf).is_some()) {
            return None;
        }
        let mut graph = Self::blank(&self.shape, self.dtype);
        let root = graph.absorb(self, &mut |graph, leaf| match leaf.folded().zip(combiner(leaf)) {
            Some((folded, op)) => {
                let rank = self.shape.len();
                let origins = folded.axes_of_terms(&leaf.layout, rank, 0..rank, std::iter::empty());
                let total = graph.combine(folded, &origins, op, 0, 1)?;
                if op != BinaryOp::Add {
                    return Ok(total);
                }
                // Every sum starts from +0.
                let zero = graph.join(Self::scalar(Scalar::U8(0).cast_to(leaf.dtype)), "sum")?;
                graph.intern(Op::Binary(op, total, zero), leaf.dtype)
            }
            None => graph.read(leaf.clone()),
        });
        root.ok().map(|_| graph)
    }

    /// Combines every `step`th term from `first` on, as folding the lanes by halves does.
    fn combine(
        &mut self,
        folded: &Folded<'a>,
        origins: &AxisOrigins,
        op: BinaryOp,
        first: usize,
        step: usize,
    ) -> Result<u16> {
        if first + step < folded.lens().product() {
            let low = self.combine(folded, origins, op, first, 2 * step)?;
            let high = self.combine(folded, origins, op, first + step, 2 * step)?;
            return self.intern(Op::Binary(op, low, high), folded.dtype());
        }
        let (shape, rank) = (self.shape.clone(), folded.terms.shape.len());
        self.absorb(&folded.terms, &mut |graph, leaf| {
            let (mut term, mut left) = (leaf.moved(rank, &shape, origins), first);
            for &axis in folded.folded.iter().rev() {
                let len = folded.terms.shape[axis];
                term.layout.offset += (left % len) as isize * leaf.layout.broadcast_stride(rank, axis);
                left /= len;
            }
            graph.read(term)
        })
    }
}
