//! What an operation takes: tensors, and numbers that have no type of their own.

use num_complex::Complex64;

use super::node::{Role, Tensor};
use crate::error::{Result, bail};
use crate::{DType, Device, Scalar};

/// A number that takes the type of the tensor that it meets, as Python's do.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Complex(Complex64),
}

impl Number {
    /// The type that it has by itself.
    pub fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Integer(_) => DType::I64,
            Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::CF64,
        }
    }

    /// Its value in a type. A whole part that an integer type cannot hold is an error.
    pub fn to_scalar(self, dtype: DType) -> Result<Scalar> {
        let value = match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => match (i64::try_from(value), u64::try_from(value)) {
                _ if dtype.is_integer() && Self::from(Scalar::U64(value as u64).cast_to(dtype)) != self => {
                    bail!(OutOfRange, "the integer {value} is out of range for {dtype}")
                }
                (Ok(value), _) => value.into(),
                (_, Ok(value)) => value.into(),
                _ => Scalar::F64(value as f64),
            },
            Self::Float(value) if dtype.is_integer() && value.abs() < 1e30 => {
                return Self::Integer(value as i128).to_scalar(dtype);
            }
            Self::Float(value) if dtype.is_integer() => bail!(OutOfRange, "{value:?} is out of range for {dtype}"),
            Self::Float(value) => value.into(),
            Self::Complex(value) if dtype.is_complex() || dtype == DType::Bool => value.into(),
            Self::Complex(value) => bail!(Type, "{} is complex and does not convert to {dtype}", Scalar::CF64(value)),
        };
        Ok(Scalar::cast_to(value, dtype))
    }
}

impl From<Scalar> for Number {
    fn from(value: Scalar) -> Self {
        match value.dtype() {
            DType::Bool => Self::Bool(value.cast()),
            dtype if dtype.is_signed_integer() => Self::Integer(value.cast::<i64>().into()),
            dtype if dtype.is_integer() => Self::Integer(value.cast::<u64>().into()),
            dtype if dtype.is_complex() => Self::Complex(value.cast()),
            _ => Self::Float(value.cast()),
        }
    }
}

/// A tensor or a number.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Operand {
    Tensor(Tensor),
    Number(Number),
}

impl Operand {
    /// The tensor, if it is one.
    pub fn tensor(&self) -> Option<&Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// Its type, and whether that yields to a tensor's.
    pub fn typing(&self) -> (DType, bool) {
        match self {
            Self::Tensor(tensor) => (tensor.dtype(), tensor.role == Role::Number),
            Self::Number(number) => (number.dtype(), true),
        }
    }

    /// A number takes this type, and a tensor keeps its own.
    pub(super) fn placed(&self, device: &Device, dtype: DType) -> Result<Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor.clone()),
            Self::Number(number) => Ok(Tensor::constant(device, number.to_scalar(dtype)?)),
        }
    }
}

/// That of the first tensor.
pub(super) fn device_of<'o>(operation: &str, operands: &'o [Operand]) -> Result<&'o Device> {
    match operands.iter().find_map(Operand::tensor) {
        Some(tensor) => Ok(tensor.device()),
        None => bail!(Type, "{operation}: at least one operand must be an array"),
    }
}

macro_rules! operands {
    ($($value:ident: $From:ty => $operand:expr;)+) => {$(
        impl From<$From> for Operand {
            fn from($value: $From) -> Self {
                $operand
            }
        }
    )+};
}

operands! {
    tensor: Tensor => Self::Tensor(tensor);
    tensor: &Tensor => Self::Tensor(tensor.clone());
    number: Number => Self::Number(number);
    value: bool => Self::Number(Number::Bool(value));
    value: i64 => Self::Number(Number::Integer(value.into()));
    value: f64 => Self::Number(Number::Float(value));
}
