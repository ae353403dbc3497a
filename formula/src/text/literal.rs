//! Numbers that have no type yet, and arithmetic among them, which gives more of the same.

use std::cmp::Ordering;
use std::f64::consts::PI;

use twinpath_core::backend::{CompareOp, UnaryOp};
use twinpath_core::{__bail as bail, Complex, DType, Result, Scalar};

use super::Formula;
use super::mistake::quoted;
use super::operand::Operator;
use super::parser::Action;
use super::typing::holds;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal {
    Bool(bool),
    /// Within i64 or u64.
    Integer(i128),
    /// Decimal text that reached f32 by way of f64 would be rounded twice.
    Float {
        double: f64,
        single: f32,
    },
    Complex(Complex<f64>),
}

/// What these names mean unless an input has them.
pub(super) const CONSTANTS: &[(&str, Literal)] = &[
    ("pi", Literal::float(PI)),
    ("inf", Literal::float(f64::INFINITY)),
    ("nan", Literal::float(f64::NAN)),
    ("true", Literal::Bool(true)),
    ("false", Literal::Bool(false)),
    ("True", Literal::Bool(true)),
    ("False", Literal::Bool(false)),
];

impl Formula {
    /// The same formula with a number in the place of a name, typed as if the text held it. For the Python module.
    #[doc(hidden)]
    #[must_use]
    pub fn with_literal(mut self, name: &str, value: Scalar) -> Self {
        let literal = match value.dtype() {
            DType::Bool => Literal::Bool(value.cast()),
            dtype if dtype.is_signed_integer() => Literal::Integer(value.cast::<i64>().into()),
            dtype if dtype.is_integer() => Literal::Integer(value.cast::<u64>().into()),
            dtype if dtype.is_float() => Literal::float(value.cast()),
            _ => Literal::Complex(value.cast()),
        };
        for instruction in &mut self.program {
            if matches!(&instruction.action, Action::Load { name: own, .. } if own == name) {
                instruction.action = Action::Literal(literal);
            }
        }
        self
    }
}

impl Literal {
    pub(super) const fn float(double: f64) -> Self {
        Self::Float { double, single: double as f32 }
    }

    /// `None` is an overflow.
    fn integer(value: Option<i128>) -> Result<Self> {
        match value {
            Some(value) if holds(DType::I64, value) || holds(DType::U64, value) => Ok(Self::Integer(value)),
            _ => bail!(Expression, "this integer does not fit in 64 bits; use a float, as in `1e20` or `2.0 ** 70`"),
        }
    }

    pub(super) fn constant(name: &str) -> Option<Self> {
        CONSTANTS.iter().find(|&&(known, _)| known == name).map(|&(_, value)| value)
    }

    /// `text` starts with a digit or a point.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let is_digit = |character: char| character.is_ascii_digit();
        let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
        let digits = if text.match_indices('_').all(between_digits) { text.replace('_', "") } else { text.to_owned() };
        if let Some(Ok(imag)) = digits.strip_suffix(['j', 'J']).map(str::parse) {
            return Ok(Self::Complex(Complex::new(0.0, imag)));
        }
        if digits.chars().all(is_digit) {
            return Self::integer(digits.parse().ok()).map_err(|error| error.to_string());
        }
        match (digits.parse(), digits.parse()) {
            (Ok(double), Ok(single)) => Ok(Self::Float { double, single }),
            _ => Err(format!(
                "{} is not a number; a product needs `*`, and a name that starts with a digit needs backquotes",
                quoted(text)
            )),
        }
    }

    /// The value in the type that it has when it meets no other: bool, i64, u64 past that, f64 or cf64.
    pub(super) fn alone(self) -> Scalar {
        match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => i64::try_from(value).map_or(Scalar::U64(value as u64), Scalar::I64),
            Self::Float { double, .. } => double.into(),
            Self::Complex(value) => value.into(),
        }
    }

    pub(super) fn to_scalar(self, dtype: DType) -> Scalar {
        match self {
            Self::Float { single, .. } if dtype == DType::F32 => single.into(),
            _ => self.alone().cast_to(dtype),
        }
    }

    pub(super) fn as_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            Self::Float { .. } | Self::Complex(_) => None,
        }
    }

    pub(super) fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    pub(super) fn to_f64(self) -> f64 {
        self.alone().cast()
    }

    pub(super) fn is_true(self) -> bool {
        self.alone().cast()
    }

    pub(super) fn unary(self, op: UnaryOp) -> Result<Self> {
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
            (UnaryOp::Neg, Some(whole)) => Self::integer(Some(-whole))?,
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

    pub(super) fn apply(self, operator: Operator, other: Self) -> Result<Self> {
        if self.is_complex() || other.is_complex() {
            return self.apply_complex(operator, other);
        }
        let (left, right) = (self.to_f64(), other.to_f64());
        Ok(match (operator, self.as_integer().zip(other.as_integer())) {
            (Operator::And, _) => Self::Bool(self.is_true() && other.is_true()),
            (Operator::Or, _) => Self::Bool(self.is_true() || other.is_true()),
            (Operator::Compare(op), Some((left, right))) => Self::Bool(satisfies(op, Some(left.cmp(&right)))),
            (Operator::Compare(op), None) => Self::Bool(satisfies(op, left.partial_cmp(&right))),
            (Operator::Add, Some((left, right))) => Self::integer(left.checked_add(right))?,
            (Operator::Subtract, Some((left, right))) => Self::integer(left.checked_sub(right))?,
            (Operator::Multiply, Some((left, right))) => Self::integer(left.checked_mul(right))?,
            (Operator::Power, Some((base, exponent @ 0..))) => {
                // Past 64, every base overflows but -1, 0 and 1, for which only the parity matters.
                Self::integer(base.checked_pow(exponent.min(64 + exponent % 2) as u32))?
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
