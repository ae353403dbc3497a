//! Element types as run-time values.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, bail};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the Rust type of its name")]
pub enum DType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
    /// `Complex<f32>`, which NumPy calls complex64.
    CF32,
    /// `Complex<f64>`, which NumPy calls complex128.
    CF64,
}

impl DType {
    /// Every type. A later version may add more.
    pub const ALL: &[DType] = {
        use DType::*;
        &[Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64, CF32, CF64]
    };

    /// The types that have an order: all but the complex ones.
    pub const ORDERED: &[DType] = {
        use DType::*;
        &[Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64]
    };

    /// The size of an element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::CF32 => 8,
            Self::CF64 => 16,
        }
    }

    /// The name of the Rust type, such as `f32`, or `cf32` for `Complex<f32>`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::CF32 => "cf32",
            Self::CF64 => "cf64",
        }
    }

    /// Whether this is f16, bf16, f32 or f64.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is cf32 or cf64.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::CF32 | Self::CF64)
    }

    /// The type of a complex number's parts. Any other type gives itself.
    pub const fn part_type(self) -> Self {
        match self {
            Self::CF32 => Self::F32,
            Self::CF64 => Self::F64,
            other => other,
        }
    }

    /// The complex type for values of this type: cf32 if they are floats of up to 32 bits, else cf64.
    #[doc(hidden)]
    pub const fn complex_type(self) -> Self {
        match self {
            Self::F16 | Self::BF16 | Self::F32 | Self::CF32 => Self::CF32,
            _ => Self::CF64,
        }
    }

    /// Whether this is a signed or an unsigned integer.
    pub const fn is_integer(self) -> bool {
        self.is_signed_integer() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is one of i8 to i64.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The type in which sums accumulate: [`Element::Sum`](crate::Element::Sum) at run time.
    pub const fn sum_type(self) -> Self {
        match self {
            Self::F16 | Self::BF16 | Self::F32 => Self::F32,
            Self::F64 | Self::CF32 | Self::CF64 => self,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Self::I64,
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64 => Self::U64,
        }
    }

    /// The type of a mean: [`Element::Mean`](crate::Element::Mean) at run time.
    pub const fn mean_type(self) -> Self {
        if self.is_float() || self.is_complex() { self.sum_type() } else { Self::F64 }
    }

    /// The type in which arithmetic on this type runs.
    #[doc(hidden)]
    pub const fn arithmetic_type(self) -> Self {
        match self {
            Self::F16 | Self::BF16 => Self::F32,
            other => other,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(&dtype) = Self::ALL.iter().find(|dtype| dtype.name() == name) {
            return Ok(dtype);
        }
        let known: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
        bail!(Type, "`{name}` is not an element type; use one of {}", known.join(", "))
    }
}

/// Evaluates `$body` with `$T` naming the Rust type of `$dtype`.
///
/// For twinpath's own crates, which are released in step: a new element type could break any other caller.
#[doc(hidden)]
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $T, $body, Bool: bool, U8: u8, U16: u16, U32: u32, U64: u64,
            I8: i8, I16: i16, I32: i32, I64: i64, F16: $crate::f16, BF16: $crate::bf16, F32: f32, F64: f64,
            CF32: $crate::Complex<f32>, CF64: $crate::Complex<f64>)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident: $element:ty),+) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $element;
                $body
            })+
            #[allow(unreachable_patterns)]
            other => unreachable!("{other} is not among the types that this code handles"),
        }
    };
}

/// [`with_element!`] for a type that is known not to be complex.
#[doc(hidden)]
#[macro_export]
macro_rules! with_ordered {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $T, $body, Bool: bool, U8: u8, U16: u16, U32: u32, U64: u64,
            I8: i8, I16: i16, I32: i32, I64: i64, F16: $crate::f16, BF16: $crate::bf16, F32: f32, F64: f64)
    };
}
