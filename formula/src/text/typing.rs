//! Which type two operands are brought to.

use twinpath_core::DType;

use super::literal::Literal;

/// What the rules know of an operand.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Typed(DType),
    Literal(Literal),
}

impl Kind {
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Typed(dtype) => dtype,
            Self::Literal(literal) => literal.alone().dtype(),
        }
    }

    /// Whether this is a bool or an integer.
    pub(super) fn is_whole(self) -> bool {
        !self.dtype().part_type().is_float()
    }

    fn may_be_negative(self) -> bool {
        match self {
            Self::Typed(dtype) => dtype.is_signed_integer(),
            Self::Literal(literal) => literal.to_f64() < 0.0,
        }
    }

    /// Whether `dtype` holds every value that this may have. Neither is a float.
    fn fits(self, dtype: DType) -> bool {
        match self {
            Self::Literal(Literal::Integer(value)) => dtype != DType::Bool && holds(dtype, value),
            _ => bounds(self.dtype()).into_iter().all(|bound| holds(dtype, bound)),
        }
    }
}

/// The least and the greatest value of bool or an integer type.
fn bounds(dtype: DType) -> [i128; 2] {
    let count = if dtype == DType::Bool { 2 } else { 1_i128 << (8 * dtype.size()) };
    if dtype.is_signed_integer() { [-count / 2, count / 2 - 1] } else { [0, count - 1] }
}

pub(super) fn holds(dtype: DType, value: i128) -> bool {
    let [least, greatest] = bounds(dtype);
    (least..=greatest).contains(&value)
}

/// The type of `/` and of the float functions. It is complex if either side is.
pub(super) fn float_type(left: Kind, right: Kind) -> DType {
    let dtype = precision(left, right);
    if left.dtype().is_complex() || right.dtype().is_complex() { dtype.complex_type() } else { dtype }
}

/// The widest float type in either array, else f64.
fn precision(left: Kind, right: Kind) -> DType {
    let own = |kind: Kind| match kind {
        Kind::Typed(dtype) if !kind.is_whole() => Some(dtype.part_type()),
        _ => None,
    };
    match (own(left), own(right)) {
        // Neither half holds the other.
        (Some(left), Some(right)) if left != right && left != DType::F64 && right != DType::F64 => DType::F32,
        (Some(left), Some(right)) if left != right => DType::F64,
        (left, right) => left.or(right).unwrap_or(DType::F64),
    }
}

/// The type of `+ - *`. Wrapping in i64 gives the true result whenever that fits, even from a large u64.
pub(super) fn arithmetic_type(left: Kind, right: Kind) -> DType {
    let both = [left, right];
    if both.iter().any(|kind| !kind.is_whole()) {
        float_type(left, right)
    } else if both.iter().any(|kind| kind.dtype() == DType::U64) && !both.iter().any(|kind| kind.may_be_negative()) {
        DType::U64
    } else {
        DType::I64
    }
}

/// The type in which values are compared or chosen among. There is none for a u64 and a signed integer.
pub(super) fn common_type(left: Kind, right: Kind) -> Option<DType> {
    use DType::*;
    if !left.is_whole() || !right.is_whole() {
        return Some(float_type(left, right));
    }
    let candidates: &[DType] = match (left, right) {
        (Kind::Typed(_), Kind::Typed(_)) => &[Bool, U8, I8, U16, I16, U32, I32, I64, U64],
        (Kind::Typed(own), _) | (_, Kind::Typed(own)) => &[own, I64, U64],
        _ => &[Bool, I64, U64],
    };
    candidates.iter().copied().find(|&dtype| left.fits(dtype) && right.fits(dtype))
}
