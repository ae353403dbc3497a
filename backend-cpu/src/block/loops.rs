//! The loop for each operation and type.

use std::slice;

use twinpath_core::backend::{CompareOp, Op, Step, UnaryOp};
use twinpath_core::math::{Host, OfFloats, OfIntegers, Visitor};
use twinpath_core::{Complex, DType, Result};

use super::casts::cast_loop;
use super::each::{Loop, apply, each};
use crate::simd::vectorized;
use crate::unsupported;

/// Evaluates `$body` with `$T` naming the type of `$dtype`, or gives `None` if that is not in the list.
macro_rules! for_types {
    ($dtype:expr, [$($($variant:ident)|+: $type:ty),+], $T:ident => $body:expr) => {
        match $dtype {
            $($(DType::$variant)|+ => {
                type $T = $type;
                $body
            })+
            _ => None,
        }
    };
}

macro_rules! for_floats {
    ($dtype:expr, $T:ident => $body:expr) => { for_types!($dtype, [F32: f32, F64: f64], $T => $body) };
}

/// A bool is the byte 0 or 1.
macro_rules! for_integers {
    ($dtype:expr, $T:ident => $body:expr) => {
        for_types!($dtype, [Bool | U8: u8, U16: u16, U32: u32, U64: u64, I8: i8, I16: i16, I32: i32, I64: i64], $T => $body)
    };
}

/// For operations that do the same to the bits of every type of one size, which can share their code.
macro_rules! for_bits {
    ($dtype:expr, $T:ident => $body:expr) => {
        for_types!($dtype, [Bool | U8 | I8: u8, U16 | I16 | F16 | BF16: u16, U32 | I32 | F32: u32, U64 | I64 | F64: u64], $T => $body)
    };
}

/// The loop for a step that has operands, and the steps to pass to it.
pub(super) fn for_step(steps: &[Step], index: usize) -> Result<(Loop, [u16; 3])> {
    let Step { op, dtype, .. } = steps[index];
    let type_of = |step: u16| steps[usize::from(step)].dtype;
    let (found, operands) = match op {
        Op::Cast(a) => (Some(cast_loop(type_of(a), dtype)), [a; 3]),
        Op::Unary(UnaryOp::Not, a) if dtype == DType::Bool => (Some(each!(|a: u8| a ^ 1)), [a; 3]),
        Op::Unary(op, a) => (op.visit(dtype, LoopFor(dtype)).flatten(), [a; 3]),
        Op::Binary(op, a, b) => (op.visit(dtype, LoopFor(dtype)).flatten(), [a, b, b]),
        Op::Compare(CompareOp::Greater, a, b) => (compare(CompareOp::Less, type_of(a)), [b, a, a]),
        Op::Compare(CompareOp::GreaterEqual, a, b) => (compare(CompareOp::LessEqual, type_of(a)), [b, a, a]),
        Op::Compare(op, a, b) => (compare(op, type_of(a)), [a, b, b]),
        Op::Select(a, b, c) => {
            (for_bits!(dtype, T => Some(each!(|mask: u8, a: T, b: T| if mask != 0 { a } else { b }))), [a, b, c])
        }
        Op::MulAdd(a, b, c) => (for_floats!(dtype, T => Some(each!(|a: T, b: T, c: T| a.mul_add(b, c)))), [a, b, c]),
        Op::Reinterpret(a) => (for_bits!(dtype, T => Some(each!(|a: T| a))), [a; 3]),
        Op::RealPart(a) => (for_floats!(dtype, T => Some(each!(|a: Complex<T>| a.re))), [a; 3]),
        Op::ImagPart(a) => (for_floats!(dtype, T => Some(each!(|a: Complex<T>| a.im))), [a; 3]),
        Op::Compose(a, b) => (for_floats!(type_of(a), T => Some(each!(|a: T, b: T| Complex::new(a, b)))), [a, b, b]),
        _ => (None, [0; 3]),
    };
    Ok((found.ok_or_else(|| unsupported(op, dtype))?, operands))
}

/// Compiles a function's definition into a loop. That of a function of one operand reads only the first.
struct LoopFor(DType);

impl Visitor for LoopFor {
    type Output = Option<Loop>;

    fn floats<F: OfFloats>(self) -> Option<Loop> {
        for_floats!(self.0, T => Some(if F::HAS_SLOW_PATH {
            // SAFETY: whoever calls a `Loop` promises what `apply` needs, and that initialises the output.
            |simd, len, out, operands| unsafe {
                apply(simd, len, out, operands, #[inline(always)] |a: T, b: T, ()| F::of::<Host<T, true>>(Host(a), Host(b)).0);
                let [a, b, _] = operands.map(|operand| slice::from_raw_parts(operand.cast::<T>(), len));
                let results = slice::from_raw_parts_mut(out.cast::<T>(), len);
                vectorized!(simd, {
                    let mut is_any_deferred = false;
                    for &result in &*results {
                        is_any_deferred |= Host::<T>(result).is_deferred();
                    }
                    for index in 0..if is_any_deferred { len } else { 0 } {
                        if Host::<T>(results[index]).is_deferred() {
                            results[index] = F::of::<Host<T>>(Host(a[index]), Host(b[index])).0;
                        }
                    }
                });
            }
        } else {
            each!(|a: T, b: T| F::of::<Host<T>>(Host(a), Host(b)).0)
        }))
    }

    fn integers<F: OfIntegers>(self) -> Option<Loop> {
        if F::IGNORES_SIGN {
            for_bits!(self.0, T => Some(each!(|a: T, b: T| F::of(a, b))))
        } else {
            for_integers!(self.0, T => Some(each!(|a: T, b: T| F::of(a, b))))
        }
    }
}

fn compare(op: CompareOp, dtype: DType) -> Option<Loop> {
    macro_rules! by {
        ($operator:tt, $for_others:ident) => {
            for_floats!(dtype, T => Some(each!(|a: T, b: T| a $operator b)))
                .or_else(|| $for_others!(dtype, T => Some(each!(|a: T, b: T| a $operator b))))
        };
    }
    match op {
        CompareOp::Equal => by!(==, for_bits),
        CompareOp::NotEqual => by!(!=, for_bits),
        CompareOp::Less => by!(<, for_integers),
        CompareOp::LessEqual => by!(<=, for_integers),
        _ => None,
    }
}
