//! An expression as a backend receives it: a list of steps, run at every position of a shape.

use super::Place;
use crate::{DType, Scalar};

/// An expression, with everything that it reads.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The positions, in C order. There is at least one axis, and none is empty. Axes that could be merged have
    /// been, so work on contiguous arrays has a single axis.
    pub shape: &'a [usize],
    /// The program. A step reads earlier steps only, every step is used, and the last gives the value.
    /// Each input and each scalar is read by exactly one step.
    pub steps: &'a [Step],
    /// What [`Op::Input`] refers to.
    pub inputs: &'a [Input<'a>],
    /// What [`Op::Scalar`] refers to. They are parameters: the steps do not depend on their values.
    pub scalars: &'a [Scalar],
}

impl Evaluation<'_> {
    /// The number of positions.
    pub fn positions(&self) -> usize {
        self.shape.iter().product()
    }

    /// The type of the expression's value.
    pub fn dtype(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }
}

/// A value that changes with the position.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Input<'a> {
    /// Where it comes from.
    pub source: Source<'a>,
    /// Its type.
    pub dtype: DType,
    /// For each axis of the evaluation, the elements from one position to the next. They may be 0 or negative.
    pub strides: &'a [isize],
}

/// Where an input comes from. A position's offset is the sum of its coordinates times the strides.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Source<'a> {
    /// The element at that offset from this place. Nothing writes to it during the work.
    Array(Place<'a>),
    /// The same, but it is the very element that the map is about to overwrite.
    Destination(Place<'a>),
    /// The offset itself, as an i64. No memory is read.
    Offset,
}

/// One operation and the type of its result.
///
/// f16 and bf16 are only ever read, cast and stored: arithmetic on them arrives as casts around f32 steps.
/// Complex values are only ever read, taken apart, composed and stored: their arithmetic arrives as real steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Step {
    /// What to compute.
    pub op: Op,
    /// The result's type.
    pub dtype: DType,
}

/// An operation. Operands are the indices of earlier steps, and have the step's own type unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The input with this index.
    Input(u16),
    /// The scalar with this index.
    Scalar(u16),
    /// An operand of another type, converted as [`cast`](crate::cast) does.
    Cast(u16),
    /// A function of one operand.
    Unary(UnaryOp, u16),
    /// A function of two operands.
    Binary(BinaryOp, u16, u16),
    /// A comparison of two operands of one type, giving a bool.
    Compare(CompareOp, u16, u16),
    /// The second operand where the first, a bool, is true; else the third.
    Select(u16, u16, u16),
    /// `a * b + c` on floats, rounded once.
    MulAdd(u16, u16, u16),
    /// The real part of a complex operand.
    RealPart(u16),
    /// The imaginary part of a complex operand.
    ImagPart(u16),
    /// The complex number with this real and this imaginary part.
    Compose(u16, u16),
}

impl Op {
    /// The steps that this one reads.
    pub fn operands(self) -> impl Iterator<Item = usize> {
        let (operands, count) = match self {
            Self::Input(_) | Self::Scalar(_) => ([0; 3], 0),
            Self::Cast(a) | Self::Unary(_, a) | Self::RealPart(a) | Self::ImagPart(a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Compose(a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) | Self::MulAdd(a, b, c) => ([a, b, c], 3),
        };
        operands.into_iter().take(count).map(usize::from)
    }

    pub(crate) fn map_operands(self, new: impl Fn(u16) -> u16) -> Self {
        match self {
            Self::Input(_) | Self::Scalar(_) => self,
            Self::Cast(a) => Self::Cast(new(a)),
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Compare(op, a, b) => Self::Compare(op, new(a), new(b)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            Self::MulAdd(a, b, c) => Self::MulAdd(new(a), new(b), new(c)),
            Self::RealPart(a) => Self::RealPart(new(a)),
            Self::ImagPart(a) => Self::ImagPart(new(a)),
            Self::Compose(a, b) => Self::Compose(new(a), new(b)),
        }
    }
}

/// A function of one operand, which is a float unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// Negation, of integers too, where it wraps.
    Neg,
    /// The magnitude, of integers too, where it wraps.
    Abs,
    /// Of a bool, the opposite; of an integer, every bit flipped. Not for floats.
    Not,
    /// The square root, correctly rounded.
    Sqrt,
    /// e to the power.
    Exp,
    /// The natural logarithm.
    Log,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The hyperbolic tangent.
    Tanh,
    /// 1 / (1 + exp(-x)).
    Sigmoid,
    /// Rounding down.
    Floor,
    /// Rounding up.
    Ceil,
}

/// A function of two operands. Integer results wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// Integers and floats.
    Add,
    /// Integers and floats.
    Sub,
    /// Integers and floats.
    Mul,
    /// Integers and floats. Integer division drops the fraction, and by 0 gives 0.
    Div,
    /// Floats.
    Pow,
    /// Any type. NaN if either is; -0 is less than 0.
    Min,
    /// Any type. NaN if either is; -0 is less than 0.
    Max,
    /// Bools and integers.
    And,
    /// Bools and integers.
    Or,
    /// Bools and integers.
    Xor,
    /// Integers. The count is taken modulo the width in bits.
    Shl,
    /// Integers; signed ones keep their sign. The count is taken modulo the width in bits.
    Shr,
}

/// A comparison. With a NaN, all but `NotEqual` are false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum CompareOp {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}
