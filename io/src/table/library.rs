//! Errors about tables, and the failures of arrow-rs as errors of ours.

use std::error::Error as StdError;
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, io, iter};

use twinpath_core::limits::MAX_COLUMNS;
use twinpath_core::{Error, ErrorKind, Result};

use crate::error::{failed, malformed, unsupported};

/// An error of ours or of the system, if one lies under the library's.
fn cause(error: &(dyn StdError + 'static)) -> Option<Error> {
    iter::successors(Some(error), |&error| error.source()).find_map(|error| {
        let is_real = |error: &&io::Error| error.raw_os_error().is_some() || error.kind() == io::ErrorKind::BrokenPipe;
        let of_system = error.downcast_ref::<io::Error>().filter(is_real);
        error
            .downcast_ref::<Error>()
            .cloned()
            .or(of_system.map(|error| failed(io::Error::new(error.kind(), error.to_string()))))
    })
}

pub(super) fn damaged(detail: impl fmt::Display) -> Error {
    // The detail may quote the file.
    let detail: String = detail.to_string().chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect();
    malformed(format!("it is damaged, or uses what is not supported: {}", detail.trim_end()))
}

pub(super) fn unreadable(error: impl StdError + 'static) -> Error {
    cause(&error).unwrap_or_else(|| damaged(error))
}

pub(super) fn unwritable(error: impl StdError + 'static) -> Error {
    cause(&error).unwrap_or_else(|| unsupported(error.to_string()))
}

/// For what cannot fail, as long as the library keeps its word.
pub(super) fn unexpected(error: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Format, error.to_string())
}

pub(super) fn too_wide() -> Error {
    Error::new(ErrorKind::TooLarge, format!("it has more than the {MAX_COLUMNS} columns that a table may have"))
}

pub(super) fn check_width(columns: usize) -> Result<()> {
    match columns {
        0 => Err(malformed("it has no columns")),
        1..=MAX_COLUMNS => Ok(()),
        _ => Err(too_wide()),
    }
}

/// A column's name, fit for a message.
pub(super) fn quoted(name: &str) -> String {
    const MOST_SHOWN: usize = 48;
    let shown = name.chars().take(MOST_SHOWN).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    format!("`{}{}`", shown.collect::<String>(), if name.chars().count() > MOST_SHOWN { "…" } else { "" })
}

/// Runs library code on what a file holds. It panics on some damage, which here becomes an error.
pub(super) fn contained<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(damaged(text.unwrap_or("no reason is given")))
    })
}

/// The error of an expression that names an unknown column, with the nearest name.
pub(super) fn check_name<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let known = std::collections::BTreeSet::from_iter(known);
    twinpath_formula::Formula::parse(&format!("`{}`", name.replace('`', "``")))?.check_names(known)
}
