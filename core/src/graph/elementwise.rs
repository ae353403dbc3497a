//! Applying elementwise functions to graphs, with the checks of their types.

use super::{Graph, Named, name_of};
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, CompareOp, Op, UnaryOp};
use crate::{DType, Scalar};

impl Graph<'_> {
    /// Converts to `dtype`. A cast to a half always rounds, even from a half whose f32 value is not rounded yet.
    #[inline]
    pub fn cast(mut self, dtype: DType) -> Result<Self> {
        if self.dtype.is_complex() && !dtype.is_complex() && dtype != DType::Bool {
            bail!(Type, "{} is complex and does not convert to {dtype}; take its `real`, `imag` or `abs`", self.dtype);
        }
        if self.value_type() != dtype {
            self.push(Op::Cast(self.root()), dtype)?;
        }
        self.dtype = dtype;
        Ok(self)
    }

    pub fn unary(self, op: UnaryOp) -> Result<Self> {
        let suits = match op {
            UnaryOp::Neg | UnaryOp::Abs => self.dtype != DType::Bool,
            UnaryOp::Not => !self.dtype.part_type().is_float(),
            UnaryOp::Sqrt | UnaryOp::Exp => self.dtype.part_type().is_float(),
            _ => self.dtype.is_float(),
        };
        self.check_suits(suits, &op)?;
        if op == UnaryOp::Abs && self.dtype.is_complex() {
            return self.part(|z| Op::Unary(op, z));
        }
        let mut graph = self.widened()?;
        graph.push(Op::Unary(op, graph.root()), graph.value_type())?;
        Ok(graph)
    }

    pub fn binary(self, op: BinaryOp, right: Self) -> Result<Self> {
        let suits = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => self.dtype != DType::Bool,
            BinaryOp::Pow => self.dtype.is_float(),
            BinaryOp::Min | BinaryOp::Max => !self.dtype.is_complex(),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !self.dtype.part_type().is_float(),
            BinaryOp::Shl | BinaryOp::Shr => self.dtype.is_integer(),
        };
        self.check_suits(suits, &op)?;
        let mut graph = self.widened()?;
        let (left, dtype) = (graph.root(), graph.value_type());
        let right = graph.join_alike(right, &op)?;
        graph.push(Op::Binary(op, left, right), dtype)?;
        Ok(graph)
    }

    pub fn compare(self, op: CompareOp, right: Self) -> Result<Self> {
        if !matches!(op, CompareOp::Equal | CompareOp::NotEqual) {
            self.check_ordered(&op)?;
        }
        let mut graph = self.widened()?;
        let left = graph.root();
        let right = graph.join_alike(right, &op)?;
        graph.push(Op::Compare(op, left, right), DType::Bool)?;
        graph.dtype = DType::Bool;
        Ok(graph)
    }

    /// `self` is the condition.
    pub fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        self.check_suits(self.dtype == DType::Bool, &Named("select"))?;
        let mut graph = if_true.widened()?;
        let (if_true, dtype) = (graph.root(), graph.value_type());
        let if_false = graph.join_alike(if_false, &Named("select"))?;
        let condition = graph.join(self, &Named("select"))?;
        graph.push(Op::Select(condition, if_true, if_false), dtype)?;
        Ok(graph)
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Result<Self> {
        self.check_suits(self.dtype.is_float(), &Named("mul_add"))?;
        let mut graph = self.widened()?;
        let (own, dtype) = (graph.root(), graph.value_type());
        let factor = graph.join_alike(factor, &Named("mul_add"))?;
        let addend = graph.join_alike(addend, &Named("mul_add"))?;
        graph.push(Op::MulAdd(own, factor, addend), dtype)?;
        Ok(graph)
    }

    /// A whole power, by squaring and multiplying. A negative one is the reciprocal of that.
    pub fn powi(self, exponent: i64) -> Result<Self> {
        let dtype = self.dtype;
        let one = || Self::scalar(Scalar::U8(1).cast_to(dtype));
        self.check_suits(dtype != DType::Bool, &Named("powi"))?;
        if exponent == 0 {
            // The comparison only lends the result its shape and its device.
            return self.clone().compare(CompareOp::Equal, self)?.select(one(), one());
        }
        let mut graph = self.widened()?;
        let (base, value_type, magnitude) = (graph.root(), graph.value_type(), exponent.unsigned_abs());
        for bit in (0..magnitude.ilog2()).rev() {
            graph.push(Op::Binary(BinaryOp::Mul, graph.root(), graph.root()), value_type)?;
            if magnitude >> bit & 1 == 1 {
                graph.push(Op::Binary(BinaryOp::Mul, graph.root(), base), value_type)?;
            }
        }
        if exponent < 0 { one().binary(BinaryOp::Div, graph) } else { Ok(graph) }
    }

    /// The type must be complex, here and in the next two.
    pub fn real_part(self) -> Result<Self> {
        self.part(Op::RealPart)
    }

    pub fn imag_part(self) -> Result<Self> {
        self.part(Op::ImagPart)
    }

    pub fn conjugate(self) -> Result<Self> {
        self.clone().real_part()?.compose(self.imag_part()?.unary(UnaryOp::Neg)?)
    }

    /// `self` is the real part.
    pub fn compose(mut self, imag: Self) -> Result<Self> {
        self.check_suits(matches!(self.dtype, DType::F32 | DType::F64), &Named("complex"))?;
        let (re, im) = (self.root(), self.join_alike(imag, &Named("complex"))?);
        self.dtype = self.dtype.complex_type();
        self.push(Op::Compose(re, im), self.dtype)?;
        Ok(self)
    }

    /// A real function of a complex value.
    fn part(mut self, op: impl FnOnce(u16) -> Op) -> Result<Self> {
        self.dtype = self.dtype.part_type();
        self.push(op(self.root()), self.dtype)?;
        Ok(self)
    }

    /// Makes the value one that arithmetic can run on: f32 for a half. The graph's own type stays.
    #[inline]
    pub fn widened(self) -> Result<Self> {
        let dtype = self.dtype;
        Ok(Self { dtype, ..self.cast(dtype.arithmetic_type())? })
    }

    #[inline]
    fn check_suits(&self, suits: bool, op: &dyn std::fmt::Debug) -> Result<()> {
        if !suits && self.dtype.is_complex() {
            bail!(Type, "{} does not take complex numbers; take their `real`, `imag` or `abs`", name_of(op));
        }
        if !suits {
            bail!(Type, "{} does not take {}; cast it first", name_of(op), self.dtype);
        }
        Ok(())
    }

    pub fn check_ordered(&self, op: &dyn std::fmt::Debug) -> Result<()> {
        if self.dtype.is_complex() {
            bail!(Type, "{}: complex numbers have no order; take their `real`, `imag` or `abs`", name_of(op));
        }
        Ok(())
    }

    fn join_alike(&mut self, other: Self, op: &dyn std::fmt::Debug) -> Result<u16> {
        if other.dtype != self.dtype {
            bail!(Type, "{}: the operands are {} and {}; cast one of them", name_of(op), self.dtype, other.dtype);
        }
        self.join(other.widened()?, op)
    }
}
