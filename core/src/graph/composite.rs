//! Applying any function of the table, and the functions that are put together from other steps.

use smallvec::SmallVec;

use super::Graph;
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use crate::{DType, Scalar};

impl Graph<'_> {
    /// Applies a function to operands of one type.
    pub fn apply(function: Function, operands: impl IntoIterator<Item = Self>) -> Result<Self> {
        let operands: SmallVec<[Self; 3]> = operands.into_iter().collect();
        let (name, wanted, given) = (function.name(), function.operands(), operands.len());
        if given != wanted {
            bail!(InvalidArgument, "{name} takes {wanted} operand{}, not {given}", if wanted == 1 { "" } else { "s" });
        }
        operands[0].check_suits(function.takes(operands[0].dtype), name)?;
        operands.iter().try_for_each(|other| operands[0].check_alike(other, name))?;
        let mut operands = operands.into_iter();
        let mut next = || operands.next().expect("they were counted");
        let first = next();
        match function {
            Function::Unary(op) => first.unary(op),
            Function::Binary(op) => first.binary(op, next()),
            Function::Compare(op) => first.compare(op, next()),
            Function::Composite(composite) => first.composite(composite, next),
        }
    }

    fn composite(self, composite: Composite, mut next: impl FnMut() -> Self) -> Result<Self> {
        let dtype = self.dtype;
        let number = |value: f64| Self::scalar(Scalar::F64(value).cast_to(dtype));
        match composite {
            Composite::Real if dtype.is_complex() => self.real_part(),
            Composite::Conj if dtype.is_complex() => self.conjugate(),
            Composite::Positive | Composite::Real | Composite::Conj => Ok(self),
            Composite::Imag => self.imag_part(),
            Composite::Square => self.powi(2),
            Composite::Reciprocal => self.powi(-1),
            Composite::IsNan => self.clone().compare(CompareOp::NotEqual, self),
            Composite::IsInf => self.beside_infinity(CompareOp::Equal, BinaryOp::Or),
            Composite::IsFinite => self.beside_infinity(CompareOp::Less, BinaryOp::And),
            Composite::SignBit => number(1.0).binary(BinaryOp::CopySign, self)?.compare(CompareOp::Less, number(0.0)),
            Composite::LogicalNot => self.unary(UnaryOp::Not),
            Composite::LogicalAnd => self.binary(BinaryOp::And, next()),
            Composite::LogicalOr => self.binary(BinaryOp::Or, next()),
            Composite::LogicalXor => self.binary(BinaryOp::Xor, next()),
            Composite::Clip => self.binary(BinaryOp::Max, next())?.binary(BinaryOp::Min, next()),
        }
    }

    /// Compares the size with infinity. The answers for the parts of a complex number are joined.
    fn beside_infinity(self, op: CompareOp, join: BinaryOp) -> Result<Self> {
        if self.dtype.is_complex() {
            let real = self.clone().real_part()?.beside_infinity(op, join)?;
            return real.binary(join, self.imag_part()?.beside_infinity(op, join)?);
        }
        let float = if self.dtype.is_float() { self } else { self.cast(DType::F32)? };
        let infinity = Self::scalar(Scalar::F64(f64::INFINITY).cast_to(float.dtype));
        float.unary(UnaryOp::Abs)?.compare(op, infinity)
    }
}
