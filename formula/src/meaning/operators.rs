//! The operators between two operands.

use std::cmp::Ordering;

use twinpath_core::backend::{BinaryOp, CompareOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result};

use super::check::Checks;
use super::fold::{exactly, folded};
use super::integers;
use super::operand::Operand;
use super::typing::{Kind, common_type, float_type};
use crate::syntax::operator::Operator;

/// Each multiplication rounds, so past this exponent `pow` is the more accurate by far.
const LARGEST_MULTIPLIED_POWER: f64 = 16.0;

pub(super) fn apply<'a>(
    left: &Operand<'a>,
    operator: Operator,
    right: &Operand<'a>,
    checks: &mut Checks<'a, '_>,
) -> Result<Operand<'a>> {
    if let Some((left, right)) = left.literal_integer().zip(right.literal_integer())
        && let Some(result) = exactly(operator, left, right, checks)?
    {
        return Ok(Operand::Literal(result));
    }
    let kinds = [left.kind(), right.kind()];
    let binary = |op, dtype| left.promote(dtype)?.binary(op, right.promote(dtype)?).map(Operand::from);
    let mut arithmetic = |op| match op {
        _ if !kinds.into_iter().all(Kind::is_whole) => binary(op, float_type(&kinds)),
        BinaryOp::FloorDiv | BinaryOp::Rem => integers::division(op, left, right, checks),
        _ => integers::arithmetic(op, left, right, checks),
    };
    let result = match operator {
        Operator::Or => binary(BinaryOp::Or, DType::Bool),
        Operator::And => binary(BinaryOp::And, DType::Bool),
        Operator::Compare(op) => compare(left, op, right).map(Operand::from),
        Operator::Add => arithmetic(BinaryOp::Add),
        Operator::Subtract => arithmetic(BinaryOp::Sub),
        Operator::Multiply => arithmetic(BinaryOp::Mul),
        Operator::Divide => binary(BinaryOp::Div, float_type(&kinds)),
        Operator::FloorDivide => arithmetic(BinaryOp::FloorDiv),
        Operator::Remainder => arithmetic(BinaryOp::Rem),
        Operator::Power => power(left, right, checks),
    };
    Ok(folded(result?, &[left, right]))
}

pub(super) fn compare<'a>(left: &Operand<'a>, op: CompareOp, right: &Operand<'a>) -> Result<Graph<'a>> {
    let compare_as = |dtype| left.promote(dtype)?.compare(op, right.promote(dtype)?);
    if let Some(dtype) = common_type(left.kind(), right.kind()) {
        return compare_as(dtype);
    }
    // One is a u64. A negative value of the other settles it, and any other fits a u64.
    let (signed, order) =
        if left.kind().dtype() == DType::U64 { (right, Ordering::Greater) } else { (left, Ordering::Less) };
    let if_negative = match op {
        CompareOp::Less | CompareOp::LessEqual => order.is_lt(),
        CompareOp::Greater | CompareOp::GreaterEqual => order.is_gt(),
        _ => op == CompareOp::NotEqual,
    };
    let is_negative = signed.promote(DType::I64)?.compare(CompareOp::Less, Graph::scalar(0_i64))?;
    is_negative.select(Graph::scalar(if_negative), compare_as(DType::U64)?)
}

fn power<'a>(base: &Operand<'a>, exponent: &Operand<'a>, checks: &mut Checks<'a, '_>) -> Result<Operand<'a>> {
    if let Some(Ok(whole @ 0..)) = exponent.literal_integer().filter(|_| base.kind().is_whole()).map(i64::try_from) {
        return integers::power(base, whole, checks);
    }
    let dtype = float_type(&[base.kind(), exponent.kind()]);
    let constant = match exponent {
        Operand::Literal(literal) if !literal.is_complex() => Some(literal.to_f64()),
        _ => None,
    };
    let base = base.promote(dtype)?;
    let result = match constant {
        Some(value) if value.fract() == 0.0 && value.abs() <= LARGEST_MULTIPLIED_POWER => base.powi(value as i64),
        Some(0.5) => base.unary(UnaryOp::Sqrt),
        _ => base.binary(BinaryOp::Pow, exponent.promote(dtype)?),
    };
    result.map(Operand::from)
}
