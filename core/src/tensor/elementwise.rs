//! Elementwise functions with NumPy's promotion, and assignment.

use smallvec::SmallVec;

use super::defer::Outline;
use super::node::{Graphs, Tensor, each};
use super::operand::{Number, Operand, device_of};
use super::promotion::{family, result_type};
use crate::DType;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use crate::layout::broadcasts_to;

/// A function, and the type that its operands are cast to.
#[derive(Clone, Copy)]
struct Typed(Function, DType);

impl Typed {
    fn of(function: Function, operands: &[Operand]) -> Result<(Self, SmallVec<[Tensor; 3]>)> {
        use crate::ir::{BinaryOp::*, Composite::*, Function::*};
        let (device, common) =
            (device_of(function.name(), operands)?, result_type(operands.iter().map(Operand::typing)));
        let is_outside =
            |operand: &Operand| matches!(operand, Operand::Number(number) if number.to_scalar(common).is_err());
        let typed = match (function, common, operands) {
            (Composite(LogicalNot | LogicalAnd | LogicalOr | LogicalXor), ..) => Self(function, DType::Bool),
            (Binary(Add), DType::Bool, _) => Self(Binary(Or), common),
            (Binary(Mul), DType::Bool, _) => Self(Binary(And), common),
            (Binary(Div), ..) if family(common) < 2 => Self(function, DType::F64),
            (Binary(Pow), _, [base @ Operand::Tensor(_), Operand::Number(Number::Integer(2) | Number::Float(2.0))]) => {
                return Ok((Self(Composite(Square), common), [base.placed(device, common)?].into_iter().collect()));
            }
            (Compare(_), ..) if operands.iter().any(is_outside) => {
                // No element comes near the number, so an infinity compares alike.
                let place = |operand: &Operand| match *operand {
                    Operand::Number(Number::Integer(value)) => Operand::from(value as f64 * f64::INFINITY),
                    _ => operand.clone(),
                };
                return Self::of(function, &operands.iter().map(place).collect::<Vec<_>>());
            }
            (Binary(Sub) | Unary(UnaryOp::Neg) | Composite(Imag), ..) => Self(function, common),
            _ if function.takes(common) || family(common) >= 2 => Self(function, common),
            _ => Self(function, if function.takes(DType::I8) { DType::I8 } else { DType::F64 }),
        };
        Ok((typed, operands.iter().map(|operand| operand.placed(device, typed.1)).collect::<Result<_>>()?))
    }

    /// Of the most common operations, for which a trial would double the cost on small arrays.
    fn outline<'t>(self, operands: &[&'t Tensor]) -> Option<Outline<'t>> {
        let (Self(function, dtype), shape) =
            (self, operands.iter().map(|own| own.shape()).max_by_key(|own| own.len())?);
        let is_plain = matches!(function, Function::Unary(_) | Function::Binary(_))
            && matches!(dtype, DType::F32 | DType::F64)
            && function.takes(dtype)
            && function.operands() == operands.len()
            && operands.iter().all(|own| own.dtype() == dtype && broadcasts_to(own.shape(), shape));
        is_plain.then_some(Outline { shape, dtype, weight: 1, folds: false })
    }

    fn build(self, mut graphs: Graphs) -> Result<Graph<'static>> {
        let Self(function, dtype) = self;
        if let (Function::Compare(op), DType::F64, [left, right]) = (function, dtype, &graphs[..])
            && left.dtype().is_integer()
            && right.dtype().is_integer()
        {
            return compare_across_signs(op, each(graphs));
        }
        if graphs.iter().any(|graph| graph.dtype() != dtype) {
            graphs = graphs.into_iter().map(|graph| graph.cast(dtype)).collect::<Result<_>>()?;
        }
        let result = match function {
            Function::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr)) if dtype.is_integer() => shift(op, each(graphs))?,
            Function::Composite(Composite::Imag) if !dtype.is_complex() => {
                Graph::scalar(Number::Bool(false).to_scalar(dtype)?).stretched(graphs[0].shape())
            }
            Function::Binary(op) if graphs.len() == 2 => graphs.swap_remove(0).binary(op, graphs.swap_remove(0))?,
            _ => Graph::apply(function, graphs)?,
        };
        // A half is rounded after each step, as it would be if it were stored.
        let dtype = result.dtype();
        result.cast(dtype)
    }
}

/// A u64 and a signed integer, which no type holds both of.
fn compare_across_signs(op: CompareOp, operands: [Graph<'static>; 2]) -> Result<Graph<'static>> {
    let is_negative = operands[usize::from(operands[0].dtype() == DType::U64)].clone().is(CompareOp::Less, 0)?;
    let compared_as = |dtype| operands[0].clone().cast(dtype)?.compare(op, operands[1].clone().cast(dtype)?);
    is_negative.select(compared_as(DType::F64)?, compared_as(DType::U64)?)
}

/// A count past the width shifts every bit out.
fn shift(op: BinaryOp, [values, count]: [Graph<'static>; 2]) -> Result<Graph<'static>> {
    let width = 8 * values.dtype().size() as u64;
    let is_within = count.clone().cast(DType::U64)?.is(CompareOp::Less, width)?;
    is_within.select(values.clone().binary(op, count)?, values.by(op, width - 1)?.by(op, 1)?)
}

impl Tensor {
    /// Applies a function. The operands broadcast and meet in one type, which is f64 for integers where it takes only floats.
    pub fn apply(function: Function, operands: &[Operand]) -> Result<Self> {
        let (typed, tensors) = Typed::of(function, operands)?;
        let operands: SmallVec<[_; 3]> = tensors.iter().collect();
        let (device, build) = (tensors[0].device(), move |graphs| typed.build(graphs));
        match typed.outline(&operands) {
            Some(outline) => Self::defer_outlined(device, &operands, outline, build),
            None => Self::defer_on(device, &operands, build),
        }
    }

    /// [Applies](Self::apply) a function of one operand.
    pub fn unary(&self, op: UnaryOp) -> Result<Self> {
        Self::apply(Function::Unary(op), &[self.into()])
    }

    /// [Applies](Self::apply) a function of two operands.
    pub fn binary(&self, op: BinaryOp, right: impl Into<Operand>) -> Result<Self> {
        Self::apply(Function::Binary(op), &[self.into(), right.into()])
    }

    /// [Applies](Self::apply) a comparison.
    pub fn compare(&self, op: CompareOp, right: impl Into<Operand>) -> Result<Self> {
        Self::apply(Function::Compare(op), &[self.into(), right.into()])
    }

    pub(super) fn composite(&self, composite: Composite) -> Result<Self> {
        Self::apply(Function::Composite(composite), &[self.into()])
    }

    /// NumPy's `where`, with this as the condition.
    pub fn select(&self, if_true: impl Into<Operand>, if_false: impl Into<Operand>) -> Result<Self> {
        let choices = [if_true.into(), if_false.into()];
        let dtype = result_type(choices.iter().map(Operand::typing));
        let [if_true, if_false] = choices.map(|choice| choice.placed(self.device(), dtype));
        Self::defer([self, &if_true?, &if_false?], move |[condition, if_true, if_false]| {
            condition.cast(DType::Bool)?.select(if_true.cast(dtype)?, if_false.cast(dtype)?)?.cast(dtype)
        })
    }

    /// Keeps the values between bounds, each of which may be absent. The type stays, unless a float bounds integers.
    pub fn clip(&self, least: Option<Operand>, greatest: Option<Operand>) -> Result<Self> {
        let mut clipped = self.astype(self.dtype())?;
        for (op, bound) in [(BinaryOp::Max, least), (BinaryOp::Min, greatest)] {
            let bound = match bound {
                // One that the type cannot reach changes nothing.
                Some(Operand::Number(number @ Number::Integer(value)))
                    if number.to_scalar(self.dtype()).is_err() && (value < 0) == (op == BinaryOp::Max) =>
                {
                    None
                }
                bound => bound,
            };
            clipped = bound.into_iter().try_fold(clipped, |clipped, bound| clipped.binary(op, bound))?;
        }
        if family(clipped.dtype()) == family(self.dtype()) { clipped.cast(self.dtype()) } else { Ok(clipped) }
    }

    /// A copy in another type, or in the same.
    pub fn astype(&self, dtype: DType) -> Result<Self> {
        Self::defer([self], move |[values]| values.cast(dtype))
    }

    /// This tensor if it has that type, and else a copy in it.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() { Ok(self.clone()) } else { self.astype(dtype) }
    }

    /// `self op= right`, in one pass. The result must be of this tensor's family of types.
    pub fn update(&self, op: BinaryOp, right: impl Into<Operand>) -> Result<()> {
        let (typed, tensors) = Typed::of(Function::Binary(op), &[self.into(), right.into()])?;
        self.check_takes(op.name(), typed.1)?;
        self.overwrite(&tensors.iter().collect::<SmallVec<[_; 2]>>(), |graphs| typed.build(graphs))
    }

    pub(super) fn check_takes(&self, operation: &str, result: DType) -> Result<()> {
        if family(result) != family(self.dtype()) {
            bail!(Type, "{operation}: the result is {result}, which cannot be stored in place in {}", self.dtype());
        }
        Ok(())
    }

    /// Overwrites every element with a value that broadcasts to this shape, and is cast to this type.
    pub fn assign(&self, value: impl Into<Operand>) -> Result<()> {
        let value = value.into().placed(self.device(), self.dtype())?.trimmed_to(self.ndim());
        if value.view.is_same(&self.view) && self.is_writable() {
            return Ok(());
        }
        self.overwrite(&[&value], |mut graphs| Ok(graphs.remove(0)))
    }

    /// Without the leading axes of length 1 that it has beyond a rank.
    pub(super) fn trimmed_to(mut self, rank: usize) -> Self {
        while self.ndim() > rank && self.shape()[0] == 1 {
            self.view.layout.shape.remove(0);
            self.view.layout.strides.remove(0);
        }
        self
    }
}
