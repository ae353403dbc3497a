//! The steps that expressions are made of.

mod fold;
mod function;
mod table;

pub use self::fold::Fold;
pub use self::function::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use crate::DType;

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
    /// The same bits as another type: f32 and u32, or f64 and u64.
    Reinterpret(u16),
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
    /// The element of the table with this index, at an operand of i32 or i64. It is 0 if that is outside the table.
    Load(u16, u16),
    /// The total of an operand over the position's row. Only a [`MapRows`](crate::backend::MapRows) has this step.
    Fold(Fold, u16),
}

impl Op {
    /// The steps that this one reads.
    pub fn operands(self) -> impl Iterator<Item = usize> {
        let (operands, count) = match self {
            Self::Input(_) | Self::Scalar(_) => ([0; 3], 0),
            Self::Cast(a) | Self::Unary(_, a) | Self::RealPart(a) | Self::ImagPart(a) => ([a, 0, 0], 1),
            Self::Reinterpret(a) | Self::Load(_, a) | Self::Fold(_, a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Compose(a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) | Self::MulAdd(a, b, c) => ([a, b, c], 3),
        };
        operands.into_iter().take(count).map(usize::from)
    }

    pub(crate) fn map_operands(self, new: impl Fn(u16) -> u16) -> Self {
        match self {
            Self::Input(_) | Self::Scalar(_) => self,
            Self::Cast(a) => Self::Cast(new(a)),
            Self::Reinterpret(a) => Self::Reinterpret(new(a)),
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Compare(op, a, b) => Self::Compare(op, new(a), new(b)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            Self::MulAdd(a, b, c) => Self::MulAdd(new(a), new(b), new(c)),
            Self::RealPart(a) => Self::RealPart(new(a)),
            Self::ImagPart(a) => Self::ImagPart(new(a)),
            Self::Compose(a, b) => Self::Compose(new(a), new(b)),
            Self::Load(table, a) => Self::Load(table, new(a)),
            Self::Fold(fold, a) => Self::Fold(fold, new(a)),
        }
    }
}
