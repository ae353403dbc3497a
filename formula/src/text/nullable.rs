//! Running a parsed program on columns that may hold nulls.
//!
//! Each operand has a value and a validity. The value is computed in every row, from whatever lies under a null.

use std::collections::BTreeSet;

use twinpath_core::backend::{BinaryOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result};

use super::Formula;
use super::build::{call_elementwise, located};
use super::function::{Function, Reduction};
use super::operand::{Operand, Operator};
use super::parser::{Action, Instruction};
use super::typing::arithmetic_type;
use crate::columns::Slot;

/// The rows that are not null: those where all these inputs are valid, and the computed mask is true.
///
/// Most expressions need no mask, and their nulls then come from the inputs' bitmaps with no work on a device.
#[derive(Clone, Default)]
pub(crate) struct Validity {
    pub(crate) inputs: BTreeSet<usize>,
    pub(crate) computed: Option<Graph<'static>>,
}

impl Validity {
    pub(crate) fn computed(mask: Graph<'static>) -> Self {
        Self { inputs: BTreeSet::new(), computed: Some(mask) }
    }

    /// All of it as one bool, unless every row is valid.
    pub(crate) fn mask(&self) -> Result<Option<Graph<'static>>> {
        let inputs = self.inputs.iter().map(|&input| Slot::validity(input).graph());
        inputs.map(Some).try_fold(self.computed.clone(), both)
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
fn both(left: Option<Graph<'static>>, right: Option<Graph<'static>>) -> Result<Option<Graph<'static>>> {
    match (left, right) {
        (Some(left), Some(right)) => left.binary(BinaryOp::And, right).map(Some),
        (left, right) => Ok(left.or(right)),
    }
}

#[derive(Clone)]
pub(crate) struct Nullable<V = Graph<'static>> {
    pub(crate) value: V,
    pub(crate) validity: Validity,
}

/// What a formula's names and reductions stand for.
pub(crate) trait Scope {
    /// The column of this name, if there is one.
    fn column(&self, name: &str) -> Result<Option<Nullable>>;

    /// The reduction that is written as `text`. Its terms are cast to `dtype`, which is the result's type.
    fn reduce(&mut self, text: &str, reduction: Reduction, dtype: DType, terms: Nullable) -> Result<Nullable>;
}

type Item = Nullable<Operand<'static>>;

/// The names have been checked against `scope`.
pub(crate) fn build(formula: &Formula, scope: &mut dyn Scope) -> Result<Nullable> {
    let mut builder = Builder { text: &formula.text, scope, stack: Vec::new() };
    for instruction in &formula.program {
        let result = builder.run(instruction).map_err(|error| located(error, instruction, formula))?;
        builder.stack.push(result);
    }
    let Item { value, validity } = builder.pop();
    Ok(Nullable { value: value.into_graph(), validity })
}

struct Builder<'f> {
    text: &'f str,
    scope: &'f mut dyn Scope,
    stack: Vec<Item>,
}

impl Builder<'_> {
    fn pop(&mut self) -> Item {
        self.stack.pop().expect("the parser puts operands before their operation")
    }

    fn run(&mut self, Instruction { action, span }: &Instruction) -> Result<Item> {
        let literal = |literal| Item { value: Operand::Literal(literal), validity: Validity::default() };
        let typed = |Nullable { value, validity }| Item { value: Operand::Typed(value), validity };
        match *action {
            Action::Literal(value) => Ok(literal(value)),
            Action::Load { ref name, fallback } => {
                Ok(self.scope.column(name)?.map_or_else(|| literal(fallback.expect("the names were checked")), typed))
            }
            Action::Apply(operator) => {
                let right = self.pop();
                apply(self.pop(), operator, right)
            }
            Action::ApplyAndKeep(operator) => {
                let right = self.pop();
                let result = apply(self.pop(), operator, right.clone())?;
                self.stack.push(result);
                Ok(right)
            }
            Action::Call(Function::Where) => {
                let (if_false, if_true) = (self.pop(), self.pop());
                choose(self.pop(), if_true, if_false)
            }
            Action::Call(Function::Reduce(reduction)) => {
                let Item { value, validity } = self.pop();
                let kind = value.kind();
                let dtype = match reduction {
                    Reduction::Sum => arithmetic_type(kind, kind).sum_type(),
                    Reduction::Min | Reduction::Max => kind.dtype(),
                    Reduction::Mean => kind.dtype().mean_type(),
                };
                let terms = Nullable { value: value.into_graph(), validity };
                self.scope.reduce(&self.text[span.clone()], reduction, dtype, terms).map(typed)
            }
            Action::Call(function) => {
                let mut validities = Vec::new();
                let value = call_elementwise(function, || {
                    let argument = self.pop();
                    validities.push(argument.validity);
                    argument.value
                })?;
                Ok(Item { value, validity: validities.into_iter().try_fold(Validity::default(), Validity::and)? })
            }
        }
    }
}

fn apply(left: Item, operator: Operator, right: Item) -> Result<Item> {
    let validity = match operator {
        // Where the two are null together, neither can settle the result.
        Operator::And | Operator::Or if !left.validity.is_same(&right.validity) => {
            let is_settled = settles(&left, operator)?.binary(BinaryOp::Or, settles(&right, operator)?)?;
            let are_valid = left.validity.and(right.validity)?.mask()?.expect("one of them may be null");
            Validity::computed(are_valid.binary(BinaryOp::Or, is_settled)?)
        }
        _ => left.validity.and(right.validity)?,
    };
    Ok(Item { value: left.value.apply(operator, right.value)?, validity })
}

/// Where this operand decides alone: a false under `and`, a true under `or`.
fn settles(operand: &Item, operator: Operator) -> Result<Graph<'static>> {
    let truth = operand.value.clone().cast(DType::Bool)?;
    let decides = if operator == Operator::And { truth.unary(UnaryOp::Not)? } else { truth };
    match operand.validity.mask()? {
        Some(is_valid) => decides.binary(BinaryOp::And, is_valid),
        None => Ok(decides),
    }
}

/// A null condition counts as false, and only the value that is chosen needs to be valid.
fn choose(condition: Item, if_true: Item, if_false: Item) -> Result<Item> {
    let condition = match condition.validity.mask()? {
        Some(is_valid) => Operand::Typed(condition.value.cast(DType::Bool)?.binary(BinaryOp::And, is_valid)?),
        None => condition.value,
    };
    let validity = if if_true.validity.is_same(&if_false.validity) {
        if_true.validity
    } else {
        let mask = |item: &Item| item.validity.mask().map(|mask| mask.unwrap_or_else(|| Graph::scalar(true)));
        Validity::computed(condition.clone().cast(DType::Bool)?.select(mask(&if_true)?, mask(&if_false)?)?)
    };
    Ok(Item { value: condition.select(if_true.value, if_false.value)?, validity })
}
