//! The operators and functions, on literals and on arrays.

use std::cmp::Ordering;

use twinpath_core::backend::{BinaryOp, CompareOp, ReduceOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{__bail as bail, AnyArray, Complex, DType, Device, Result};

use super::function::{Part, Reduction};
use super::literal::{Literal, satisfies};
use super::typing::{Kind, arithmetic_type, common_type, float_type};

/// Each multiplication rounds, so past this exponent `pow` is the more accurate by far.
const LARGEST_MULTIPLIED_POWER: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Or,
    And,
    Compare(CompareOp),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone)]
pub(super) enum Operand<'a> {
    Literal(Literal),
    Typed(Graph<'a>),
}

impl<'a> Operand<'a> {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Literal(literal) => Kind::Literal(*literal),
            Self::Typed(graph) => Kind::Typed(graph.dtype()),
        }
    }

    pub(super) fn into_graph(self) -> Graph<'a> {
        match self {
            Self::Literal(literal) => Graph::scalar(literal.alone()),
            Self::Typed(graph) => graph,
        }
    }

    /// The cast that the text asks for, which rounds arithmetic on halves.
    pub(super) fn cast(self, dtype: DType) -> Result<Graph<'a>> {
        match self {
            // Through the graph, which keeps a real operand real, and refuses to drop an imaginary part.
            Self::Literal(literal) if literal.is_complex() && !dtype.is_complex() => self.into_graph().cast(dtype),
            Self::Literal(literal) if !literal.is_complex() && dtype.is_complex() => {
                self.cast(dtype.part_type())?.cast(dtype)
            }
            Self::Literal(literal) => Ok(Graph::scalar(literal.to_scalar(dtype))),
            Self::Typed(graph) => graph.cast(dtype),
        }
    }

    /// The cast that a typing rule asks for.
    fn promote(self, dtype: DType) -> Result<Graph<'a>> {
        match self {
            Self::Typed(graph) if graph.dtype() == dtype => Ok(graph),
            other => other.cast(dtype),
        }
    }

    pub(super) fn unary(self, op: UnaryOp) -> Result<Self> {
        let kind = self.kind();
        let dtype = match (kind, op) {
            (Kind::Literal(literal), _) => return literal.unary(op).map(Self::Literal),
            (_, UnaryOp::Not) => DType::Bool,
            (Kind::Typed(dtype), _) if !kind.is_whole() => dtype,
            (_, UnaryOp::Floor | UnaryOp::Ceil) | (Kind::Typed(DType::U64), UnaryOp::Abs) => return Ok(self),
            (_, UnaryOp::Neg | UnaryOp::Abs) => DType::I64,
            _ => DType::F64,
        };
        self.promote(dtype)?.unary(op).map(Self::Typed)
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
            (Self::Typed(graph), Part::Imag) => {
                Self::Typed(graph.cast(dtype.complex_type())?.imag_part()?.cast(dtype.part_type())?)
            }
            (Self::Typed(graph), Part::Real) if dtype.is_complex() => Self::Typed(graph.real_part()?),
            (Self::Typed(graph), Part::Conjugate) if dtype.is_complex() => Self::Typed(graph.conjugate()?),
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
        self.promote(dtype)?.compose(imag.promote(dtype)?).map(Self::Typed)
    }

    pub(super) fn apply(self, operator: Operator, other: Self) -> Result<Self> {
        let (left, right) = (self.kind(), other.kind());
        if let (Kind::Literal(left), Kind::Literal(right)) = (left, right) {
            return left.apply(operator, right).map(Self::Literal);
        }
        let graph = match operator {
            Operator::Or => self.binary(BinaryOp::Or, other, DType::Bool),
            Operator::And => self.binary(BinaryOp::And, other, DType::Bool),
            Operator::Compare(op) => self.compare(op, other),
            Operator::Add => self.binary(BinaryOp::Add, other, arithmetic_type(left, right)),
            Operator::Subtract => self.binary(BinaryOp::Sub, other, arithmetic_type(left, right)),
            Operator::Multiply => self.binary(BinaryOp::Mul, other, arithmetic_type(left, right)),
            Operator::Divide => self.binary(BinaryOp::Div, other, float_type(left, right)),
            Operator::Power => self.power(other),
        };
        graph.map(Self::Typed)
    }

    fn binary(self, op: BinaryOp, other: Self, dtype: DType) -> Result<Graph<'a>> {
        self.promote(dtype)?.binary(op, other.promote(dtype)?)
    }

    fn compare(self, op: CompareOp, other: Self) -> Result<Graph<'a>> {
        if let Some(dtype) = common_type(self.kind(), other.kind()) {
            return self.promote(dtype)?.compare(op, other.promote(dtype)?);
        }
        // One is a u64. A negative value of the other settles it, and any other fits a u64.
        let (signed, order_if_negative) = match self.kind().dtype() {
            DType::U64 => (other.clone(), Ordering::Greater),
            _ => (self.clone(), Ordering::Less),
        };
        let is_negative = signed.promote(DType::I64)?.compare(CompareOp::Less, Graph::scalar(0_i64))?;
        let unsigned = self.promote(DType::U64)?.compare(op, other.promote(DType::U64)?)?;
        is_negative.select(Graph::scalar(satisfies(op, Some(order_if_negative))), unsigned)
    }

    fn power(self, exponent: Self) -> Result<Graph<'a>> {
        let (base, power) = (self.kind(), exponent.kind());
        let dtype = float_type(base, power);
        let literal = match power {
            Kind::Literal(literal) if !literal.is_complex() => literal,
            _ => return self.binary(BinaryOp::Pow, exponent, dtype),
        };
        let value = literal.to_f64();
        match literal.as_integer().map(i64::try_from) {
            Some(Ok(whole @ 0..)) if base.is_whole() => self.promote(arithmetic_type(base, power))?.powi(whole),
            _ if value.fract() == 0.0 && value.abs() <= LARGEST_MULTIPLIED_POWER => {
                self.promote(dtype)?.powi(value as i64)
            }
            _ if value == 0.5 => self.promote(dtype)?.unary(UnaryOp::Sqrt),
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
        let (op, comparison, mixed_type) = match wanted {
            Ordering::Less => (BinaryOp::Min, CompareOp::Less, DType::I64),
            _ => (BinaryOp::Max, CompareOp::Greater, DType::U64),
        };
        let graph = match common_type(left, right) {
            Some(dtype) => self.binary(op, other, dtype),
            // Of a u64 and a signed integer, the lesser fits an i64 and the greater a u64.
            None => (self.clone().compare(comparison, other.clone())?)
                .select(self.promote(mixed_type)?, other.promote(mixed_type)?),
        };
        graph.map(Self::Typed)
    }

    /// `self` is the condition.
    pub(super) fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        if let (Self::Literal(condition), Self::Literal(if_true), Self::Literal(if_false)) =
            (&self, &if_true, &if_false)
        {
            return Ok(Self::Literal(if_true.or_else(condition.is_true(), *if_false)));
        }
        let Some(dtype) = common_type(if_true.kind(), if_false.kind()) else {
            bail!(Type, "where: no integer type holds both a u64 and a negative value; cast with `i64` or `f64`");
        };
        self.promote(DType::Bool)?.select(if_true.promote(dtype)?, if_false.promote(dtype)?).map(Self::Typed)
    }

    pub(super) fn reduce(self, reduction: Reduction, device: &Device) -> Result<Self> {
        let kind = self.kind();
        let result: AnyArray = match reduction {
            // Signed like other arithmetic, so that the difference of two counts can be negative.
            Reduction::Sum => self.promote(arithmetic_type(kind, kind))?.sum(device),
            Reduction::Min => self.into_graph().extreme(device, ReduceOp::Min),
            Reduction::Max => self.into_graph().extreme(device, ReduceOp::Max),
            Reduction::Mean => self.into_graph().mean(device),
        }?;
        Ok(Self::Typed(Graph::owned(result)))
    }
}
