//! From formulas to graphs over slots.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use twinpath_core::backend::{BinaryOp, UnaryOp};
use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{__bail as bail, DType, Device, Error, Result, Scalar};

use super::alarm::Alarm;
use super::composed;
use super::definitions::{Definitions, Referent};
use super::run::{Product, Total};
use crate::meaning::build::build;
use crate::meaning::check::{Check, alarms, certain_failure};
use crate::meaning::operand::{Operand, spread};
use crate::meaning::reductions::{Key, Scope};
use crate::meaning::term::{Term, Validity};
use crate::mistake::quoted;
use crate::range::Range;
use crate::slot::{Content, Slot, slots_of};
use crate::syntax::settings::Along;

/// No sum of so many 32-bit terms overflows. A longer table is known after one pass, and its sums take another.
const EXPECTED_ROWS: u64 = 1 << 31;

/// What the passes over the rows have found.
#[derive(Clone, Default)]
pub struct Reduced {
    /// By the index of their formula, too.
    pub(super) results: HashMap<(usize, Key), Settled>,
    pub(super) rows: u64,
    last_compiled: Arc<Mutex<Option<Arc<Compiled>>>>,
}

impl Reduced {
    /// The graphs once all is settled. They are kept for the next batches, which they serve until a further input has
    /// nulls: the checks of a long formula take longer to compile than a batch takes to compute.
    pub(super) fn compiled(&self, definitions: &Definitions, with_nulls: BTreeSet<usize>) -> Result<Arc<Compiled>> {
        let mut last = self.last_compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let with_nulls = match &*last {
            Some(last) if last.with_nulls.is_superset(&with_nulls) => return Ok(Arc::clone(last)),
            Some(last) => &last.with_nulls | &with_nulls,
            None => with_nulls,
        };
        Ok(Arc::clone(last.insert(Arc::new(compile(definitions, self, with_nulls)?))))
    }

    pub(super) fn after(self, rows: u64) -> Self {
        Self { results: self.results, rows, last_compiled: Arc::default() }
    }
}

impl fmt::Debug for Reduced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.results.fmt(f)
    }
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
    /// The inputs that may have nulls.
    with_nulls: BTreeSet<usize>,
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
    pub(super) key: (usize, Key),
    pub(super) reduction: Reduction,
    pub(super) dtype: DType,
    /// The totals of the leaves or, for the first true, the bits.
    pub(super) product: Product,
    /// Of the valid rows, if that is needed and they may be fewer than all.
    pub(super) count: Option<Total>,
    pub(super) alarm: Alarm,
}

pub(super) fn compile(definitions: &Definitions, reduced: &Reduced, with_nulls: BTreeSet<usize>) -> Result<Compiled> {
    let compiled = Compiled { with_nulls, ..Compiled::default() };
    let mut compiler = Compiler { definitions, reduced, compiled, waits: Vec::new() };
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
    compiled: Compiled,
    /// For each graph, whether it waits for a reduction.
    waits: Vec<bool>,
}

impl Compiler<'_> {
    fn source(&self, name: &str) -> Option<&Referent> {
        self.definitions.list[self.compiled.results.len()].sources.get(name)
    }

    fn validity_of(&self, input: usize) -> Validity<'static> {
        Validity { inputs: self.compiled.with_nulls.get(&input).copied().into_iter().collect(), computed: None }
    }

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

    fn total(&mut self, op: Reduction, terms: Graph<'static>, dtype: DType) -> Result<Total> {
        let (own, bare) = (terms.dtype(), slots_of(&terms).next().filter(|_| terms.step_count() == 1));
        // Arithmetic on halves is not rounded before a reduction.
        let terms = bare.map_or_else(|| self.store(terms.cast(own.arithmetic_type())?), Ok)?;
        let dtype = match (op, dtype.arithmetic_type()) {
            // As for arrays, where the product of a leaf would often overflow in f32.
            (Reduction::Product, DType::F32) => DType::F64,
            (Reduction::Product, DType::CF32) => DType::CF64,
            (_, dtype) => dtype,
        };
        Ok(Total { op, terms, dtype })
    }

    /// A reduction that takes one pass: its result if that is settled, else a placeholder.
    fn simple(&mut self, key: Key, reduction: Reduction, dtype: DType, terms: Term<'static>) -> Result<Term<'static>> {
        let (Term { value, validity, checks }, op) = (terms, combiner(reduction));
        let (key, mask) = ((self.compiled.results.len(), key), validity.mask()?);
        let terms = skip_nulls(op, value.into_graph(), mask.clone())?;
        if terms.shape().is_empty() {
            return Ok(Term { checks, ..reduce_one(reduction, dtype, terms, validity)? });
        }
        let certain = certain_failure(&checks);
        let found = |failure: Option<&Error>| failure.map(|error| Check::found(None, error)).into_iter().collect();
        if let Some(Settled { value, failure }) = self.reduced.results.get(&key) {
            let validity = value.map_or_else(|| Validity::computed(Graph::scalar(false)), |_| Validity::default());
            let value = Graph::scalar(value.unwrap_or(Scalar::U8(0).cast_to(dtype))).into();
            return Ok(Term { value, validity, checks: found(certain.as_ref().or(failure.as_ref())) });
        }
        if !self.waits(&terms) && self.compiled.ready.iter().all(|ready| ready.key != key) {
            let product = match reduction {
                Reduction::ArgMax => Product::Bits(self.store(terms)?),
                _ => Product::Leaves(self.total(op, terms, dtype)?),
            };
            let counted = mask.filter(|_| matches!(reduction, Reduction::Min | Reduction::Max | Reduction::Mean));
            let count = counted.map(|mask| self.total(Reduction::Sum, mask, DType::U64)).transpose()?;
            let alarm = self.alarm(checks)?;
            self.compiled.ready.push(Ready { key, reduction, dtype, product, count, alarm });
        }
        Ok(Term { checks: found(certain.as_ref()), ..Term::plain(Slot { content: Content::Unsettled, dtype }.graph()) })
    }
}

impl Scope<'static> for Compiler<'_> {
    fn input(&self, name: &str) -> Result<Option<Term<'static>>> {
        let (slot, range, validity) = match self.source(name) {
            None => return Ok(None),
            Some(Referent::Ambiguous) => bail!(Expression, "several columns are named {}; rename one", quoted(name)),
            Some(&Referent::Input(index)) => {
                let dtype = self.definitions.input_types[index].clone()?;
                (Slot { content: Content::Values(index), dtype }, Range::ALL, self.validity_of(index))
            }
            Some(&Referent::Result(index)) => {
                let Stored { values, null_with, mask, range, .. } = &self.compiled.results[index];
                (*values, *range, Validity { inputs: null_with.clone(), computed: mask.map(Slot::graph) })
            }
        };
        Ok(Some(Term { validity, ..Term::plain(Operand::ranged(slot.graph(), range)) }))
    }

    fn nulls(&self, name: &str) -> Result<Option<Term<'static>>> {
        let Some(&Referent::Input(index)) = self.source(name) else { return self.input(name) };
        Ok(Some(Term { validity: self.validity_of(index), ..Term::plain(Slot::validity(index).graph()) }))
    }

    fn most_terms(&self, terms: &[usize], _: &[usize]) -> u64 {
        if terms.is_empty() { 1 } else { self.reduced.rows.max(EXPECTED_ROWS) }
    }

    fn reduce(
        &mut self,
        key: Key,
        reduction: Reduction,
        along: &Along,
        dtype: DType,
        terms: Term<'static>,
    ) -> Result<Term<'static>> {
        use Reduction::*;
        check_axes(along)?;
        let values = terms.value.clone().into_graph();
        if !matches!(reduction, Sum | Product | Mean | Any | All) {
            values.check_ordered(reduction.name())?;
        }
        let simple = &mut |role, reduction, dtype, terms| self.simple(key.with_role(role), reduction, dtype, terms);
        match reduction {
            Sum | Product | Min | Max | Mean => simple(key.role, reduction, dtype, terms),
            Any | All => simple(key.role, reduction, dtype, Term { value: values.cast(dtype)?.into(), ..terms }),
            Variance { ddof } => composed::variance(simple, ddof, |variance| variance.cast(dtype), terms),
            Std { ddof } => {
                composed::variance(simple, ddof, |variance| variance.unary(UnaryOp::Sqrt)?.cast(dtype), terms)
            }
            ArgMin => composed::position(simple, Min, terms),
            ArgMax => composed::position(simple, Max, terms),
        }
    }

    fn softmax(&mut self, key: Key, along: &Along, values: Term<'static>) -> Result<Term<'static>> {
        check_axes(along)?;
        composed::softmax(
            &mut |role, reduction, dtype, terms| self.simple(key.with_role(role), reduction, dtype, terms),
            values,
        )
    }

    fn for_whole_arrays(&self, operation: &str, _: &[Check<'static>]) -> Result<(&Device, Vec<Check<'static>>)> {
        bail!(
            Shape,
            "{operation} needs whole arrays, and columns flow a part at a time; `table -o FILE.npy` makes an array of them"
        )
    }
}

fn check_axes(along: &Along) -> Result<()> {
    if !matches!(along.listed.as_deref(), None | Some([0 | -1])) {
        bail!(OutOfRange, "a column has only the axis 0, along its rows; to add across columns, write `a + b`");
    }
    Ok(())
}

/// Whether a reduction has a result that is not null for no valid rows.
pub(super) fn has_identity(reduction: Reduction) -> bool {
    matches!(reduction, Reduction::Sum | Reduction::Product | Reduction::Any | Reduction::All)
}

/// The reduction that combines the terms, and the results of leaves.
pub(super) fn combiner(reduction: Reduction) -> Reduction {
    match reduction {
        Reduction::Mean => Reduction::Sum,
        // The first true is that of the greatest.
        Reduction::Any | Reduction::ArgMax => Reduction::Max,
        Reduction::All => Reduction::Min,
        other => other,
    }
}

/// Puts the identity in the place of each null, so that the other terms keep theirs.
fn skip_nulls(op: Reduction, terms: Graph<'static>, mask: Option<Graph<'static>>) -> Result<Graph<'static>> {
    let Some(is_valid) = mask else { return Ok(terms) };
    let identity = op.of_nothing(terms.dtype()).cast_to(terms.dtype());
    is_valid.select(terms, Graph::scalar(identity))
}

/// The reduction of a single value, which needs no pass over the rows.
fn reduce_one(
    reduction: Reduction,
    dtype: DType,
    term: Graph<'static>,
    validity: Validity<'static>,
) -> Result<Term<'static>> {
    let zero = Graph::scalar(Scalar::U8(0).cast_to(dtype));
    let value = match reduction {
        // A sum starts from +0, which turns -0 into +0.
        Reduction::Sum | Reduction::Mean => term.cast(dtype)?.binary(BinaryOp::Add, zero)?,
        Reduction::ArgMax => spread(zero, term)?,
        _ => term.cast(dtype)?,
    };
    Ok(Term { validity: if has_identity(reduction) { Validity::default() } else { validity }, ..Term::plain(value) })
}
