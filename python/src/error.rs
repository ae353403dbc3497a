//! Errors and panics as Python's exceptions.

use std::error::Error as _;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::import_exception;
use pyo3::prelude::*;
use twinpath::ErrorKind;

import_exception!(twinpath._errors, Error);
import_exception!(twinpath._errors, InputError);
import_exception!(twinpath._errors, OutOfRangeError);
import_exception!(twinpath._errors, ExpressionError);
import_exception!(twinpath._errors, DeviceError);
import_exception!(twinpath._errors, OutOfMemoryError);

fn keyword_argument(option: &str, value: Option<&str>) -> String {
    value.map_or_else(|| format!("`{option}=`"), |value| format!("`{option}={value:?}`"))
}

/// For the checks that work makes while it runs without the GIL.
pub(crate) fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

pub(crate) fn exception(error: twinpath::Error) -> PyErr {
    use ErrorKind::*;
    let message = error.message_with_options(keyword_argument);
    match error.kind() {
        Expression | Arithmetic => ExpressionError::new_err(message),
        OutOfRange => OutOfRangeError::new_err(message),
        Shape | DeviceMismatch | Type | Empty | TooLarge | InvalidArgument | Format => InputError::new_err(message),
        OutOfMemory => OutOfMemoryError::new_err(message),
        Unavailable | Unsupported | Compile | Driver | ContextLost => DeviceError::new_err(message),
        Interrupted => PyKeyboardInterrupt::new_err(message),
        Io => {
            let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
            match causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error()) {
                // The number makes it a `FileNotFoundError` or the like.
                Some(number) => PyOSError::new_err((number, message.replace(&format!(" (os error {number})"), ""))),
                None => PyOSError::new_err(message),
            }
        }
        _ => Error::new_err(message),
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> twinpath::Error {
    twinpath::Error::new(ErrorKind::InvalidArgument, message)
}

/// Runs `work` without the GIL. A panic becomes an ordinary exception: PyO3's own would pass `except Exception`.
pub(crate) fn detached<R: Send>(py: Python<'_>, work: impl FnOnce() -> twinpath::Result<R> + Send) -> PyResult<R> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(result) => result.map_err(exception),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            Err(Error::new_err(format!("internal error: {}", message.unwrap_or("a panic"))))
        }
    }
}

/// The same, but an exception from a signal's handler ends its computing on the CPU.
pub(crate) fn watched<R: Send>(py: Python<'_>, work: impl FnOnce() -> twinpath::Result<R> + Send) -> PyResult<R> {
    detached(py, || interruptible(work))?
}

pub(crate) fn interruptible<R>(work: impl FnOnce() -> twinpath::Result<R>) -> twinpath::Result<PyResult<R>> {
    twinpath_cpu::interruptible(check_signals, work).map_or_else(|raised| Ok(Err(raised)), |result| result.map(Ok))
}
