//! The table of elementwise functions. Their names are those of the Array API standard.

use super::table::{BOOL, COMPLEX, FLOAT, FULL_FLOAT, INTEGER, NUMBER, REAL, functions};
use crate::math::{arithmetic, error_function, exponential, integer, logarithm, trigonometry};

// A row is: the variant, its name, the types of its operands, and its cost in additions of f32. Then come its
// definitions for floats, `slow` if that has a slow path, and for integers, `bits` if their sign does not matter.

functions! {
    /// A function of one operand.
    pub enum UnaryOp(a) {
        /// Negation. Integers wrap.
        Neg "negative" NUMBER, 1, floats(arithmetic::neg) integers(neg bits);
        /// The magnitude. Integers wrap.
        Abs "abs" NUMBER, 1, floats(arithmetic::abs) integers(abs);
        /// Of a bool, the opposite; of an integer, every bit flipped.
        Not "bitwise_invert" BOOL | INTEGER, 1, integers(not bits);
        /// -1, 0 or 1, and NaN for NaN. Of a complex number, z / |z|.
        Sign "sign" NUMBER, 2, floats(arithmetic::sign) integers(sign);
        /// Rounding down.
        Floor "floor" REAL, 1, floats(arithmetic::floor) integers(same bits);
        /// Rounding up.
        Ceil "ceil" REAL, 1, floats(arithmetic::ceil) integers(same bits);
        /// Rounding towards 0.
        Trunc "trunc" REAL, 1, floats(arithmetic::trunc) integers(same bits);
        /// Rounding to the nearest whole number, and from halfway to the even one.
        Round "round" NUMBER, 1, floats(arithmetic::round) integers(same bits);
        /// The square root, correctly rounded.
        Sqrt "sqrt" FLOAT | COMPLEX, 1, floats(arithmetic::sqrt);
        /// eˣ.
        Exp "exp" FLOAT | COMPLEX, 12, floats(exponential::exp);
        /// eˣ - 1.
        Expm1 "expm1" FLOAT | COMPLEX, 14, floats(exponential::expm1);
        /// 1 / (1 + e⁻ˣ).
        Sigmoid "sigmoid" FLOAT, 12, floats(exponential::sigmoid);
        /// The natural logarithm.
        Log "log" FLOAT | COMPLEX, 12, floats(logarithm::log);
        /// ln(1 + x).
        Log1p "log1p" FLOAT | COMPLEX, 20, floats(logarithm::log1p);
        /// The logarithm to base 2.
        Log2 "log2" FLOAT | COMPLEX, 16, floats(logarithm::log2);
        /// The logarithm to base 10.
        Log10 "log10" FLOAT | COMPLEX, 16, floats(logarithm::log10);
        /// The sine.
        Sin "sin" FLOAT | COMPLEX, 20, floats(trigonometry::sin slow);
        /// The cosine.
        Cos "cos" FLOAT | COMPLEX, 20, floats(trigonometry::cos slow);
        /// The tangent.
        Tan "tan" FLOAT | COMPLEX, 22, floats(trigonometry::tan slow);
        /// The inverse sine.
        Asin "asin" FLOAT | COMPLEX, 16, floats(trigonometry::asin);
        /// The inverse cosine.
        Acos "acos" FLOAT | COMPLEX, 16, floats(trigonometry::acos);
        /// The inverse tangent.
        Atan "atan" FLOAT | COMPLEX, 16, floats(trigonometry::atan);
        /// The hyperbolic sine.
        Sinh "sinh" FLOAT | COMPLEX, 16, floats(exponential::sinh);
        /// The hyperbolic cosine.
        Cosh "cosh" FLOAT | COMPLEX, 16, floats(exponential::cosh);
        /// The hyperbolic tangent.
        Tanh "tanh" FLOAT | COMPLEX, 12, floats(exponential::tanh);
        /// The inverse hyperbolic sine.
        Asinh "asinh" FLOAT | COMPLEX, 24, floats(logarithm::asinh);
        /// The inverse hyperbolic cosine.
        Acosh "acosh" FLOAT | COMPLEX, 24, floats(logarithm::acosh);
        /// The inverse hyperbolic tangent.
        Atanh "atanh" FLOAT | COMPLEX, 22, floats(logarithm::atanh);
        /// The error function.
        Erf "erf" FLOAT, 16, floats(error_function::erf);
        /// 1 - erf x.
        Erfc "erfc" FLOAT, 24, floats(error_function::erfc);
    }
}

functions! {
    /// A function of two operands of one type. Integer results wrap.
    pub enum BinaryOp(a, b) {
        /// `a + b`.
        Add "add" NUMBER, 1, floats(arithmetic::add) integers(add bits);
        /// `a - b`.
        Sub "subtract" NUMBER, 1, floats(arithmetic::sub) integers(sub bits);
        /// `a * b`.
        Mul "multiply" NUMBER, 1, floats(arithmetic::mul) integers(mul bits);
        /// `a / b`. Integer division drops the fraction, and by 0 gives 0.
        Div "divide" NUMBER, 2, floats(arithmetic::div) integers(div);
        /// Python's `a // b`, which rounds down. Integer division by 0 gives 0.
        FloorDiv "floor_divide" REAL, 8, floats(arithmetic::floor_div) integers(floor_div);
        /// Python's `a % b`, which has the sign of `b`. Integer division by 0 gives 0.
        Rem "remainder" REAL, 14, floats(arithmetic::rem slow) integers(rem);
        /// `a` to the power `b`. Of integers, a negative power drops the fraction.
        Pow "pow" NUMBER, 44, floats(logarithm::pow) integers(pow);
        /// The lesser: NaN if either is, and -0 is less than 0.
        Min "minimum" BOOL | REAL, 1, floats(arithmetic::min) integers(min);
        /// The greater: NaN if either is, and -0 is less than 0.
        Max "maximum" BOOL | REAL, 1, floats(arithmetic::max) integers(max);
        /// `a & b`.
        And "bitwise_and" BOOL | INTEGER, 1, integers(and bits);
        /// `a | b`.
        Or "bitwise_or" BOOL | INTEGER, 1, integers(or bits);
        /// `a ^ b`.
        Xor "bitwise_xor" BOOL | INTEGER, 1, integers(xor bits);
        /// `a << b`. The count is taken modulo the width in bits.
        Shl "bitwise_left_shift" INTEGER, 1, integers(shl bits);
        /// `a >> b`. Signed integers keep their sign. The count is taken modulo the width in bits.
        Shr "bitwise_right_shift" INTEGER, 1, integers(shr);
        /// The angle of the point whose y is `a` and whose x is `b`.
        Atan2 "atan2" FLOAT, 20, floats(trigonometry::atan2);
        /// √(a² + b²), which overflows only if the result does.
        Hypot "hypot" FLOAT, 12, floats(arithmetic::hypot);
        /// ln(eᵃ + eᵇ), which overflows only if the result does.
        LogAddExp "logaddexp" FLOAT, 36, floats(logarithm::logaddexp);
        /// The size of `a` with the sign of `b`.
        CopySign "copysign" FLOAT, 1, floats(arithmetic::copysign);
        /// The neighbour of `a` in the direction of `b`.
        NextAfter "nextafter" FULL_FLOAT, 6, floats(arithmetic::next_after);
    }
}

functions! {
    /// A comparison. With a NaN, all but `NotEqual` are false.
    #[allow(missing_docs, reason = "the names say it all")]
    pub enum CompareOp {
        Equal "equal" BOOL | NUMBER, operands 2;
        NotEqual "not_equal" BOOL | NUMBER, operands 2;
        Less "less" BOOL | REAL, operands 2;
        LessEqual "less_equal" BOOL | REAL, operands 2;
        Greater "greater" BOOL | REAL, operands 2;
        GreaterEqual "greater_equal" BOOL | REAL, operands 2;
    }
}

functions! {
    /// A function that is put together from other steps, so that no backend sees it.
    #[allow(missing_docs, reason = "the names say it all")]
    pub enum Composite {
        Positive "positive" NUMBER, operands 1;
        Square "square" NUMBER, operands 1;
        Reciprocal "reciprocal" FLOAT | COMPLEX, operands 1;
        IsNan "isnan" BOOL | NUMBER, operands 1;
        IsInf "isinf" BOOL | NUMBER, operands 1;
        IsFinite "isfinite" BOOL | NUMBER, operands 1;
        SignBit "signbit" FLOAT, operands 1;
        Real "real" NUMBER, operands 1;
        Imag "imag" COMPLEX, operands 1;
        Conj "conj" NUMBER, operands 1;
        LogicalNot "logical_not" BOOL, operands 1;
        LogicalAnd "logical_and" BOOL, operands 2;
        LogicalOr "logical_or" BOOL, operands 2;
        LogicalXor "logical_xor" BOOL, operands 2;
        Clip "clip" BOOL | REAL, operands 3;
    }
}

/// Any function of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each holds the enum of its name")]
pub enum Function {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Composite(Composite),
}

macro_rules! from_row {
    ($function:expr, $op:ident => $value:expr) => {
        match $function {
            Function::Unary($op) => $value,
            Function::Binary($op) => $value,
            Function::Compare($op) => $value,
            Function::Composite($op) => $value,
        }
    };
}

impl Function {
    /// Every function.
    pub fn all() -> impl Iterator<Item = Self> {
        let steps =
            UnaryOp::ALL.iter().copied().map(Self::Unary).chain(BinaryOp::ALL.iter().copied().map(Self::Binary));
        let comparisons = CompareOp::ALL.iter().copied().map(Self::Compare);
        steps.chain(comparisons).chain(Composite::ALL.iter().copied().map(Self::Composite))
    }

    /// The function with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    /// The name.
    pub const fn name(self) -> &'static str {
        from_row!(self, op => op.name())
    }

    /// The number of operands, which all have one type.
    pub const fn operands(self) -> usize {
        from_row!(self, op => op.operands())
    }

    /// Whether the operands may have this type.
    pub const fn takes(self, dtype: crate::DType) -> bool {
        from_row!(self, op => op.takes(dtype))
    }
}
