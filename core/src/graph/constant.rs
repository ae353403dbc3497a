//! Functions of single values, computed at once by the code that the backends run.

use super::Graph;
use super::split::Split;
use crate::ir::{BinaryOp, CompareOp, Function, Op, Step, UnaryOp};
use crate::math::{Host, OfFloats, OfIntegers, Visitor};
use crate::num_complex::Complex64;
use crate::{DType, Result, Scalar, with_element};

impl Function {
    /// What an expression would give for these operands, or its error.
    pub fn evaluate(self, operands: &[Scalar]) -> Result<Scalar> {
        let graph = Graph::apply(self, operands.iter().map(|&operand| Graph::scalar(operand)))?;
        Ok(graph.constant().expect("the graph has checked its steps"))
    }
}

impl UnaryOp {
    /// The function of an f64, with the same bits on every machine, which the standard library does not promise.
    #[doc(hidden)]
    pub fn of(self, value: f64) -> f64 {
        self.visit(DType::F64, Operands(value.into(), value.into())).map_or(f64::NAN, Scalar::cast)
    }
}

impl BinaryOp {
    /// As [`UnaryOp::of`].
    #[doc(hidden)]
    pub fn of(self, a: f64, b: f64) -> f64 {
        self.visit(DType::F64, Operands(a.into(), b.into())).map_or(f64::NAN, Scalar::cast)
    }
}

impl Graph<'_> {
    /// The value, unless the graph reads an array or is too long to run.
    pub fn constant(&self) -> Option<Scalar> {
        let Split { steps, scalars, .. } = Split::of(&self.steps, &self.scalars).ok()?;
        let mut values = Vec::with_capacity(steps.len());
        for step in steps {
            values.push(value_of(step, &values, &scalars)?);
        }
        Some(values[values.len() - 1].cast_to(self.dtype))
    }
}

fn value_of(Step { op, dtype }: Step, values: &[Scalar], scalars: &[Scalar]) -> Option<Scalar> {
    let value = |step: u16| values[usize::from(step)];
    match op {
        Op::Scalar(index) => Some(scalars[usize::from(index)]),
        Op::Cast(a) => Some(value(a).cast_to(dtype)),
        Op::Unary(UnaryOp::Not, a) if dtype == DType::Bool => Some(Scalar::Bool(!value(a).cast::<bool>())),
        Op::Unary(op, a) => UnaryOp::visit(op, dtype, Operands(value(a), value(a))),
        Op::Binary(op, a, b) => BinaryOp::visit(op, dtype, Operands(value(a), value(b))),
        Op::Compare(op, a, b) => Some(Scalar::Bool(match value(a).dtype() {
            dtype if dtype.is_float() => compare::<f64>(op, value(a).cast(), value(b).cast()),
            dtype if dtype.is_signed_integer() => compare::<i64>(op, value(a).cast(), value(b).cast()),
            _ => compare::<u64>(op, value(a).cast(), value(b).cast()),
        })),
        Op::Select(condition, a, b) => Some(value(if value(condition).cast() { a } else { b })),
        Op::MulAdd(a, b, c) if dtype == DType::F32 => {
            Some(f32::mul_add(value(a).cast(), value(b).cast(), value(c).cast()).into())
        }
        Op::MulAdd(a, b, c) => Some(f64::mul_add(value(a).cast(), value(b).cast(), value(c).cast()).into()),
        Op::Compose(re, im) => Some(Scalar::CF64(Complex64::new(value(re).cast(), value(im).cast())).cast_to(dtype)),
        // The rest read arrays.
        _ => None,
    }
}

fn compare<T: PartialOrd>(op: CompareOp, a: T, b: T) -> bool {
    match op {
        CompareOp::Equal => a == b,
        CompareOp::NotEqual => a != b,
        CompareOp::Less => a < b,
        CompareOp::LessEqual => a <= b,
        CompareOp::Greater => a > b,
        CompareOp::GreaterEqual => a >= b,
    }
}

struct Operands(Scalar, Scalar);

impl Visitor for Operands {
    type Output = Scalar;

    fn floats<F: OfFloats>(self) -> Scalar {
        match self {
            Self(Scalar::F32(a), b) => F::of::<Host<f32>>(Host(a), Host(b.cast())).0.into(),
            Self(a, b) => F::of::<Host<f64>>(Host(a.cast()), Host(b.cast())).0.into(),
        }
    }

    fn integers<F: OfIntegers>(self) -> Scalar {
        let Self(a, b) = self;
        let value: Scalar = with_element!(@arms a.dtype(), T, F::of::<T>(a.cast(), b.cast()).into(), Bool: u8,
            U8: u8, U16: u16, U32: u32, U64: u64, I8: i8, I16: i16, I32: i32, I64: i64);
        value.cast_to(a.dtype())
    }
}
