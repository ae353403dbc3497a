//! An operand with its nulls and its checks.
//!
//! The value is computed everywhere, also from what lies under a null or in a branch that is not taken. So a check
//! is narrowed to the places where the value matters.

use std::collections::BTreeSet;

use twinpath_core::backend::{BinaryOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result};

use super::check::{Check, Checks};
use super::functions::select;
use super::operand::{Operand, spread};
use super::operators::apply;
use crate::slot::Slot;
use crate::syntax::operator::Operator;

/// The rows that are not null: those where all these inputs are valid, and the computed mask is true.
///
/// Most expressions need no mask, and their nulls then come from the inputs' bitmaps with no work on a device.
#[derive(Clone, Default)]
pub(crate) struct Validity<'a> {
    pub(crate) inputs: BTreeSet<usize>,
    pub(crate) computed: Option<Graph<'a>>,
}

impl<'a> Validity<'a> {
    pub(crate) fn computed(mask: Graph<'a>) -> Self {
        Self { inputs: BTreeSet::new(), computed: Some(mask) }
    }

    /// All of it as one bool, unless every row is valid.
    pub(crate) fn mask(&self) -> Result<Option<Graph<'a>>> {
        let inputs = self.inputs.iter().map(|&input| Slot::validity(input).graph());
        inputs.map(Some).try_fold(self.computed.clone(), both)
    }

    fn mask_or_true(&self) -> Result<Graph<'a>> {
        Ok(self.mask()?.unwrap_or_else(|| Graph::scalar(true)))
    }

    fn and(mut self, other: Self) -> Result<Self> {
        self.inputs.extend(other.inputs);
        Ok(Self { inputs: self.inputs, computed: both(self.computed, other.computed)? })
    }

    fn is_same(&self, other: &Self) -> bool {
        self.inputs == other.inputs && self.computed.is_none() && other.computed.is_none()
    }
}

/// `None` is true.
fn both<'a>(left: Option<Graph<'a>>, right: Option<Graph<'a>>) -> Result<Option<Graph<'a>>> {
    match (left, right) {
        (Some(left), Some(right)) => left.binary(BinaryOp::And, right).map(Some),
        (left, right) => Ok(left.or(right)),
    }
}

/// The validity and the checks read nothing that the value does not, so all three are known at the same time.
#[derive(Clone)]
pub(crate) struct Term<'a> {
    pub(crate) value: Operand<'a>,
    pub(crate) validity: Validity<'a>,
    /// Those of an operand come before those of what is computed from it.
    pub(crate) checks: Vec<Check<'a>>,
}

impl<'a> Term<'a> {
    /// With no nulls, and nothing to check.
    pub(crate) fn plain(value: impl Into<Operand<'a>>) -> Self {
        Self { value: value.into(), validity: Validity::default(), checks: Vec::new() }
    }

    /// A function that gives a null where any operand has one.
    pub(super) fn strict<'t>(
        operands: impl IntoIterator<Item = Self>,
        mut new: Checks<'a, 't>,
        function: impl FnOnce(&[Operand<'a>], &mut Checks<'a, 't>) -> Result<Operand<'a>>,
    ) -> Result<Self> {
        let (mut values, mut validities, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for term in operands {
            values.push(term.value);
            validities.push(term.validity);
            checks.extend(term.checks);
        }
        let value = function(&values, &mut new)?;
        let validity = validities.into_iter().try_fold(Validity::default(), Validity::and)?;
        checks.extend(narrowed(new.list, || Ok(validity.mask()?.map(Operand::from)))?);
        Ok(Self { value, validity, checks })
    }

    pub(super) fn apply(self, operator: Operator, mut right: Self, new: Checks<'a, '_>) -> Result<Self> {
        let mut validity = None;
        if matches!(operator, Operator::And | Operator::Or) {
            // As in Python, the right side cannot fail where the left one settles the result.
            right.checks = narrowed(right.checks, || opposite(self.settles(operator)?).map(Some))?;
            // Where the two are null together, neither can settle the result.
            if !self.validity.is_same(&right.validity) {
                let [by_left, by_right] = [&self, &right].map(|term| term.settles(operator)?.promote(DType::Bool));
                let are_valid = self.validity.clone().and(right.validity.clone())?.mask_or_true()?;
                validity = Some(are_valid.binary(BinaryOp::Or, by_left?.binary(BinaryOp::Or, by_right?)?)?);
            }
        }
        let result = Self::strict([self, right], new, |both, checks| apply(&both[0], operator, &both[1], checks))?;
        Ok(Self { validity: validity.map_or(result.validity, Validity::computed), ..result })
    }

    /// Where this operand decides alone: a false under `and`, a true under `or`.
    fn settles(&self, operator: Operator) -> Result<Operand<'a>> {
        self.and_valid(if operator == Operator::And { opposite(self.value.clone())? } else { self.value.clone() })
    }

    fn and_valid(&self, condition: Operand<'a>) -> Result<Operand<'a>> {
        match self.validity.mask()? {
            Some(is_valid) => condition.promote(DType::Bool)?.binary(BinaryOp::And, is_valid).map(Operand::from),
            None => Ok(condition),
        }
    }

    /// `self` is the condition, in which a null counts as false. Only the value that is chosen needs to be valid.
    pub(super) fn choose(self, if_true: Self, if_false: Self) -> Result<Self> {
        let (condition, mut checks) = (self.and_valid(self.value.clone())?, self.checks);
        let value = select(&condition, &if_true.value, &if_false.value)?;
        checks.extend(narrowed(if_true.checks, || Ok(Some(condition.clone())))?);
        checks.extend(narrowed(if_false.checks, || opposite(condition.clone()).map(Some))?);
        let validity = if if_true.validity.is_same(&if_false.validity) {
            if_true.validity
        } else {
            let (if_true, if_false) = (if_true.validity.mask_or_true()?, if_false.validity.mask_or_true()?);
            Validity::computed(condition.promote(DType::Bool)?.select(if_true, if_false)?)
        };
        Ok(Self { value, validity, checks })
    }

    /// True where this is null.
    pub(super) fn nulls(self) -> Result<Self> {
        let is_null = spread(self.validity.mask_or_true()?.unary(UnaryOp::Not)?, self.value.into_graph())?;
        Ok(Self { checks: self.checks, ..Self::plain(is_null) })
    }

    /// This where it is valid, else `other`.
    pub(super) fn or_else(self, other: Self) -> Result<Self> {
        let is_valid = self.validity.mask()?.map_or(Operand::Literal(true.into()), Operand::from);
        Self::plain(is_valid).choose(Self { validity: Validity::default(), ..self }, other)
    }
}

fn opposite(condition: Operand<'_>) -> Result<Operand<'_>> {
    match condition {
        Operand::Literal(literal) => Ok(Operand::Literal((!literal.is_true()).into())),
        typed => typed.convert(DType::Bool)?.unary(UnaryOp::Not).map(Operand::from),
    }
}

/// The checks, failing only where a condition holds. `None` holds everywhere.
fn narrowed<'a>(
    checks: Vec<Check<'a>>,
    condition: impl FnOnce() -> Result<Option<Operand<'a>>>,
) -> Result<Vec<Check<'a>>> {
    if checks.is_empty() {
        return Ok(checks);
    }
    match condition()? {
        None => Ok(checks),
        Some(Operand::Literal(literal)) => Ok(if literal.is_true() { checks } else { Vec::new() }),
        Some(typed) => {
            let matters = typed.convert(DType::Bool)?;
            checks.into_iter().map(|check| check.only_where(&matters)).collect()
        }
    }
}
