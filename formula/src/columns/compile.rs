//! From formulas to graphs over slots.

use std::collections::{BTreeSet, HashMap};

use twinpath_core::backend::BinaryOp;
use twinpath_core::graph::{self, Graph};
use twinpath_core::{__bail as bail, DType, Error, Result, Scalar};

use super::alarm::Alarm;
use super::definitions::{Definitions, Source};
use super::run::Total;
use crate::meaning::build::build;
use crate::meaning::check::{Check, alarms, certain_failure};
use crate::meaning::operand::Operand;
use crate::meaning::reductions::Scope;
use crate::meaning::term::{Term, Validity};
use crate::mistake::quoted;
use crate::range::Range;
use crate::slot::{Content, Slot, slots_of};
use crate::syntax::function::Reduction;

/// No sum of so many 32-bit terms overflows. A longer table is known after one pass, and its sums take another.
const EXPECTED_ROWS: u64 = 1 << 31;

/// The index of a formula, and the text of a reduction in it.
pub(super) type Key = (usize, String);

/// What the passes over the rows have found.
#[derive(Clone, Debug, Default)]
pub struct Reduced {
    pub(super) results: HashMap<Key, Settled>,
    pub(super) rows: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Settled {
    /// `None` is null.
    pub(super) value: Option<Scalar>,
    /// Of a check among the terms.
    pub(super) failure: Option<Error>,
}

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
    pub(super) alarm: Alarm,
    pub(super) is_scalar: bool,
    range: Range,
}

pub(super) struct Ready {
    pub(super) key: Key,
    pub(super) reduction: Reduction,
    pub(super) dtype: DType,
    /// One, or the real and the imaginary part.
    pub(super) parts: Vec<Total>,
    /// Of the valid rows, if that is needed and they may be fewer than all.
    pub(super) count: Option<Total>,
    pub(super) alarm: Alarm,
}

pub(super) fn compile(
    definitions: &Definitions,
    reduced: &Reduced,
    has_nulls: &dyn Fn(usize) -> bool,
) -> Result<Compiled> {
    let mut compiler = Compiler { definitions, reduced, has_nulls, compiled: Compiled::default(), waits: Vec::new() };
    for definition in &definitions.list {
        let result = build(&definition.formula, &mut compiler).and_then(|Term { value, validity, checks }| {
            Ok(Stored {
                is_scalar: value.shape().is_empty(),
                range: value.range(),
                values: compiler.store(value.into_graph())?,
                null_with: validity.inputs,
                mask: validity.computed.map(|mask| compiler.store(mask)).transpose()?,
                alarm: compiler.alarm(checks)?,
            })
        });
        compiler.compiled.results.push(result.map_err(|error| definition.named(error))?);
    }
    Ok(compiler.compiled)
}

struct Compiler<'a> {
    definitions: &'a Definitions,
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

    fn alarm(&mut self, checks: Vec<Check<'static>>) -> Result<Alarm> {
        Ok(Alarm { flags: alarms(&checks).into_iter().map(|flags| self.store(flags)).collect::<Result<_>>()?, checks })
    }

    fn total(&mut self, op: graph::Reduction, terms: Graph<'static>, dtype: DType) -> Result<Total> {
        let (own, bare) = (terms.dtype(), slots_of(&terms).next().filter(|_| terms.step_count() == 1));
        // Arithmetic on halves is not rounded before a reduction.
        let terms = bare.map_or_else(|| self.store(terms.cast(own.arithmetic_type())?), Ok)?;
        Ok(Total { op, terms, dtype: dtype.arithmetic_type() })
    }
}

impl Scope<'static> for Compiler<'_> {
    fn input(&self, name: &str) -> Result<Option<Term<'static>>> {
        let results = &self.compiled.results;
        let (slot, range, validity) = match self.definitions.list[results.len()].sources.get(name) {
            None => return Ok(None),
            Some(Source::Ambiguous) => bail!(Expression, "several columns are named {}; rename one", quoted(name)),
            Some(&Source::Input(index)) => {
                let dtype = self.definitions.input_types[index].clone()?;
                let inputs = (self.has_nulls)(index).then_some(index).into_iter().collect();
                (Slot { content: Content::Values(index), dtype }, Range::ALL, Validity { inputs, computed: None })
            }
            Some(&Source::Result(index)) => {
                let Stored { values, null_with, mask, range, .. } = &results[index];
                (*values, *range, Validity { inputs: null_with.clone(), computed: mask.map(Slot::graph) })
            }
        };
        Ok(Some(Term { validity, ..Term::plain(Operand::ranged(slot.graph(), range)) }))
    }

    fn most_terms(&self, terms: &Operand<'static>) -> u64 {
        if terms.shape().is_empty() { 1 } else { self.reduced.rows.max(EXPECTED_ROWS) }
    }

    fn reduce(&mut self, key: &str, reduction: Reduction, dtype: DType, terms: Term<'static>) -> Result<Term<'static>> {
        let op = match reduction {
            Reduction::Sum | Reduction::Mean => graph::Reduction::Sum,
            Reduction::Min => graph::Reduction::Min,
            Reduction::Max => graph::Reduction::Max,
        };
        let (value, validity, checks) = (terms.value.into_graph(), terms.validity, terms.checks);
        if op != graph::Reduction::Sum {
            value.check_ordered(op.name())?;
        }
        if value.shape().is_empty() {
            return Ok(Term { checks, ..reduce_one(reduction, dtype, value, validity)? });
        }
        let (key, certain) = ((self.compiled.results.len(), key.to_owned()), certain_failure(&checks));
        let found = |failure: Option<&Error>| failure.map(|error| Check::found(None, error)).into_iter().collect();
        if let Some(Settled { value, failure }) = self.reduced.results.get(&key) {
            let validity = value.map_or_else(|| Validity::computed(Graph::scalar(false)), |_| Validity::default());
            let value = Graph::scalar(value.unwrap_or(zero(dtype))).into();
            return Ok(Term { value, validity, checks: found(certain.as_ref().or(failure.as_ref())) });
        }
        if !self.waits(&value) && self.compiled.ready.iter().all(|ready| ready.key != key) {
            let mask = validity.mask()?;
            let value = skip_nulls(op, value, mask.clone())?;
            let parts =
                if dtype.is_complex() { vec![value.clone().real_part()?, value.imag_part()?] } else { vec![value] };
            let parts = parts.into_iter().map(|part| self.total(op, part, dtype.part_type())).collect::<Result<_>>()?;
            let counted = mask.filter(|_| reduction != Reduction::Sum);
            let count = counted.map(|mask| self.total(graph::Reduction::Sum, mask, DType::U64)).transpose()?;
            let alarm = self.alarm(checks)?;
            self.compiled.ready.push(Ready { key, reduction, dtype, parts, count, alarm });
        }
        Ok(Term { checks: found(certain.as_ref()), ..Term::plain(Slot { content: Content::Unsettled, dtype }.graph()) })
    }
}

pub(super) fn zero(dtype: DType) -> Scalar {
    Scalar::U8(0).cast_to(dtype)
}

/// Puts the identity in the place of each null, so that the other terms keep theirs.
fn skip_nulls(op: graph::Reduction, terms: Graph<'static>, mask: Option<Graph<'static>>) -> Result<Graph<'static>> {
    let Some(is_valid) = mask else { return Ok(terms) };
    let identity = if op == graph::Reduction::Sum { zero(terms.dtype()) } else { op.of_nothing(terms.dtype()) };
    is_valid.select(terms, Graph::scalar(identity))
}

/// The reduction of a single value, which needs no pass over the rows.
fn reduce_one(
    reduction: Reduction,
    dtype: DType,
    value: Graph<'static>,
    validity: Validity<'static>,
) -> Result<Term<'static>> {
    // A sum starts from +0, which turns -0 into +0.
    let sum = |value: Graph<'static>| value.cast(dtype)?.binary(BinaryOp::Add, Graph::scalar(zero(dtype)));
    Ok(match reduction {
        Reduction::Sum => Term::plain(sum(skip_nulls(graph::Reduction::Sum, value, validity.mask()?)?)?),
        Reduction::Min | Reduction::Max => Term { validity, ..Term::plain(value.cast(dtype)?) },
        Reduction::Mean => Term { validity, ..Term::plain(sum(value)?.shared_among(Graph::count(1))?) },
    })
}
