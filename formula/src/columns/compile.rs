//! From formulas to graphs over slots.

use std::collections::BTreeSet;

use twinpath_core::backend::{BinaryOp, SegmentOp};
use twinpath_core::graph::Graph;
use twinpath_core::{__bail as bail, DType, Result, Scalar};

use super::slot::{Content, Slot, slots_of};
use super::{Program, Reduced, ResultType, Source};
use crate::text::nullable::{self, Nullable, Scope, Validity};
use crate::text::{Reduction, quoted};

#[derive(Default)]
pub(super) struct Compiled {
    /// What [`Content::Computed`] refers to. Each reads earlier ones only.
    pub(super) graphs: Vec<Graph<'static>>,
    /// One for each formula.
    pub(super) results: Vec<Stored>,
    /// The reductions that are not settled and wait for no other. Which inputs have nulls does not change the list.
    pub(super) ready: Vec<Ready>,
}

pub(super) struct Stored {
    pub(super) values: Slot,
    pub(super) null_with: BTreeSet<usize>,
    pub(super) mask: Option<Slot>,
    is_scalar: bool,
}

impl Stored {
    pub(super) fn result_type(&self) -> ResultType {
        ResultType { dtype: self.values.dtype, is_scalar: self.is_scalar }
    }
}

pub(super) struct Ready {
    pub(super) key: (usize, String),
    pub(super) reduction: Reduction,
    pub(super) dtype: DType,
    /// One, or the real and the imaginary part.
    pub(super) parts: Vec<Total>,
    /// Of the valid rows, if that is needed and they may be fewer than all.
    pub(super) count: Option<Total>,
}

/// A slot's values, cast to `dtype` and combined.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub(super) op: SegmentOp,
    pub(super) terms: Slot,
    pub(super) dtype: DType,
}

pub(super) fn compile(program: &Program, reduced: &Reduced, has_nulls: &dyn Fn(usize) -> bool) -> Result<Compiled> {
    let mut compiler = Compiler { program, reduced, has_nulls, compiled: Compiled::default(), waits: Vec::new() };
    for definition in &program.definitions {
        let result = nullable::build(&definition.formula, &mut compiler).and_then(|Nullable { value, validity }| {
            Ok(Stored {
                is_scalar: value.shape().is_empty(),
                values: compiler.store(value)?,
                null_with: validity.inputs,
                mask: validity.computed.map(|mask| compiler.store(mask)).transpose()?,
            })
        });
        compiler.compiled.results.push(definition.named(result)?);
    }
    Ok(compiler.compiled)
}

struct Compiler<'a> {
    program: &'a Program,
    reduced: &'a Reduced,
    has_nulls: &'a dyn Fn(usize) -> bool,
    compiled: Compiled,
    /// For each graph, whether it waits for a reduction.
    waits: Vec<bool>,
}

impl Compiler<'_> {
    fn waits(&self, graph: &Graph<'static>) -> bool {
        slots_of(graph).any(|slot| match slot.content {
            Content::Computed(index) => self.waits[index],
            content => content == Content::Unsettled,
        })
    }

    /// Rounds the value to its type, and gives it a slot of its own.
    fn store(&mut self, graph: Graph<'static>) -> Result<Slot> {
        let (index, dtype) = (self.waits.len(), graph.dtype());
        self.waits.push(self.waits(&graph));
        self.compiled.graphs.push(graph.cast(dtype)?);
        Ok(Slot { content: Content::Computed(index), dtype })
    }

    fn total(&mut self, op: SegmentOp, terms: Graph<'static>, dtype: DType) -> Result<Total> {
        let (own, bare) = (terms.dtype(), slots_of(&terms).next().filter(|_| terms.step_count() == 1));
        // Arithmetic on halves is not rounded before a reduction.
        let terms = bare.map_or_else(|| self.store(terms.cast(own.arithmetic_type())?), Ok)?;
        Ok(Total { op, terms, dtype: dtype.arithmetic_type() })
    }
}

impl Scope for Compiler<'_> {
    fn column(&self, name: &str) -> Result<Option<Nullable>> {
        let results = &self.compiled.results;
        let (slot, validity) = match self.program.definitions[results.len()].sources.get(name) {
            None => return Ok(None),
            Some(Source::Ambiguous) => bail!(Expression, "several columns are named {}; rename one", quoted(name)),
            Some(&Source::Input(index)) => {
                let slot = Slot { content: Content::Values(index), dtype: self.program.input_types[index].clone()? };
                (
                    slot,
                    Validity { inputs: (self.has_nulls)(index).then_some(index).into_iter().collect(), computed: None },
                )
            }
            Some(&Source::Result(index)) => {
                let Stored { values, null_with, mask, .. } = &results[index];
                (*values, Validity { inputs: null_with.clone(), computed: mask.map(Slot::graph) })
            }
        };
        Ok(Some(Nullable { value: slot.graph(), validity }))
    }

    fn reduce(&mut self, text: &str, reduction: Reduction, dtype: DType, terms: Nullable) -> Result<Nullable> {
        let op = match reduction {
            Reduction::Sum | Reduction::Mean => SegmentOp::Sum,
            Reduction::Min => SegmentOp::Min,
            Reduction::Max => SegmentOp::Max,
        };
        if op != SegmentOp::Sum {
            terms.value.check_ordered(&op)?;
        }
        if terms.value.shape().is_empty() {
            return reduce_one(reduction, dtype, terms);
        }
        let key = (self.compiled.results.len(), text.to_owned());
        if let Some(result) = self.reduced.0.get(&key) {
            let validity = result.map_or_else(|| Validity::computed(Graph::scalar(false)), |_| Validity::default());
            return Ok(Nullable { value: Graph::scalar(result.unwrap_or(zero(dtype))), validity });
        }
        if !self.waits(&terms.value) && self.compiled.ready.iter().all(|ready| ready.key != key) {
            let mask = terms.validity.mask()?;
            let value = skip_nulls(op, terms.value, mask.clone())?;
            let parts =
                if dtype.is_complex() { vec![value.clone().real_part()?, value.imag_part()?] } else { vec![value] };
            let parts = parts.into_iter().map(|part| self.total(op, part, dtype.part_type())).collect::<Result<_>>()?;
            let counted = mask.filter(|_| reduction != Reduction::Sum);
            let count = counted.map(|mask| self.total(SegmentOp::Sum, mask, DType::U64)).transpose()?;
            self.compiled.ready.push(Ready { key, reduction, dtype, parts, count });
        }
        Ok(Nullable { value: Slot { content: Content::Unsettled, dtype }.graph(), validity: Validity::default() })
    }
}

pub(super) fn zero(dtype: DType) -> Scalar {
    Scalar::U8(0).cast_to(dtype)
}

/// Puts the identity in the place of each null, so that the other terms keep theirs.
fn skip_nulls(op: SegmentOp, terms: Graph<'static>, mask: Option<Graph<'static>>) -> Result<Graph<'static>> {
    let Some(is_valid) = mask else { return Ok(terms) };
    let identity = if op == SegmentOp::Sum { zero(terms.dtype()) } else { op.typed_for(terms.dtype()).1 };
    is_valid.select(terms, Graph::scalar(identity))
}

/// The reduction of a single value, which needs no pass over the rows.
fn reduce_one(reduction: Reduction, dtype: DType, Nullable { value, validity }: Nullable) -> Result<Nullable> {
    // A sum starts from +0, which turns -0 into +0.
    let sum = |value: Graph<'static>| value.cast(dtype)?.binary(BinaryOp::Add, Graph::scalar(zero(dtype)));
    Ok(match reduction {
        Reduction::Sum => Nullable {
            value: sum(skip_nulls(SegmentOp::Sum, value, validity.mask()?)?)?,
            validity: Validity::default(),
        },
        Reduction::Min | Reduction::Max => Nullable { value: value.cast(dtype)?, validity },
        Reduction::Mean => Nullable { value: sum(value)?.shared_among(1)?, validity },
    })
}
