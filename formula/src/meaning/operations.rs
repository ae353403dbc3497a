//! The operators and the elementwise functions, on literals and on arrays.

use std::cmp::Ordering;

use twinpath_core::backend::{BinaryOp, CompareOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{__bail as bail, Complex, DType, Result};

use super::check::Checks;
use super::fold::satisfies;
use super::integers;
use super::operand::Operand;
use super::typing::{Kind, common_type, float_type};
use crate::range::Range;
use crate::syntax::function::Part;
use crate::syntax::literal::Literal;
use crate::syntax::operator::Operator;

/// Each multiplication rounds, so past this exponent `pow` is the more accurate by far.
const LARGEST_MULTIPLIED_POWER: f64 = 16.0;

impl<'a> Operand<'a> {
    /// The cast that the text asks for.
    pub(super) fn cast(self, dtype: DType, checks: &mut Checks<'a, '_>) -> Result<Self> {
        if dtype.is_integer() { integers::cast(&self, dtype, checks) } else { self.convert(dtype).map(Self::from) }
    }

    pub(super) fn unary(self, op: UnaryOp, checks: &mut Checks<'a, '_>) -> Result<Self> {
        let kind = self.kind();
        let dtype = match (kind, op) {
            (Kind::Literal(literal), _) => return literal.unary(op, checks).map(Self::Literal),
            (_, UnaryOp::Not) => DType::Bool,
            (Kind::Typed(dtype), _) if !kind.is_whole() => dtype,
            (_, UnaryOp::Floor | UnaryOp::Ceil) => return Ok(self),
            (_, UnaryOp::Neg | UnaryOp::Abs) => return integers::with_sign(op, &self, checks),
            _ => DType::F64,
        };
        self.promote(dtype)?.unary(op).map(Self::from)
    }

    pub(super) fn part(self, part: Part) -> Result<Self> {
        let dtype = self.kind().dtype();
        Ok(match (self, part) {
            (Self::Literal(Literal::Complex(value)), _) => Self::Literal(match part {
                Part::Real => Literal::float(value.re),
                Part::Imag => Literal::float(value.im),
                Part::Conjugate => Literal::Complex(value.conj()),
            }),
            (Self::Literal(_), Part::Imag) => Self::Literal(Literal::Integer(0)),
            (Self::Typed(graph, _), Part::Imag) => {
                graph.cast(dtype.complex_type())?.imag_part()?.cast(dtype.part_type())?.into()
            }
            (Self::Typed(graph, _), Part::Real) if dtype.is_complex() => graph.real_part()?.into(),
            (Self::Typed(graph, _), Part::Conjugate) if dtype.is_complex() => graph.conjugate()?.into(),
            (real, _) => real,
        })
    }

    /// `self` is the real part.
    pub(super) fn compose(self, imag: Self) -> Result<Self> {
        let dtype = float_type(self.kind(), imag.kind());
        if dtype.is_complex() {
            bail!(Type, "complex: both parts must be real; for complex ones write `a + 1j*b`");
        }
        if let (Self::Literal(re), Self::Literal(im)) = (&self, &imag) {
            return Ok(Self::Literal(Literal::Complex(Complex::new(re.to_f64(), im.to_f64()))));
        }
        let dtype = dtype.arithmetic_type();
        self.promote(dtype)?.compose(imag.promote(dtype)?).map(Self::from)
    }

    pub(super) fn apply(self, operator: Operator, other: Self, checks: &mut Checks<'a, '_>) -> Result<Self> {
        let (left, right) = (self.kind(), other.kind());
        if let (Kind::Literal(left), Kind::Literal(right)) = (left, right) {
            return left.apply(operator, right, checks).map(Self::Literal);
        }
        let mut arithmetic = |op| match left.is_whole() && right.is_whole() {
            true => integers::arithmetic(op, &self, &other, checks),
            false => self.binary(op, &other, float_type(left, right)),
        };
        match operator {
            Operator::Or => self.binary(BinaryOp::Or, &other, DType::Bool),
            Operator::And => self.binary(BinaryOp::And, &other, DType::Bool),
            Operator::Compare(op) => self.compare(op, &other).map(Self::from),
            Operator::Add => arithmetic(BinaryOp::Add),
            Operator::Subtract => arithmetic(BinaryOp::Sub),
            Operator::Multiply => arithmetic(BinaryOp::Mul),
            Operator::Divide => self.binary(BinaryOp::Div, &other, float_type(left, right)),
            Operator::Power => self.power(&other, checks),
        }
    }

    fn binary(&self, op: BinaryOp, other: &Self, dtype: DType) -> Result<Self> {
        self.promote(dtype)?.binary(op, other.promote(dtype)?).map(Self::from)
    }

    fn compare(&self, op: CompareOp, other: &Self) -> Result<Graph<'a>> {
        if let Some(dtype) = common_type(self.kind(), other.kind()) {
            return self.promote(dtype)?.compare(op, other.promote(dtype)?);
        }
        // One is a u64. A negative value of the other settles it, and any other fits a u64.
        let (signed, order_if_negative) = match self.kind().dtype() {
            DType::U64 => (other, Ordering::Greater),
            _ => (self, Ordering::Less),
        };
        let is_negative = signed.promote(DType::I64)?.compare(CompareOp::Less, Graph::scalar(0_i64))?;
        let unsigned = self.promote(DType::U64)?.compare(op, other.promote(DType::U64)?)?;
        is_negative.select(Graph::scalar(satisfies(op, Some(order_if_negative))), unsigned)
    }

    fn power(&self, exponent: &Self, checks: &mut Checks<'a, '_>) -> Result<Self> {
        let (base, power) = (self.kind(), exponent.kind());
        let dtype = float_type(base, power);
        let literal = match power {
            Kind::Literal(literal) if !literal.is_complex() => literal,
            _ => return self.binary(BinaryOp::Pow, exponent, dtype),
        };
        let value = literal.to_f64();
        match literal.as_integer().map(i64::try_from) {
            Some(Ok(whole @ 0..)) if base.is_whole() => integers::power(self, whole, checks),
            _ if value.fract() == 0.0 && value.abs() <= LARGEST_MULTIPLIED_POWER => {
                self.promote(dtype)?.powi(value as i64).map(Self::from)
            }
            _ if value == 0.5 => self.promote(dtype)?.unary(UnaryOp::Sqrt).map(Self::from),
            _ => self.binary(BinaryOp::Pow, exponent, dtype),
        }
    }

    /// The lesser or the greater at each position, as `wanted`.
    pub(super) fn extreme(self, wanted: Ordering, other: Self) -> Result<Self> {
        let (left, right) = (self.kind(), other.kind());
        if let (Kind::Literal(left), Kind::Literal(right)) = (left, right)
            && !(left.is_complex() || right.is_complex())
        {
            return Ok(Self::Literal(left.extreme(wanted, right)));
        }
        let (op, comparison, mixed_type, range) = match wanted {
            Ordering::Less => {
                (BinaryOp::Min, CompareOp::Less, DType::I64, self.range().combine(other.range(), Ord::min))
            }
            _ => (BinaryOp::Max, CompareOp::Greater, DType::U64, self.range().combine(other.range(), Ord::max)),
        };
        let graph = match common_type(left, right) {
            Some(dtype) => self.promote(dtype)?.binary(op, other.promote(dtype)?),
            // Of a u64 and a signed integer, the lesser fits an i64 and the greater a u64.
            None => self.compare(comparison, &other)?.select(self.promote(mixed_type)?, other.promote(mixed_type)?),
        };
        Ok(Self::ranged(graph?, range))
    }

    /// `self` is the condition.
    pub(super) fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        if let (Self::Literal(condition), Self::Literal(if_true), Self::Literal(if_false)) =
            (&self, &if_true, &if_false)
        {
            return Ok(Self::Literal(if_true.or_else(condition.is_true(), *if_false)));
        }
        let Some(dtype) = common_type(if_true.kind(), if_false.kind()) else {
            bail!(Type, "no integer type holds both a u64 and a negative value; cast with `i64`, `u64` or `f64`");
        };
        let chosen = self.promote(DType::Bool)?.select(if_true.promote(dtype)?, if_false.promote(dtype)?)?;
        Ok(Self::ranged(chosen, Range::union(if_true.range(), if_false.range())))
    }
}
