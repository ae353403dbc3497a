//! Errors about files. The public functions put the path in front.

use std::io;
use std::path::Path;

use twinpath_core::{Error, ErrorKind};

/// The error of a call to the system.
pub fn failed(error: io::Error) -> Error {
    let kind = if error.kind() == io::ErrorKind::InvalidData { ErrorKind::Format } else { ErrorKind::Io };
    Error::with_source(kind, error.to_string(), error)
}

pub(crate) fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Format, message)
}

pub(crate) fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// Puts the path that was being read in front of an error.
pub fn reading(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("cannot read {}", path.display()))
}

pub(crate) fn writing(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("cannot write {}", path.display()))
}

/// The start of some text from the file, escaped for a terminal.
pub(crate) fn excerpt(text: &str) -> String {
    const MOST_SHOWN: usize = 32;
    match text.char_indices().nth(MOST_SHOWN) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
