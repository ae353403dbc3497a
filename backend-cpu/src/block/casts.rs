//! The loop for each cast. All give what [`cast`] gives; some take a way that vectorises better.

use std::mem::MaybeUninit;

use twinpath_core::{DType, Element, cast, with_ordered};

use super::each::{Loop, each};
use super::halves;
use crate::simd::Simd;

/// Neither type is complex: the core casts each part.
pub(crate) fn cast_loop(from: DType, to: DType) -> Loop {
    with_ordered!(from, From => with_ordered!(to, To => between::<From, To>()))
}

/// Saturates by selecting, since `as` tests the elements one by one. `$Via` holds every value of the integer.
macro_rules! clamped {
    ($Float:ty => $Integer:ty, $Via:ty) => {
        each!(|a: $Float| {
            // The float holds the least exactly, and the greatest or else the power of two above it.
            let (low, high) = (<$Integer>::MIN as $Float, <$Integer>::MAX as $Float);
            let inside = if a < high { a } else { 0.0 };
            // This is a number within the integer's range.
            let whole = (if inside > low { inside } else { low }).to_int_unchecked::<$Via>() as $Integer;
            if a >= high { <$Integer>::MAX } else { whole }
        })
    };
}

// The conditions are constants, so that only the loop that is chosen gets compiled.
fn between<From: Element, To: Element>() -> Loop {
    use DType::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    if const { matches!((From::DTYPE, To::DTYPE), (F32, F16)) } {
        halves::narrow
    } else if const { matches!((From::DTYPE, To::DTYPE), (F16, F32)) } {
        halves::widen
    } else if const { matches!(From::DTYPE, F16) || matches!(To::DTYPE, F16) && !matches!(From::DTYPE, F64) } {
        through_f32::<From, To>
    } else if const { matches!((From::DTYPE, To::DTYPE), (F32 | F64, U8 | I8 | U16 | I16 | U32 | I32 | U64 | I64)) } {
        float_to_integer(From::DTYPE, To::DTYPE)
    } else if const { !From::DTYPE.is_float() && To::DTYPE.is_signed_integer() } {
        // Wrapping gives the same bits with or without a sign.
        cast_loop(From::DTYPE, [U8, U16, U32, U64][size_of::<To>().ilog2() as usize])
    } else {
        each!(|a: From| cast::<From, To>(a))
    }
}

#[allow(clippy::unnecessary_cast, reason = "the wide integers are converted as themselves")]
fn float_to_integer(from: DType, to: DType) -> Loop {
    macro_rules! loops {
        ($($Name:ident $Integer:ty, $Via:ty;)+) => {
            match (from, to) {
                $((DType::F32, DType::$Name) => clamped!(f32 => $Integer, $Via),
                (DType::F64, DType::$Name) => clamped!(f64 => $Integer, $Via),)+
                _ => unreachable!("{from} to {to} does not clamp"),
            }
        };
    }
    loops! {
        U8 u8, i32; I8 i8, i32; U16 u16, i32; I16 i16, i32;
        U32 u32, u32; I32 i32, i32; U64 u64, u64; I64 i64, i64;
    }
}

/// A cast to or from f16, which only f32 converts with quickly. It still rounds once: an integer that f32
/// cannot hold is far beyond the range of f16.
///
/// # Safety
///
/// That of a [`Loop`] from `From` to `To`.
unsafe fn through_f32<From: Element, To: Element>(simd: Simd, len: usize, out: *mut u8, operands: &[*const u8; 3]) {
    const PIECE: usize = 512;
    let (first, second) = (cast_loop(From::DTYPE, DType::F32), cast_loop(DType::F32, To::DTYPE));
    let mut middle = [MaybeUninit::<f32>::uninit(); PIECE];
    let middle = middle.as_mut_ptr().cast::<u8>();
    for start in (0..len).step_by(PIECE) {
        let len = PIECE.min(len - start);
        // SAFETY: the piece is a part of the caller's blocks, and fits in `middle`.
        unsafe {
            first(simd, len, middle, &[operands[0].add(start * size_of::<From>()); 3]);
            second(simd, len, out.add(start * size_of::<To>()), &[middle.cast_const(); 3]);
        }
    }
}
