//! What can be done with one value of any element type.

use std::fmt;

use crate::{DType, Element, Scalar, cast, with_element};

macro_rules! with_value {
    ($scalar:expr, $value:ident => $body:expr) => {
        with_value!($scalar, $value, $body, Bool U8 U16 U32 U64 I8 I16 I32 I64 F16 BF16 F32 F64 CF32 CF64)
    };
    ($scalar:expr, $value:ident, $body:expr, $($variant:ident)+) => {
        match $scalar {
            $(Scalar::$variant($value) => $body,)+
        }
    };
}

impl Scalar {
    /// The value's type.
    pub fn dtype(self) -> DType {
        fn dtype_of<T: Element>(_: T) -> DType {
            T::DTYPE
        }
        with_value!(self, value => dtype_of(value))
    }

    /// The value as a `T`, by the rules of [`cast`].
    pub fn cast<T: Element>(self) -> T {
        with_value!(self, value => cast(value))
    }

    /// The value in another type, by the rules of [`cast`].
    pub fn cast_to(self, dtype: DType) -> Self {
        with_element!(dtype, T => self.cast::<T>().into())
    }
}

/// Floats print with the fewest digits that read back exactly, and with an exponent when huge or tiny.
/// A complex number prints as a text expression spells it: `1.0-2.5j`.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::F16(_) | Self::BF16(_) | Self::F32(_) => fmt::Debug::fmt(&self.cast::<f32>(), f),
            Self::F64(value) => fmt::Debug::fmt(&value, f),
            Self::CF32(value) => write_complex(value.re.into(), value.im.into(), f),
            Self::CF64(value) => write_complex(value.re.into(), value.im.into(), f),
            other => with_value!(other, value => fmt::Display::fmt(&value, f)),
        }
    }
}

fn write_complex(re: Scalar, im: Scalar, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let [re, im] = [re, im].map(|part| match f.precision() {
        Some(precision) => format!("{part:.precision$}"),
        None => part.to_string(),
    });
    let plus = if im.starts_with('-') { "" } else { "+" };
    // Unlike `pad`, this does not take the precision for a limit on the length.
    let size = re.strip_prefix('-');
    f.pad_integral(size.is_none(), "", &format!("{}{plus}{im}j", size.unwrap_or(&re)))
}
