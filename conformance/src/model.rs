//! The exact elementwise operations, twice: as expressions, and as plain arithmetic on single values.

use std::cmp::Ordering;

use twinpath_core::{DType, Expr, Float, Integer, Ordered, Scalar, bf16, f16};

use crate::precise::Precise;

/// An operation that takes up to three operands `a`, `b` and `c`, and gives their type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    Min,
    Max,
    Clip,
    // These give 0 or 1.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    /// `c` where `a < b`, else `a`.
    Select,
    // A cast there and back.
    ThroughI16,
    ThroughF16,
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Rem,
    Neg,
    Abs,
    Sign,
    Square,
    /// `a * b + c` with two roundings, which a compiler likes to fuse.
    MulThenAdd,
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    Pow,
    MulAdd,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    Reciprocal,
    /// The size of `a` with the sign of `b`, unless that is a NaN, whose sign may differ between devices.
    CopySign,
    IsNan,
    IsInfinite,
    IsFinite,
    Cube,
    InverseSquare,
}

use Op::*;

impl Op {
    /// Every operation that takes `dtype`.
    pub(crate) fn all(dtype: DType) -> Vec<Self> {
        let groups: [(bool, &[Self]); 7] = [
            (dtype != DType::Bool, &[Add, Sub, Mul, Div, FloorDiv, Rem, Neg, Abs, Sign, Square, MulThenAdd]),
            (dtype.is_float(), &[MulAdd, Sqrt, Floor, Ceil, Trunc, Round, CopySign]),
            (dtype.is_float(), &[IsNan, IsInfinite, IsFinite, Reciprocal, Cube, InverseSquare]),
            (!dtype.is_float(), &[And, Or, Xor, Not]),
            (dtype.is_integer(), &[Shl, Shr, Pow]),
            (true, &[Min, Max, Clip, Select, ThroughI16, ThroughF16]),
            (true, &[Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual]),
        ];
        groups.into_iter().filter(|group| group.0).flat_map(|group| group.1).copied().collect()
    }

    /// The result for elements of `dtype`. Operands and result are [`widened`].
    pub(crate) fn value(self, dtype: DType, [a, b, c]: [Scalar; 3]) -> Scalar {
        let truth = |truth: bool| Scalar::Bool(truth).cast_to(a.dtype());
        let order = match dtype.is_float() {
            true => a.cast::<f64>().partial_cmp(&b.cast()),
            false => Some(integer(a).cmp(&integer(b))),
        };
        match self {
            Min => extreme(a, b, Ordering::Less),
            Max => extreme(a, b, Ordering::Greater),
            Clip => extreme(extreme(a, b, Ordering::Greater), c, Ordering::Less),
            Equal => truth(order.is_some_and(Ordering::is_eq)),
            NotEqual => truth(!order.is_some_and(Ordering::is_eq)),
            Less => truth(order.is_some_and(Ordering::is_lt)),
            LessEqual => truth(order.is_some_and(Ordering::is_le)),
            Greater => truth(order.is_some_and(Ordering::is_gt)),
            GreaterEqual => truth(order.is_some_and(Ordering::is_ge)),
            Select if order.is_some_and(Ordering::is_lt) => c,
            Select => a,
            ThroughI16 => widened(a.cast_to(DType::I16).cast_to(dtype)),
            ThroughF16 => widened(a.cast_to(DType::F16).cast_to(dtype)),
            IsNan => truth(a.cast::<f64>().is_nan()),
            IsInfinite => truth(a.cast::<f64>().is_infinite()),
            IsFinite => truth(a.cast::<f64>().is_finite()),
            Not if dtype == DType::Bool => truth(!a.cast::<bool>()),
            _ if dtype == DType::F64 => self.on_f64(a.cast(), b.cast(), c.cast()).into(),
            _ if dtype.is_float() => self.on_f32(a.cast(), b.cast(), c.cast()).into(),
            _ => {
                let exact = self.on_integers(integer(a), integer(b), integer(c), 8 * dtype.size() as i128);
                Scalar::U64(exact as u64).cast_to(dtype)
            }
        }
    }

    fn on_integers(self, a: i128, b: i128, c: i128, width: i128) -> i128 {
        match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div => a.checked_div(b).unwrap_or(0),
            FloorDiv | Rem if b == 0 => 0,
            FloorDiv => (a * b.signum()).div_euclid(b.abs()),
            Rem => (a % b + b) % b,
            Pow if b < 0 && a.abs() != 1 => 0,
            Pow => (0..64).rev().fold(1, |power: i128, bit| {
                power.wrapping_mul(power).wrapping_mul(if b.abs() >> bit & 1 == 1 { a } else { 1 })
            }),
            Neg => -a,
            Abs => a.abs(),
            Sign => a.signum(),
            Square => a.wrapping_mul(a),
            MulThenAdd => a.wrapping_mul(b).wrapping_add(c),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Not => !a,
            Shl => a << b.rem_euclid(width),
            Shr => a >> b.rem_euclid(width),
            _ => unreachable!("{self:?} takes no integers"),
        }
    }
}

macro_rules! on_floats {
    ($($name:ident $float:ty),+) => {
        impl Op {$(
            fn $name(self, a: $float, b: $float, c: $float) -> $float {
                match self {
                    Add => a + b,
                    Sub => a - b,
                    Mul => a * b,
                    Div => a / b,
                    Neg => -a,
                    Abs => a.abs(),
                    MulThenAdd => a * b + c,
                    MulAdd => a.mul_add(b, c),
                    Sqrt => a.sqrt(),
                    Floor => a.floor(),
                    Ceil => a.ceil(),
                    Trunc => a.trunc(),
                    Round => a.round_ties_even(),
                    Sign => if a == 0.0 { 0.0 } else { a.signum() },
                    CopySign => a.copysign(if b.is_nan() { 0.0 } else { b }),
                    // Python's own steps.
                    Rem => (if a % b * b.signum() < 0.0 { a % b + b } else { a % b }).copysign(b),
                    FloorDiv if b.is_finite() && a != 0.0 && (a / b).abs() <= 2.0 / <$float>::EPSILON => {
                        let [a, b] = [a, b].map(f64::from);
                        let truncated = ((Precise::from(a) - a % b) / b).rounded().round().abs().copysign(a / b);
                        (truncated - f64::from(a % b * b.signum() < 0.0)) as $float
                    }
                    FloorDiv => a / b,
                    Square => a * a,
                    Reciprocal => 1.0 / a,
                    Cube => a * a * a,
                    InverseSquare => 1.0 / (a * a),
                    _ => unreachable!("{self:?} takes no floats"),
                }
            }
        )+}
    };
}

on_floats!(on_f32 f32, on_f64 f64);

/// A value as arithmetic holds it: a half as an f32.
pub(crate) fn widened(value: Scalar) -> Scalar {
    if matches!(value.dtype(), DType::F16 | DType::BF16) { value.cast_to(DType::F32) } else { value }
}

/// The lesser or the greater of two values: NaN if either is, with -0 below 0.
pub(crate) fn extreme(a: Scalar, b: Scalar, side: Ordering) -> Scalar {
    let order = match (a.cast::<f64>(), b.cast::<f64>()) {
        _ if !a.dtype().is_float() => integer(a).cmp(&integer(b)),
        (left, _) if left.is_nan() => return a,
        (_, right) if right.is_nan() => return b,
        (left, right) => left.total_cmp(&right),
    };
    if order == side { a } else { b }
}

fn integer(value: Scalar) -> i128 {
    if value.dtype().is_signed_integer() { value.cast::<i64>().into() } else { value.cast::<u64>().into() }
}

/// An element type whose operations can be chosen at run time.
pub(crate) trait Operable: Ordered {
    fn apply(op: Op, operands: [Expr<'_, Self>; 3]) -> Expr<'_, Self>;
}

macro_rules! operands {
    ($($apply:ident: $($element:ty),+;)+) => {$($(
        impl Operable for $element {
            fn apply(op: Op, operands: [Expr<'_, Self>; 3]) -> Expr<'_, Self> {
                $apply(op, operands)
            }
        }
    )+)+};
}

operands! {
    apply_to_floats: f16, bf16, f32, f64;
    apply_to_integers: u8, u16, u32, u64, i8, i16, i32, i64;
    apply_to_bits: bool;
}

fn apply_to_floats<T: Float>(op: Op, [a, b, c]: [Expr<'_, T>; 3]) -> Expr<'_, T> {
    match op {
        MulAdd => a.mul_add(b, c),
        Sqrt => a.sqrt(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        Round => a.round(),
        Reciprocal => a.recip(),
        CopySign => a.copysign(b.clone().is_nan().select(T::default(), b)),
        IsNan => a.is_nan().cast(),
        IsInfinite => a.is_infinite().cast(),
        IsFinite => a.is_finite().cast(),
        Cube => a.powi(3),
        InverseSquare => a.powi(-2),
        _ => apply_to_numbers(op, [a, b, c]),
    }
}

fn apply_to_integers<T: Integer>(op: Op, [a, b, c]: [Expr<'_, T>; 3]) -> Expr<'_, T> {
    match op {
        Shl => a << b,
        Shr => a >> b,
        Pow => a.pow(b),
        And | Or | Xor | Not => apply_to_bits(op, [a, b, c]),
        _ => apply_to_numbers(op, [a, b, c]),
    }
}

fn apply_to_numbers<T: twinpath_core::Real>(op: Op, [a, b, c]: [Expr<'_, T>; 3]) -> Expr<'_, T> {
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        FloorDiv => a.div_floor(b),
        Rem => a % b,
        Neg => -a,
        Abs => a.abs(),
        Sign => a.sign(),
        Square => a.square(),
        MulThenAdd => a * b + c,
        _ => apply_to_any(op, [a, b, c]),
    }
}

fn apply_to_bits<T: twinpath_core::Bits>(op: Op, [a, b, c]: [Expr<'_, T>; 3]) -> Expr<'_, T> {
    match op {
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        _ => apply_to_any(op, [a, b, c]),
    }
}

fn apply_to_any<T: Ordered>(op: Op, [a, b, c]: [Expr<'_, T>; 3]) -> Expr<'_, T> {
    match op {
        Min => a.minimum(b),
        Max => a.maximum(b),
        Clip => a.clip(b, c),
        Equal => a.equal(b).cast(),
        NotEqual => a.not_equal(b).cast(),
        Less => a.less(b).cast(),
        LessEqual => a.less_equal(b).cast(),
        Greater => a.greater(b).cast(),
        GreaterEqual => a.greater_equal(b).cast(),
        Select => a.clone().less(b).select(c, a),
        ThroughI16 => a.cast::<i16>().cast(),
        ThroughF16 => a.cast::<f16>().cast(),
        _ => unreachable!("{op:?} takes no {}", T::DTYPE),
    }
}
