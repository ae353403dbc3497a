//! Errors about files. The public functions put the path in front.

use std::io;
use std::path::Path;

use twinpath_core::{Error, ErrorKind};

pub(crate) fn failed(error: io::Error) -> Error {
    Error::with_source(ErrorKind::Io, error.to_string(), error)
}

pub(crate) fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Format, message)
}

pub(crate) fn reading(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("cannot read {}", path.display()))
}

pub(crate) fn writing(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("cannot write {}", path.display()))
}
