//! The type in which two types meet, as in NumPy 2.

use crate::DType::{self, *};

/// Bools, integers, floats and complex numbers, in that order.
pub(super) fn family(dtype: DType) -> u8 {
    u8::from(dtype != Bool) + u8::from(dtype.is_float()) + 2 * u8::from(dtype.is_complex())
}

fn holds(wide: DType, narrow: DType) -> bool {
    let (wide_size, narrow_size) = (wide.part_type().size(), narrow.part_type().size());
    match (family(wide), family(narrow)) {
        _ if wide == narrow || narrow == Bool => true,
        (1, 1) => wide_size > narrow_size && (wide.is_signed_integer() || !narrow.is_signed_integer()),
        // By convention, f64 holds every integer.
        (2.., 1) => wide_size > narrow_size || wide_size == 8,
        (2, 2) => wide_size > narrow_size,
        (3, 2..) => wide_size >= narrow_size,
        _ => false,
    }
}

/// The smallest type that holds both.
pub fn promoted(left: DType, right: DType) -> DType {
    let candidates = [left, right, I16, I32, I64, F32, F64, CF32];
    candidates.into_iter().find(|&wide| holds(wide, left) && holds(wide, right)).unwrap_or(CF64)
}

/// The type in which some types meet. One that is marked as a number's counts only by its family.
pub fn result_type(typings: impl IntoIterator<Item = (DType, bool)>) -> DType {
    let (mut firm, mut loose) = (Bool, Bool);
    for (dtype, is_number) in typings {
        let met = if is_number { &mut loose } else { &mut firm };
        *met = promoted(*met, dtype);
    }
    match firm {
        _ if family(loose) <= family(firm) => firm,
        F16 | BF16 | F32 => CF32,
        _ => promoted(firm, loose),
    }
}
