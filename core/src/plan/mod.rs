//! Turning a graph into work for a backend: where it is cut at its folds, and the axes of each part.
//!
//! A backend folds an expression that holds no other fold, and may take several folds of the same rows at once.
//! Whatever fits neither is computed into an array first. All these ways give the same bits.

mod axes;
mod in_order;
mod inspect;
mod lower;
mod rows;

use std::sync::Arc;

pub(crate) use self::axes::{Merged, Operands};
pub(crate) use self::in_order::in_order;
pub use self::inspect::inspect;
use self::lower::Lowering;
pub(crate) use self::lower::Target;
use crate::backend::{Level, Place};
use crate::graph::{Folded, Graph, Identity, Leaf, Origin};
use crate::ir::Fold;
use crate::layout::Layout;
use crate::{AnyArray, Device, Result, Scalar};

/// Stores a graph, which has the target's type and broadcasts to its shape. An update names its old values.
pub(crate) fn store(device: &Device, graph: &Graph<'_>, target: &Target<'_>, old: Option<Identity>) -> Result<()> {
    Lowering::new(device, old.map(|identity| (identity, target.place.buffer))).store(graph, target)
}

/// Stores `finish` of the total of each segment of a vector of terms. Its leaf of totals has the origin `Total`.
pub(crate) fn store_segments(
    device: &Device,
    (fold, terms): (Fold, &Graph<'_>),
    levels: &[Level<'_>],
    finish: &Graph<'_>,
    target: &Target<'_>,
) -> Result<()> {
    let mut lowering = Lowering::new(device, None);
    lowering.settle(terms, None)?;
    lowering.reduce_segments((fold, terms), levels, finish, target)
}

/// Stores all six moments of a graph that is their fold, and has terms.
pub(crate) fn store_moments(device: &Device, graph: &Graph<'_>, place: Place<'_>) -> Result<()> {
    let (mut lowering, totals) = (Lowering::new(device, None), &graph.leaves[0]);
    let folded = totals.folded().expect("the graph is a fold");
    lowering.settle(&folded.terms, None)?;
    lowering.reduce(totals, folded, graph, &Target { place, layout: &totals.layout, is_fresh: true })
}

/// Reports arrays on another device, as running the graph would.
pub(crate) fn check_devices(device: &Device, graph: &Graph<'_>) -> Result<()> {
    Lowering::new(device, None).settle_and_check(graph)
}

impl Lowering<'_> {
    fn store(&mut self, graph: &Graph<'_>, target: &Target<'_>) -> Result<()> {
        let Some(last) = self.pending(graph).max_by_key(|(_, folded)| folded.depth) else {
            return self.map(graph, target);
        };
        if target.layout.shape.contains(&0) {
            return self.settle_and_check(graph);
        }
        // A fold that reads the old values must be done before the first is overwritten.
        let overwrites = |folded: &Folded<'_>| folded.reads_destination && self.updates(target);
        let can_finish = last.0.covers(&target.layout.shape) && !last.1.is_empty() && !overwrites(last.1);
        let is_plain = can_finish && last.1.depth == 1 && self.pending(graph).count() == 1;
        if !is_plain && self.map_rows(graph, last, target)? {
            return Ok(());
        }
        // A fold that is read twice is read in two layouts.
        let is_alone = self.pending(graph).filter(|(_, folded)| Arc::ptr_eq(folded, last.1)).count() == 1;
        let last = (can_finish && is_alone).then_some(last);
        self.settle(graph, last.map(|(_, folded)| folded))?;
        match last.filter(|(_, folded)| self.result_of(folded).is_none()) {
            Some((leaf, folded)) => {
                self.settle(&folded.terms, None)?;
                self.reduce(leaf, folded, graph, target)
            }
            None => self.map(graph, target),
        }
    }

    /// The leaves whose folds have not been computed.
    fn pending<'g, 'a>(&self, graph: &'g Graph<'a>) -> impl Iterator<Item = (&'g Leaf<'a>, &'g Arc<Folded<'a>>)> {
        let folds = graph.leaves.iter().filter_map(|leaf| Some((leaf, leaf.folded()?)));
        folds.filter(|(_, folded)| self.result_of(folded).is_none())
    }

    /// Computes a graph's folds into arrays. The inner ones go first, so that the others find them done.
    fn settle(&mut self, graph: &Graph<'_>, except: Option<&Arc<Folded<'_>>>) -> Result<()> {
        let is_wanted = |folded: &&Arc<Folded<'_>>| except.is_none_or(|except| !Arc::ptr_eq(except, folded));
        let mut folds: Vec<_> = self.pending(graph).map(|(_, folded)| folded).filter(is_wanted).collect();
        folds.sort_by_key(|folded| folded.depth);
        folds.into_iter().try_for_each(|folded| self.compute(folded))
    }

    fn settle_and_check(&mut self, graph: &Graph<'_>) -> Result<()> {
        self.settle(graph, None)?;
        self.check(graph)
    }

    fn compute(&mut self, folded: &Arc<Folded<'_>>) -> Result<()> {
        if self.result_of(folded).is_some() {
            return Ok(());
        }
        let (shape, dtype) = (folded.kept_shape(), folded.dtype());
        let result: AnyArray = self.device.uninit(dtype, &shape)?;
        let target = Target { place: result.place(), layout: &result.layout, is_fresh: true };
        if folded.terms.shape().contains(&0) {
            self.settle_and_check(&folded.terms)?;
            let identity = Scalar::U8((folded.fold == Fold::Product).into()).cast_to(dtype);
            self.map(&Graph::scalar(identity), &target)?;
        } else {
            self.store(&Graph::leaf(Origin::Fold(folded.clone()), Layout::contiguous(&shape), dtype), &target)?;
        }
        self.keep_result(folded, result);
        Ok(())
    }
}
