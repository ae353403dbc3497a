//! Running a parsed program on its inputs, which gives a graph.

use std::cmp::Ordering;
use std::collections::HashMap;

use twinpath_core::graph::Graph;
use twinpath_core::{AnyView, Device, Error, ErrorKind, Result};

use super::Formula;
use super::function::Function;
use super::mistake::Mistake;
use super::operand::Operand;
use super::parser::{Action, Instruction};

/// The names have been checked against `inputs`.
pub(super) fn build<'a>(formula: &Formula, device: &Device, inputs: &HashMap<&str, AnyView<'a>>) -> Result<Graph<'a>> {
    let mut builder = Builder { text: &formula.text, device, inputs, stack: Vec::new(), reduced: HashMap::new() };
    for instruction in &formula.program {
        let result = builder.run(instruction).map_err(|error| located(error, instruction, formula))?;
        builder.stack.push(result);
    }
    Ok(builder.pop().into_graph())
}

/// Shows an error under the instruction that caused it.
pub(super) fn located(error: Error, instruction: &Instruction, formula: &Formula) -> Error {
    match error.kind() {
        ErrorKind::Expression | ErrorKind::Shape | ErrorKind::Type | ErrorKind::Empty | ErrorKind::TooLarge => {
            Mistake::caused_by(instruction.span.clone(), error).shown_in(&formula.text)
        }
        // The device's failures have no place in the text.
        _ => error,
    }
}

struct Builder<'f, 'a> {
    text: &'f str,
    device: &'f Device,
    inputs: &'f HashMap<&'f str, AnyView<'a>>,
    stack: Vec<Operand<'a>>,
    /// The result of each reduction by its text, so that a repeated one takes one pass.
    reduced: HashMap<&'f str, Operand<'a>>,
}

impl<'f, 'a> Builder<'f, 'a> {
    fn pop(&mut self) -> Operand<'a> {
        self.stack.pop().expect("the parser puts operands before their operation")
    }

    fn run(&mut self, Instruction { action, span }: &Instruction) -> Result<Operand<'a>> {
        match *action {
            Action::Literal(literal) => Ok(Operand::Literal(literal)),
            Action::Load { ref name, fallback } => match self.inputs.get(name.as_str()) {
                Some(view) => Ok(Operand::Typed(Graph::view(view.clone()))),
                None => Ok(Operand::Literal(fallback.expect("the names were checked"))),
            },
            Action::Apply(operator) => {
                let right = self.pop();
                self.pop().apply(operator, right)
            }
            Action::ApplyAndKeep(operator) => {
                let right = self.pop();
                let result = self.pop().apply(operator, right.clone())?;
                self.stack.push(result);
                Ok(right)
            }
            Action::Call(Function::Reduce(reduction)) => {
                let (text, values) = (&self.text[span.clone()], self.pop());
                if !self.reduced.contains_key(text) {
                    self.reduced.insert(text, values.reduce(reduction, self.device)?);
                }
                Ok(self.reduced[text].clone())
            }
            Action::Call(function) => call_elementwise(function, || self.pop()),
        }
    }
}

/// `pop` gives the arguments from the last to the first.
pub(super) fn call_elementwise<'a>(function: Function, mut pop: impl FnMut() -> Operand<'a>) -> Result<Operand<'a>> {
    let last = pop();
    match function {
        Function::Unary(op) => last.unary(op),
        Function::Cast(dtype) => last.cast(dtype).map(Operand::Typed),
        Function::Part(part) => last.part(part),
        Function::Complex => pop().compose(last),
        Function::Minimum => pop().extreme(Ordering::Less, last),
        Function::Maximum => pop().extreme(Ordering::Greater, last),
        Function::Clip => {
            let low = pop();
            pop().extreme(Ordering::Greater, low)?.extreme(Ordering::Less, last)
        }
        Function::Where => {
            let if_true = pop();
            pop().select(if_true, last)
        }
        Function::Reduce(_) => unreachable!("a reduction is not elementwise"),
    }
}
