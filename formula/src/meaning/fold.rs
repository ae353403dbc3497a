//! Arithmetic among literals, which gives more of the same.

use std::cmp::Ordering;

use twinpath_core::backend::{CompareOp, UnaryOp};
use twinpath_core::{__bail as bail, Complex, DType, Result};

use super::check::Checks;
use crate::range::saturating_power;
use crate::syntax::literal::{Literal, TOO_LARGE};
use crate::syntax::operator::Operator;

impl Literal {
    pub(super) fn unary(self, op: UnaryOp, checks: &mut Checks<'_, '_>) -> Result<Self> {
        if let Self::Complex(value) = self {
            return Ok(match op {
                UnaryOp::Not => Self::Bool(!self.is_true()),
                UnaryOp::Neg => Self::Complex(-value),
                UnaryOp::Abs => Self::float(value.norm()),
                UnaryOp::Sqrt => Self::Complex(value.sqrt()),
                UnaryOp::Exp => Self::Complex(value.exp()),
                _ => bail!(Type, "this function does not take complex numbers; take their `real`, `imag` or `abs`"),
            });
        }
        let value = self.to_f64();
        Ok(match (op, self.as_integer()) {
            (UnaryOp::Not, _) => Self::Bool(!self.is_true()),
            (UnaryOp::Neg, Some(whole)) => checked(-whole, checks)?,
            (UnaryOp::Abs, Some(whole)) => Self::Integer(whole.abs()),
            (UnaryOp::Floor | UnaryOp::Ceil, Some(_)) => self,
            (UnaryOp::Neg, None) => Self::Float { double: -value, single: -self.to_scalar(DType::F32).cast::<f32>() },
            (UnaryOp::Abs, None) => Self::float(value.abs()),
            (UnaryOp::Floor, None) => Self::float(value.floor()),
            (UnaryOp::Ceil, None) => Self::float(value.ceil()),
            (UnaryOp::Sqrt, _) => Self::float(value.sqrt()),
            (UnaryOp::Exp, _) => Self::float(value.exp()),
            (UnaryOp::Log, _) => Self::float(value.ln()),
            (UnaryOp::Sin, _) => Self::float(value.sin()),
            (UnaryOp::Cos, _) => Self::float(value.cos()),
            (UnaryOp::Tanh, _) => Self::float(value.tanh()),
            (UnaryOp::Sigmoid, _) => Self::float(1.0 / (1.0 + (-value).exp())),
            _ => bail!(Unsupported, "text expressions lack {op:?}"),
        })
    }

    pub(super) fn apply(self, operator: Operator, other: Self, checks: &mut Checks<'_, '_>) -> Result<Self> {
        if self.is_complex() || other.is_complex() {
            return self.apply_complex(operator, other);
        }
        let (left, right) = (self.to_f64(), other.to_f64());
        Ok(match (operator, self.as_integer().zip(other.as_integer())) {
            (Operator::And, _) => Self::Bool(self.is_true() && other.is_true()),
            (Operator::Or, _) => Self::Bool(self.is_true() || other.is_true()),
            (Operator::Compare(op), Some((left, right))) => Self::Bool(satisfies(op, Some(left.cmp(&right)))),
            (Operator::Compare(op), None) => Self::Bool(satisfies(op, left.partial_cmp(&right))),
            (Operator::Add, Some((left, right))) => checked(left.saturating_add(right), checks)?,
            (Operator::Subtract, Some((left, right))) => checked(left.saturating_sub(right), checks)?,
            (Operator::Multiply, Some((left, right))) => checked(left.saturating_mul(right), checks)?,
            (Operator::Power, Some((base, exponent @ 0..))) => {
                checked(saturating_power(base, exponent as u64), checks)?
            }
            (Operator::Add, None) => Self::float(left + right),
            (Operator::Subtract, None) => Self::float(left - right),
            (Operator::Multiply, None) => Self::float(left * right),
            (Operator::Divide, _) => Self::float(left / right),
            (Operator::Power, _) => Self::float(left.powf(right)),
        })
    }

    fn apply_complex(self, operator: Operator, other: Self) -> Result<Self> {
        let [left, right] = [self, other].map(|literal| literal.alone().cast::<Complex<f64>>());
        Ok(match operator {
            Operator::And => Self::Bool(self.is_true() && other.is_true()),
            Operator::Or => Self::Bool(self.is_true() || other.is_true()),
            Operator::Compare(CompareOp::Equal) => Self::Bool(left == right),
            Operator::Compare(CompareOp::NotEqual) => Self::Bool(left != right),
            Operator::Compare(_) => bail!(Type, "complex numbers have no order; take their `real`, `imag` or `abs`"),
            Operator::Add => Self::Complex(left + right),
            Operator::Subtract => Self::Complex(left - right),
            Operator::Multiply => Self::Complex(left * right),
            Operator::Divide if !other.is_complex() => Self::Complex(left / right.re),
            Operator::Divide => {
                // The divisor is squared, so it is first brought near 1.
                let size = right.re.abs().max(right.im.abs());
                Self::Complex(left / size / (right / size))
            }
            Operator::Power => Self::Complex(match other.as_integer().map(i32::try_from) {
                Some(Ok(whole)) => left.powi(whole),
                _ => left.powc(right),
            }),
        })
    }

    /// The lesser or the greater, as `wanted`: NaN if either is, and -0 before 0.
    pub(super) fn extreme(self, wanted: Ordering, other: Self) -> Self {
        let (left, right) = (self.to_f64(), other.to_f64());
        let is_self = match self.as_integer().zip(other.as_integer()) {
            Some((left, right)) => left.cmp(&right) == wanted,
            None => left.is_nan() || (!right.is_nan() && left.total_cmp(&right) == wanted),
        };
        self.or_else(is_self, other)
    }

    /// This one if `is_self`, else the other, as the wider of their kinds.
    pub(super) fn or_else(self, is_self: bool, other: Self) -> Self {
        let (chosen, rest) = if is_self { (self, other) } else { (other, self) };
        match (chosen, rest) {
            (_, Self::Complex(_)) => Self::Complex(chosen.alone().cast()),
            (Self::Bool(_) | Self::Integer(_), Self::Float { .. }) => Self::float(chosen.to_f64()),
            (Self::Bool(value), Self::Integer(_)) => Self::Integer(value.into()),
            _ => chosen,
        }
    }
}

/// Whether a comparison holds for values in this order, where `None` stands for a NaN.
pub(super) fn satisfies(op: CompareOp, order: Option<Ordering>) -> bool {
    match op {
        CompareOp::Equal => order.is_some_and(Ordering::is_eq),
        CompareOp::NotEqual => order.is_none_or(Ordering::is_ne),
        CompareOp::Less => order.is_some_and(Ordering::is_lt),
        CompareOp::LessEqual => order.is_some_and(Ordering::is_le),
        CompareOp::Greater => order.is_some_and(Ordering::is_gt),
        CompareOp::GreaterEqual => order.is_some_and(Ordering::is_ge),
        _ => unreachable!("text has no {op:?}"),
    }
}

/// An overflow is a check that fails, as it may lie in a branch that is not taken.
fn checked(value: i128, checks: &mut Checks<'_, '_>) -> Result<Literal> {
    Literal::integer(value).map_or_else(|| checks.add(None, TOO_LARGE, &[]).map(|()| Literal::Integer(0)), Ok)
}
