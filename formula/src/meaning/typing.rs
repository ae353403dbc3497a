//! Which type two operands are brought to.

use twinpath_core::DType;

use crate::range::Range;
use crate::syntax::literal::Literal;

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
            Self::Literal(Literal::Integer(value)) => dtype != DType::Bool && Range::of(dtype).holds(value),
            _ => Range::of(self.dtype()).fits(dtype),
        }
    }
}

/// The type of `/` and of the float functions. It is complex if any operand is.
pub(super) fn float_type(kinds: &[Kind]) -> DType {
    let dtype = precision(kinds);
    if kinds.iter().any(|kind| kind.dtype().is_complex()) { dtype.complex_type() } else { dtype }
}

/// The narrowest float type that holds the values of all the arrays, if one has floats, else f64.
fn precision(kinds: &[Kind]) -> DType {
    use DType::*;
    let typed =
        kinds.iter().filter_map(|kind| if let Kind::Typed(dtype) = kind { Some(dtype.part_type()) } else { None });
    let Some(float) = typed.clone().find(|dtype| dtype.is_float()) else { return F64 };
    let meet = |float, other| match other {
        Bool | U8 | I8 => float,
        _ if other == float => float,
        // Neither half holds the other.
        U16 | I16 | F16 | BF16 | F32 if float != F64 => F32,
        _ => F64,
    };
    typed.fold(float, meet)
}

/// The type of `+ - *`.
pub(super) fn arithmetic_type(left: Kind, right: Kind) -> DType {
    let both = [left, right];
    if both.iter().any(|kind| !kind.is_whole()) {
        float_type(&[left, right])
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
        return Some(float_type(&[left, right]));
    }
    let candidates: &[DType] = match (left, right) {
        (Kind::Typed(_), Kind::Typed(_)) => &[Bool, U8, I8, U16, I16, U32, I32, I64, U64],
        (Kind::Typed(own), _) | (_, Kind::Typed(own)) => &[own, I64, U64],
        _ => &[Bool, I64, U64],
    };
    candidates.iter().copied().find(|&dtype| left.fits(dtype) && right.fits(dtype))
}
