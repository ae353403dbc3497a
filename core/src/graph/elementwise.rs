//! Applying elementwise functions to graphs, with the checks of their types.

use super::Graph;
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
        self.check_suits(op.takes(self.dtype), op.name())?;
        if op == UnaryOp::Abs && self.dtype.is_complex() {
            return self.part(|z| Op::Unary(op, z));
        }
        let mut graph = self.widened()?;
        graph.push(Op::Unary(op, graph.root()), graph.value_type())?;
        Ok(graph)
    }

    pub fn binary(self, op: BinaryOp, right: Self) -> Result<Self> {
        self.check_suits(op.takes(self.dtype), op.name())?;
        let mut graph = self.widened()?;
        let (left, dtype) = (graph.root(), graph.value_type());
        let right = graph.join_alike(right, op.name())?;
        graph.push(Op::Binary(op, left, right), dtype)?;
        Ok(graph)
    }

    pub fn compare(self, op: CompareOp, right: Self) -> Result<Self> {
        if !op.takes(self.dtype) {
            self.check_ordered(op.name())?;
        }
        let mut graph = self.widened()?;
        let left = graph.root();
        let right = graph.join_alike(right, op.name())?;
        graph.push(Op::Compare(op, left, right), DType::Bool)?;
        graph.dtype = DType::Bool;
        Ok(graph)
    }

    /// A function of these values and a number, which is cast to their type.
    pub(crate) fn by(self, op: BinaryOp, number: impl Into<Scalar>) -> Result<Self> {
        let number = Self::scalar(number.into().cast_to(self.dtype));
        self.binary(op, number)
    }

    /// The same for a comparison.
    pub(crate) fn is(self, op: CompareOp, number: impl Into<Scalar>) -> Result<Self> {
        let number = Self::scalar(number.into().cast_to(self.dtype));
        self.compare(op, number)
    }

    /// `self` is the condition.
    pub fn select(self, if_true: Self, if_false: Self) -> Result<Self> {
        self.check_suits(self.dtype == DType::Bool, "select")?;
        let mut graph = if_true.widened()?;
        let (if_true, dtype) = (graph.root(), graph.value_type());
        let if_false = graph.join_alike(if_false, "select")?;
        let condition = graph.join(self, "select")?;
        graph.push(Op::Select(condition, if_true, if_false), dtype)?;
        Ok(graph)
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Result<Self> {
        self.check_suits(self.dtype.is_float(), "mul_add")?;
        self.check_alike(&factor, "mul_add")?;
        self.check_alike(&addend, "mul_add")?;
        // The others join the longest, or a chain of these would copy itself for each link.
        let mut operands = [(0, self), (1, factor), (2, addend)];
        operands.sort_by_key(|(_, operand)| std::cmp::Reverse(operand.steps.len()));
        let [(_, longest), others @ ..] = operands;
        let mut graph = longest.widened()?;
        let (mut steps, dtype) = ([graph.root(); 3], graph.value_type());
        for (place, other) in others {
            steps[place] = graph.join(other.widened()?, "mul_add")?;
        }
        let [own, factor, addend] = steps;
        graph.push(Op::MulAdd(own, factor, addend), dtype)?;
        Ok(graph)
    }

    /// A whole power, by squaring and multiplying. A negative one is the reciprocal of that.
    pub fn powi(self, exponent: i64) -> Result<Self> {
        let dtype = self.dtype;
        let one = || Self::scalar(Scalar::U8(1).cast_to(dtype));
        self.check_suits(dtype != DType::Bool, "powi")?;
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
        self.check_suits(matches!(self.dtype, DType::F32 | DType::F64), "complex")?;
        let (re, im) = (self.root(), self.join_alike(imag, "complex")?);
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

    /// Gives a value of `dtype`'s arithmetic type that type, without rounding it yet.
    pub fn unrounded(self, dtype: DType) -> Self {
        assert_eq!(self.value_type(), dtype.arithmetic_type());
        Self { dtype, ..self }
    }

    /// Makes the value one that arithmetic can run on: f32 for a half. The graph's own type stays.
    #[inline]
    pub fn widened(self) -> Result<Self> {
        let dtype = self.dtype;
        Ok(Self { dtype, ..self.cast(dtype.arithmetic_type())? })
    }

    #[inline]
    pub(super) fn check_suits(&self, suits: bool, name: &str) -> Result<()> {
        if !suits && self.dtype.is_complex() {
            bail!(Type, "{name} does not take complex numbers; take their `real`, `imag` or `abs`");
        }
        if !suits {
            bail!(Type, "{name} does not take {}; cast it first", self.dtype);
        }
        Ok(())
    }

    pub fn check_ordered(&self, name: &str) -> Result<()> {
        if self.dtype.is_complex() {
            bail!(Type, "{name}: complex numbers have no order; take their `real`, `imag` or `abs`");
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_alike(&self, other: &Self, name: &str) -> Result<()> {
        if other.dtype != self.dtype {
            bail!(Type, "{name}: the operands are {} and {}; cast one of them", self.dtype, other.dtype);
        }
        Ok(())
    }

    fn join_alike(&mut self, other: Self, name: &str) -> Result<u16> {
        self.check_alike(&other, name)?;
        self.join(other.widened()?, name)
    }
}
