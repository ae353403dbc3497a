//! The error for work that this backend lacks.

use twinpath_core::{DType, Error, ErrorKind};

pub(crate) fn unsupported(what: impl std::fmt::Debug, dtype: DType) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the cpu backend has no {what:?} for {dtype}"))
}
