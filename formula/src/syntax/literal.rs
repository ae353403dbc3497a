//! Numbers that have no type yet.

use std::f64::consts::PI;

use twinpath_core::{Complex, DType, Scalar};

use crate::mistake::quoted;
use crate::range::Range;

pub(crate) const TOO_LARGE: &str = "this integer does not fit in 64 bits; use a float, as in `1e20` or `2.0 ** 70`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Literal {
    Bool(bool),
    /// Within i64 or u64.
    Integer(i128),
    /// Decimal text that reached f32 by way of f64 would be rounded twice.
    Float {
        double: f64,
        single: f32,
    },
    Complex(Complex<f64>),
}

/// What these names mean unless an input has them.
pub(crate) const CONSTANTS: &[(&str, Literal)] = &[
    ("pi", Literal::float(PI)),
    ("inf", Literal::float(f64::INFINITY)),
    ("nan", Literal::float(f64::NAN)),
    ("true", Literal::Bool(true)),
    ("false", Literal::Bool(false)),
    ("True", Literal::Bool(true)),
    ("False", Literal::Bool(false)),
];

impl Literal {
    pub(crate) const fn float(double: f64) -> Self {
        Self::Float { double, single: double as f32 }
    }

    pub(crate) fn integer(value: i128) -> Option<Self> {
        Range::of(DType::I64).union(Range::of(DType::U64)).holds(value).then_some(Self::Integer(value))
    }

    pub(crate) fn constant(name: &str) -> Option<Self> {
        CONSTANTS.iter().find(|&&(known, _)| known == name).map(|&(_, value)| value)
    }

    /// `text` starts with a digit or a point.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let is_digit = |character: char| character.is_ascii_digit();
        let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
        let digits = if text.match_indices('_').all(between_digits) { text.replace('_', "") } else { text.to_owned() };
        if let Some(Ok(imag)) = digits.strip_suffix(['j', 'J']).map(str::parse) {
            return Ok(Self::Complex(Complex::new(0.0, imag)));
        }
        if digits.chars().all(is_digit) {
            return digits.parse().ok().and_then(Self::integer).ok_or_else(|| TOO_LARGE.to_owned());
        }
        match (digits.parse(), digits.parse()) {
            (Ok(double), Ok(single)) => Ok(Self::Float { double, single }),
            _ => Err(format!(
                "{} is not a number; a product needs `*`, and a name that starts with a digit needs backquotes",
                quoted(text)
            )),
        }
    }

    /// The value in the type that it has when it meets no other: bool, i64, u64 past that, f64 or cf64.
    pub(crate) fn alone(self) -> Scalar {
        match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => i64::try_from(value).map_or(Scalar::U64(value as u64), Scalar::I64),
            Self::Float { double, .. } => double.into(),
            Self::Complex(value) => value.into(),
        }
    }

    pub(crate) fn to_scalar(self, dtype: DType) -> Scalar {
        match self {
            Self::Float { single, .. } if dtype == DType::F32 => single.into(),
            _ => self.alone().cast_to(dtype),
        }
    }

    pub(crate) fn as_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            Self::Float { .. } | Self::Complex(_) => None,
        }
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    pub(crate) fn to_f64(self) -> f64 {
        self.alone().cast()
    }

    pub(crate) fn is_true(self) -> bool {
        self.alone().cast()
    }
}

impl From<bool> for Literal {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Scalar> for Literal {
    fn from(value: Scalar) -> Self {
        match value.dtype() {
            DType::Bool => Self::Bool(value.cast()),
            dtype if dtype.is_signed_integer() => Self::Integer(value.cast::<i64>().into()),
            dtype if dtype.is_integer() => Self::Integer(value.cast::<u64>().into()),
            dtype if dtype.is_float() => Self::float(value.cast()),
            _ => Self::Complex(value.cast()),
        }
    }
}
