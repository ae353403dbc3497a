//! Operations on literals alone, which give more of the same.

use twinpath_core::Result;

use super::check::Checks;
use super::operand::Operand;
use crate::range::{floor_div, saturating_power};
use crate::syntax::literal::{Literal, TOO_LARGE};
use crate::syntax::operator::Operator;

/// Integer arithmetic, if that is what this is. It has no type to overflow, only the 64 bits of a literal.
pub(super) fn exactly(
    operator: Operator,
    left: i128,
    right: i128,
    checks: &mut Checks<'_, '_>,
) -> Result<Option<Literal>> {
    let value = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left.saturating_mul(right),
        Operator::FloorDivide | Operator::Remainder if right == 0 => {
            checks.add(None, &format!("{left} is divided by zero"), &[]).map(|()| 0)?
        }
        Operator::FloorDivide => floor_div(left, right),
        Operator::Remainder => left - floor_div(left, right) * right,
        Operator::Power if right >= 0 => saturating_power(left, right as u64),
        Operator::Power | Operator::Divide | Operator::Or | Operator::And | Operator::Compare(_) => return Ok(None),
    };
    integer(value, checks).map(Some)
}

/// An overflow is a check that fails, as it may lie in a branch that is not taken.
pub(super) fn integer(value: i128, checks: &mut Checks<'_, '_>) -> Result<Literal> {
    Literal::integer(value).map_or_else(|| checks.add(None, TOO_LARGE, &[]).map(|()| Literal::Integer(0)), Ok)
}

/// The result as a literal if all its operands are, computed by the code that the backends run.
pub(super) fn folded<'a>(result: Operand<'a>, operands: &[&Operand<'a>]) -> Operand<'a> {
    match &result {
        Operand::Typed(graph, _) if operands.iter().all(|operand| matches!(operand, Operand::Literal(_))) => {
            graph.constant().map_or(result, |value| Operand::Literal(value.into()))
        }
        _ => result,
    }
}
