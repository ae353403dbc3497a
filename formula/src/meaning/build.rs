//! Running a parsed program on a stack of terms.

use twinpath_core::{Error, ErrorKind, Result};

use super::check::{Checks, certain_failure};
use super::functions::{call, cast, complex};
use super::matrices::{matmul, transpose};
use super::operand::Operand;
use super::order::{quantile, scan, sort};
use super::reductions::{Scope, reduce, softmax};
use super::term::Term;
use crate::formula::Formula;
use crate::mistake::Mistake;
use crate::syntax::function::Function;
use crate::syntax::parser::{Action, Instruction};

/// The names have been checked against `scope`. The checks that are left depend on the data.
pub(crate) fn build<'a>(formula: &Formula, scope: &mut dyn Scope<'a>) -> Result<Term<'a>> {
    let mut builder = Builder { scope, stack: Vec::new() };
    for (index, instruction) in formula.program.iter().enumerate() {
        let new = Checks { text: &formula.text, span: instruction.whole.clone(), list: Vec::new() };
        let result = builder
            .run(&instruction.action, formula.is_in_isnull(index), new)
            .map_err(|error| located(error, instruction, formula))?;
        builder.stack.push(result);
    }
    let [result] = builder.pop();
    certain_failure(&result.checks).map_or(Ok(result), Err)
}

/// Shows an error under the instruction that caused it.
fn located(error: Error, instruction: &Instruction, formula: &Formula) -> Error {
    use ErrorKind::*;
    match error.kind() {
        Expression | Shape | OutOfRange | InvalidArgument | Type | Empty | TooLarge => {
            Mistake::caused_by(instruction.span.clone(), error).shown_in(&formula.text)
        }
        // The device's failures have no place in the text.
        _ => error,
    }
}

struct Builder<'s, 'a> {
    scope: &'s mut dyn Scope<'a>,
    stack: Vec<Term<'a>>,
}

impl<'a> Builder<'_, 'a> {
    /// In the order of the text.
    fn pop<const N: usize>(&mut self) -> [Term<'a>; N] {
        let mut terms = self.stack.drain(self.stack.len() - N..);
        std::array::from_fn(|_| terms.next().expect("the parser puts operands before their operation"))
    }

    fn run(&mut self, action: &Action, is_in_isnull: bool, new: Checks<'a, '_>) -> Result<Term<'a>> {
        let literal = |literal| Term::plain(Operand::Literal(literal));
        match *action {
            Action::Literal(value) => Ok(literal(value)),
            Action::Load { ref name, fallback } => {
                let input = if is_in_isnull { self.scope.nulls(name) } else { self.scope.input(name) };
                Ok(input?.unwrap_or_else(|| literal(fallback.expect("the names were checked"))))
            }
            Action::Apply(operator) => {
                let [left, right] = self.pop();
                left.apply(operator, right, new)
            }
            Action::ApplyAndKeep(operator) => {
                let [left, right] = self.pop();
                let kept = Term { value: right.value.clone(), validity: right.validity.clone(), checks: Vec::new() };
                self.stack.push(left.apply(operator, right, new)?);
                Ok(kept)
            }
            Action::Call(ref function) => self.call(function, new),
        }
    }

    fn call(&mut self, function: &Function, new: Checks<'a, '_>) -> Result<Term<'a>> {
        match *function {
            Function::Elementwise(function) => {
                let operands = self.stack.split_off(self.stack.len() - function.operands());
                Term::strict(operands, new, |operands, checks| call(function, operands, checks))
            }
            Function::Cast(dtype) => Term::strict(self.pop::<1>(), new, |only, checks| cast(&only[0], dtype, checks)),
            Function::Complex => Term::strict(self.pop::<2>(), new, |parts, _| complex(&parts[0], &parts[1])),
            Function::IsNull => {
                let [value] = self.pop();
                value.nulls()
            }
            Function::Coalesce => {
                let [value, otherwise] = self.pop();
                value.or_else(otherwise)
            }
            Function::Where => {
                let [condition, if_true, if_false] = self.pop();
                condition.choose(if_true, if_false)
            }
            Function::Reduce(reduction, ref along) => {
                let [terms] = self.pop();
                reduce(self.scope, reduction, along, terms, new)
            }
            Function::Scan(reduction, ref along) => {
                let [terms] = self.pop();
                scan(self.scope, reduction, along, terms, new)
            }
            Function::Sort(ref along) | Function::ArgSort(ref along) => {
                let [array] = self.pop();
                sort(self.scope, along, matches!(function, Function::ArgSort(_)), array)
            }
            Function::Median(ref along) => {
                let [array] = self.pop();
                quantile(self.scope, along, array, None)
            }
            Function::Quantile(ref along) => {
                let [array, q] = self.pop();
                quantile(self.scope, along, array, Some(q))
            }
            Function::MatMul => {
                let factors = self.pop();
                matmul(self.scope, factors, new)
            }
            Function::Transpose => {
                let [array] = self.pop();
                transpose(self.scope, array)
            }
            Function::Softmax(ref along) => {
                let [values] = self.pop();
                softmax(self.scope, along, values, &new)
            }
        }
    }
}
