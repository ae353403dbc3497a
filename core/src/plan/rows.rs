//! Joins a graph and the folds of its rows into one program, which a backend can run with each row read once.

use std::sync::Arc;

use super::lower::{Lowering, Target};
use crate::Result;
use crate::error::ErrorKind;
use crate::graph::{AxisOrigins, Folded, Graph, Leaf, Origin};
use crate::ir::Op;
use crate::layout::{Layout, Shape};

/// Builds a program over the positions of all rows.
struct Joiner<'l, 'a> {
    lowering: &'l Lowering<'l>,
    shape: &'l [usize],
    /// The axes that a row runs along.
    columns: &'l [usize],
    /// The step of each fold that is in the program.
    joined: Vec<(Leaf<'a>, u16)>,
}

impl<'a> Joiner<'_, 'a> {
    fn join(&mut self, program: &mut Graph<'a>, graph: &Graph<'a>, origins: &AxisOrigins) -> Result<u16> {
        program.absorb(graph, &mut |program, leaf| {
            let leaf = leaf.moved(graph.shape().len(), self.shape, origins);
            let Some(folded) = leaf.folded().filter(|folded| self.fits(&leaf.layout, folded)).cloned() else {
                return program.read(leaf);
            };
            if let Some((_, step)) = self.joined.iter().find(|(known, _)| known.is_same(&leaf)) {
                return Ok(*step);
            }
            let rank = self.shape.len();
            let origins = folded.axes_of_terms(&leaf.layout, rank, 0..rank, self.columns.iter().copied());
            let terms = self.join(program, &folded.terms, &origins)?;
            let step = program.intern(Op::Fold(folded.fold, terms), leaf.dtype)?;
            self.joined.push((leaf, step));
            Ok(step)
        })
    }

    /// Whether the fold has one total for each row, of as many terms.
    fn fits(&self, totals: &Layout, folded: &Arc<Folded<'_>>) -> bool {
        let is_kept = |axis: usize| self.shape[axis] > 1 && !self.columns.contains(&axis);
        self.lowering.result_of(folded).is_none()
            && folded.lens().eq(self.columns.iter().map(|&axis| self.shape[axis]))
            && (0..self.shape.len()).all(|axis| is_kept(axis) == (totals.strides[axis] != 0))
    }
}

impl Lowering<'_> {
    /// Stores the graph in one pass over the rows of this fold, if the backend can.
    pub(super) fn map_rows<'a>(
        &mut self,
        graph: &Graph<'a>,
        (totals, folded): (&Leaf<'a>, &Arc<Folded<'a>>),
        target: &Target<'_>,
    ) -> Result<bool> {
        let (mut layout, outer) = (target.layout.clone(), target.layout.shape.len());
        let is_repeated = |&axis: &usize| layout.shape[axis] > 1 && totals.layout.broadcast_stride(outer, axis) == 0;
        let mut columns: Shape = (0..outer).filter(is_repeated).collect();
        // With a result for each row, the rows' own axes are not among the target's.
        let is_per_row = columns.is_empty();
        if is_per_row {
            folded.lens().for_each(|len| layout.push_axis(len, 0));
            columns.extend(outer..layout.shape.len());
        }
        if columns.is_empty() || folded.is_empty() {
            return Ok(false);
        }
        let rank = graph.shape().len();
        let origins = (0..layout.shape.len()).map(|axis| (axis + rank).checked_sub(outer).filter(|&own| own < rank));
        let mut program = Graph::blank(&layout.shape, graph.dtype());
        let mut joiner = Joiner { lowering: self, shape: &layout.shape, columns: &columns, joined: Vec::new() };
        match joiner.join(&mut program, graph, &origins.collect()) {
            Err(error) if error.kind() == ErrorKind::TooLarge => return Ok(false),
            joined => joined?,
        };
        // Other rows are being overwritten meanwhile, so an old value can be read only at its own position.
        let is_own = |leaf: &Leaf<'_>| {
            (0..layout.shape.len())
                .all(|axis| layout.shape[axis] == 1 || leaf.layout.strides[axis] == layout.strides[axis])
        };
        let races = |leaf: &Leaf<'_>| matches!(leaf.origin, Origin::Destination(_)) && !is_own(leaf);
        if joiner.joined.len() < 1 + usize::from(is_per_row)
            || program.steps.iter().any(|step| step.dtype.is_complex())
            || (self.updates(target) && program.leaves.iter().any(races))
        {
            return Ok(false);
        }
        self.settle(&program, None)?;
        self.offer_rows(&program, &columns, &Target { layout: &layout, ..*target })
    }
}
