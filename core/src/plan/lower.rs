//! Builds the descriptors of a graph whose folds are computed, or are the backend's to compute.

use std::sync::Arc;

use smallvec::SmallVec;

use super::axes::{Merged, Operands};
use crate::backend::{Buffer, Evaluation, Input, Level, Map, MapRows, Place, Reduce, Source, Table};
use crate::graph::{Folded, Graph, Identity, Leaf, Origin, stray_destination};
use crate::ir::{Fold, Op, Step};
use crate::layout::Layout;
use crate::{AnyArray, Device, Result};

/// Where work writes.
pub(crate) struct Target<'a> {
    pub(crate) place: Place<'a>,
    pub(crate) layout: &'a Layout,
    pub(crate) is_fresh: bool,
}

/// What the leaves of a graph stand for.
pub(crate) struct Lowering<'a> {
    pub(super) device: &'a Device,
    /// The memory that an update overwrites.
    old: Option<(Identity, &'a Buffer)>,
    /// The totals of the folds that are done, by the address of each.
    results: Vec<(usize, AnyArray)>,
}

/// A graph's inputs, still without strides, and its tables.
pub(super) struct Reads<'a> {
    inputs: SmallVec<[Input<'a>; 8]>,
    tables: Vec<Table<'a>>,
}

impl<'a> Reads<'a> {
    /// Gives each input the next of `strides`, and calls `run`.
    #[inline]
    pub(super) fn evaluation<R>(
        &mut self,
        graph: &Graph<'_>,
        shape: &[usize],
        strides: &mut impl Iterator<Item = &'a [isize]>,
        run: impl FnOnce(Evaluation<'_>) -> Result<R>,
    ) -> Result<R> {
        for (input, strides) in self.inputs.iter_mut().zip(strides) {
            input.strides = &strides[..shape.len()];
        }
        graph.with_evaluation(shape, &self.inputs, &self.tables, run)
    }
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(device: &'a Device, old: Option<(Identity, &'a Buffer)>) -> Self {
        Self { device, old, results: Vec::new() }
    }

    pub(super) fn result_of(&self, folded: &Arc<Folded<'_>>) -> Option<&AnyArray> {
        self.results.iter().find(|(address, _)| *address == Arc::as_ptr(folded).addr()).map(|(_, result)| result)
    }

    pub(super) fn keep_result(&mut self, folded: &Arc<Folded<'_>>, result: AnyArray) {
        self.results.push((Arc::as_ptr(folded).addr(), result));
    }

    /// Whether work on this target overwrites the old values.
    pub(super) fn updates(&self, target: &Target<'_>) -> bool {
        self.old.is_some_and(|(_, buffer)| std::ptr::eq(buffer, target.place.buffer))
    }

    pub(super) fn check(&self, graph: &Graph<'_>) -> Result<()> {
        self.reads(graph, false).map(drop)
    }

    #[inline]
    pub(super) fn reads<'r>(&'r self, graph: &'r Graph<'_>, overwrites: bool) -> Result<Reads<'r>> {
        let mut reads = Reads { inputs: SmallVec::new(), tables: Vec::new() };
        for leaf in &graph.leaves {
            let place = |buffer| Place { buffer, byte_offset: leaf.layout.offset * leaf.dtype.size() as isize };
            let source = match (&leaf.origin, leaf.storage(), self.old) {
                (_, Some(storage), _) => {
                    self.device.check_same(storage.device(), "expression")?;
                    Source::Array(storage.place(&leaf.layout, leaf.dtype))
                }
                (Origin::Offset, ..) => Source::Offset,
                (Origin::Total, ..) => Source::Total,
                (Origin::Fold(folded), ..) => {
                    self.result_of(folded).map_or(Source::Total, |result| Source::Array(result.place()))
                }
                (&Origin::Destination(own), _, Some((identity, buffer))) if own == identity => match overwrites {
                    true => Source::Destination(place(buffer)),
                    false => Source::Array(place(buffer)),
                },
                _ => return Err(stray_destination()),
            };
            reads.inputs.push(Input { source, dtype: leaf.dtype, strides: &[] });
        }
        for table in &graph.tables {
            let storage = table.storage().expect("only arrays become tables");
            self.device.check_same(storage.device(), "at")?;
            let place = storage.place(&table.layout, table.dtype);
            reads.tables.push(Table { place, dtype: table.dtype, len: table.layout.len() });
        }
        Ok(reads)
    }

    pub(super) fn map(&self, graph: &Graph<'_>, target: &Target<'_>) -> Result<()> {
        self.with_map(graph, target, |map| self.device.backend().map(map))
    }

    /// Checks the leaves, then calls `run`, unless there are no positions. They follow the target's memory.
    #[inline]
    pub(crate) fn with_map(
        &self,
        graph: &Graph<'_>,
        target: &Target<'_>,
        run: impl FnOnce(&Map<'_>) -> Result<()>,
    ) -> Result<()> {
        let (shape, written) = (&target.layout.shape[..], graph.leaves.len());
        if shape.contains(&0) {
            return self.check(graph);
        }
        let layout = |operand: usize| graph.leaves.get(operand).map_or(target.layout, |leaf| &leaf.layout);
        let stride = |operand, axis| layout(operand).broadcast_stride(shape.len(), axis);
        let (operands, mut merged) = (Operands { shape, count: written + 1, stride }, Merged::default());
        if let [(2..)] = shape {
            operands.merge(&mut merged, &[0]);
        } else {
            let mut axes = operands.long_axes(0..shape.len());
            operands.sort(&mut axes, written);
            operands.merge(&mut merged, &axes);
        }
        let strides = operands.strides(&merged);
        let (rank, mut reads) = (merged.shape.len(), self.reads(graph, self.updates(target))?);
        reads.evaluation(graph, &merged.shape, &mut strides.chunks_exact(rank), |evaluation| {
            run(&target.map(evaluation, &strides[written * rank..]))
        })
    }

    /// Stores a graph whose only pending leaf has a total for each position of the target.
    pub(super) fn reduce(
        &self,
        totals: &Leaf<'_>,
        folded: &Folded<'_>,
        finish: &Graph<'_>,
        target: &Target<'_>,
    ) -> Result<()> {
        let (terms, outer) = (&folded.terms, target.layout.shape.len());
        let mut shape = target.layout.shape.clone();
        shape.extend(folded.lens());
        let origins = folded.axes_of_terms(&totals.layout, shape.len(), 0..outer, outer..shape.len());
        let (first_finish, written) = (terms.leaves.len(), terms.leaves.len() + finish.leaves.len());
        let stride = |operand: usize, axis: usize| match terms.leaves.get(operand) {
            Some(leaf) => origins[axis].map_or(0, |own| leaf.layout.broadcast_stride(terms.shape().len(), own)),
            None => match finish.leaves.get(operand - first_finish) {
                _ if axis >= outer => 0,
                Some(leaf) if std::ptr::eq(leaf, totals) => 0,
                Some(leaf) => leaf.layout.broadcast_stride(outer, axis),
                None => target.layout.broadcast_stride(outer, axis),
            },
        };
        let operands = Operands { shape: &shape, count: written + 1, stride };
        let (mut rows, mut columns) = (operands.long_axes(0..outer), operands.long_axes(outer..shape.len()));
        if rows.len() > 1 || columns.len() > 1 {
            let arrays = (0..first_finish).filter(|&leaf| !matches!(terms.leaves[leaf].origin, Origin::Offset));
            let largest = operands.largest(arrays).unwrap_or(written);
            operands.sort(&mut rows, largest);
            if !folded.fold.rounds(terms.dtype()) && !matches!(folded.fold, Fold::ArgMin | Fold::ArgMax) {
                operands.sort(&mut columns, largest);
            }
        }
        let mut merged = Merged::default();
        operands.merge(&mut merged, &rows);
        let kept = merged.shape.len();
        operands.merge(&mut merged, &columns);

        let (strides, rank) = (operands.strides(&merged), merged.shape.len());
        let (of_terms, of_finish) = strides.split_at(first_finish * rank);
        let (mut term_reads, mut finish_reads) = (self.reads(terms, false)?, self.reads(finish, self.updates(target))?);
        term_reads.evaluation(terms, &merged.shape, &mut of_terms.chunks_exact(rank), |terms| {
            finish_reads.evaluation(finish, &merged.shape[..kept], &mut of_finish.chunks_exact(rank), |evaluation| {
                let finish = target.map(evaluation, &strides[written * rank..][..kept]);
                self.device.backend().reduce(&Reduce { fold: folded.fold, terms, kept, segments: &[], finish })
            })
        })
    }

    /// The terms, the finish and the target have one axis each, and none is empty.
    pub(super) fn reduce_segments(
        &self,
        (fold, terms): (Fold, &Graph<'_>),
        segments: &[Level<'_>],
        finish: &Graph<'_>,
        target: &Target<'_>,
    ) -> Result<()> {
        let of_terms: Vec<_> = terms.leaves.iter().map(|leaf| [0, leaf.layout.broadcast_stride(1, 0)]).collect();
        let of_finish: Vec<_> = finish.leaves.iter().map(|leaf| leaf.layout.broadcast_stride(1, 0)).collect();
        let (mut term_reads, mut finish_reads) = (self.reads(terms, false)?, self.reads(finish, false)?);
        term_reads.evaluation(terms, &[1, terms.shape()[0]], &mut of_terms.iter().map(|own| &own[..]), |terms| {
            finish_reads.evaluation(finish, &target.layout.shape, &mut of_finish.chunks(1), |evaluation| {
                let finish = target.map(evaluation, &target.layout.strides);
                self.device.backend().reduce(&Reduce { fold, terms, kept: 1, segments, finish })
            })
        })
    }

    /// Offers the backend a program whose leaves and target all have one shape. A row runs along `columns`.
    pub(super) fn offer_rows(&self, program: &Graph<'_>, columns: &[usize], target: &Target<'_>) -> Result<bool> {
        let (shape, written) = (&target.layout.shape[..], program.leaves.len());
        let stride = |operand: usize, axis: usize| {
            program.leaves.get(operand).map_or(target.layout, |leaf| &leaf.layout).strides[axis]
        };
        let (operands, mut merged) = (Operands { shape, count: written + 1, stride }, Merged::default());
        let mut rows = operands.long_axes((0..shape.len()).filter(|axis| !columns.contains(axis)));
        operands.sort(&mut rows, operands.largest(0..=written).unwrap_or(written));
        operands.merge(&mut merged, &rows);
        let kept = merged.shape.len();
        operands.merge(&mut merged, columns);

        let (strides, rank) = (operands.strides(&merged), merged.shape.len());
        let mut reads = self.reads(program, self.updates(target))?;
        reads.evaluation(program, &merged.shape, &mut strides.chunks_exact(rank), |evaluation| {
            let job = MapRows { map: target.map(evaluation, &strides[written * rank..]), kept };
            let varies = job.varying_steps();
            let folds_a_constant = |step: &Step| match step.op {
                Op::Fold(_, operand) => !varies[usize::from(operand)],
                _ => false,
            };
            // A value that is only repeated along its row is as well stored by a plain map.
            let is_repeated = varies[varies.len() - 1] != (target.layout.strides[columns[0]] != 0);
            let backend = self.device.backend();
            if is_repeated || evaluation.steps.iter().any(folds_a_constant) || !backend.holds_rows(&job) {
                return Ok(false);
            }
            backend.map_rows(&job).map(|()| true)
        })
    }
}

impl<'a> Target<'a> {
    fn map(&self, evaluation: Evaluation<'a>, strides: &'a [isize]) -> Map<'a> {
        Map { evaluation, destination: self.place, strides, is_fresh: self.is_fresh }
    }
}
