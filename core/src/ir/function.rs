//! The elementwise functions that a step can apply.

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
