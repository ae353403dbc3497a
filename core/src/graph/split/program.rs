//! Real steps, written with Rust's operators.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::ir::{BinaryOp, CompareOp, Op, Step, UnaryOp};
use crate::{DType, Scalar};

#[derive(Default)]
pub(super) struct Program {
    steps: RefCell<Vec<Step>>,
    scalars: RefCell<Vec<Scalar>>,
    constants: RefCell<Vec<(Scalar, u16)>>,
}

impl Program {
    pub(super) fn len(&self) -> usize {
        self.steps.borrow().len()
    }

    pub(super) fn push(&self, op: Op, dtype: DType) -> Value<'_> {
        let step = u16::try_from(self.len()).expect("the limit on steps leaves room for any formula");
        self.steps.borrow_mut().push(Step { op, dtype });
        Value { program: self, step, dtype }
    }

    pub(super) fn scalar(&self, value: Scalar) -> Value<'_> {
        let mut scalars = self.scalars.borrow_mut();
        scalars.push(value);
        self.push(Op::Scalar(scalars.len() as u16 - 1), value.dtype())
    }

    pub(super) fn finish(&self) -> (Vec<Step>, Vec<Scalar>) {
        (self.steps.take(), self.scalars.take())
    }
}

/// The result of a step. Using it adds steps.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    program: &'a Program,
    pub(super) step: u16,
    dtype: DType,
}

/// A value, or a number that takes the type of the value beside it.
pub(super) trait Term<'a>: Copy {
    fn beside(self, other: Value<'a>) -> Value<'a>;
}

impl<'a> Term<'a> for Value<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Term<'a> for f64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        other.constant(self)
    }
}

macro_rules! methods {
    ($($unary:ident $Unary:ident),+; $($binary:ident $Binary:ident),+; $($compare:ident $Compare:ident),+) => {
        $(pub(super) fn $unary(self) -> Self {
            self.unary(UnaryOp::$Unary)
        })+
        $(pub(super) fn $binary(self, other: impl Term<'a>) -> Self {
            self.binary(BinaryOp::$Binary, other)
        })+
        $(pub(super) fn $compare(self, other: impl Term<'a>) -> Self {
            self.compare(CompareOp::$Compare, other)
        })+
    };
}

impl<'a> Value<'a> {
    methods! {
        abs Abs, sqrt Sqrt, exp Exp, expm1 Expm1, log Log, log1p Log1p, sin Sin, cos Cos, tan Tan, sinh Sinh, cosh Cosh,
        asinh Asinh;
        min Min, max Max, atan2 Atan2, hypot Hypot;
        equals Equal, below Less, above Greater
    }

    /// A number of this value's type. It is never -0, which would be taken for 0.
    pub(super) fn constant(self, value: f64) -> Self {
        let (value, mut constants) = (Scalar::F64(value).cast_to(self.dtype), self.program.constants.borrow_mut());
        let step = constants.iter().find(|(known, _)| *known == value).map(|&(_, step)| step).unwrap_or_else(|| {
            constants.push((value, self.program.scalar(value).step));
            constants[constants.len() - 1].1
        });
        Self { step, ..self }
    }

    /// The first for an f32, and the second for an f64.
    pub(super) fn either(self, single: f64, double: f64) -> f64 {
        if self.dtype == DType::F32 { single } else { double }
    }

    pub(super) fn cast(self, dtype: DType) -> Self {
        if self.dtype == dtype { self } else { self.program.push(Op::Cast(self.step), dtype) }
    }

    pub(super) fn unary(self, op: UnaryOp) -> Self {
        self.program.push(Op::Unary(op, self.step), self.dtype)
    }

    pub(super) fn binary(self, op: BinaryOp, other: impl Term<'a>) -> Self {
        self.program.push(Op::Binary(op, self.step, other.beside(self).step), self.dtype)
    }

    pub(super) fn compare(self, op: CompareOp, other: impl Term<'a>) -> Self {
        self.program.push(Op::Compare(op, self.step, other.beside(self).step), DType::Bool)
    }

    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.program.push(Op::MulAdd(self.step, factor.step, addend.step), self.dtype)
    }

    /// `self`, but `other` where the condition holds.
    pub(super) fn unless(self, condition: Self, other: impl Term<'a>) -> Self {
        self.program.push(Op::Select(condition.step, other.beside(self).step, self.step), self.dtype)
    }

    /// `self` is the condition.
    pub(super) fn pick_both(self, if_true: [Self; 2], if_false: [Self; 2]) -> [Self; 2] {
        [0, 1].map(|part| if_false[part].unless(self, if_true[part]))
    }

    pub(super) fn is_nan(self) -> Self {
        self.compare(CompareOp::NotEqual, self)
    }

    pub(super) fn is_infinite(self) -> Self {
        self.abs().equals(f64::INFINITY)
    }

    pub(super) fn is_finite(self) -> Self {
        self.abs().below(f64::INFINITY)
    }

    /// A NaN counts as positive, since its sign may differ between backends.
    pub(super) fn with_sign_of(self, other: Self) -> Self {
        self.binary(BinaryOp::CopySign, other.unless(other.is_nan(), 1.0))
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $Op:ident),+) => {$(
        impl<'a, R: Term<'a>> $Trait<R> for Value<'a> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.binary(BinaryOp::$Op, right)
            }
        }
    )+};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
