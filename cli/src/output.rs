//! Results on standard output, and all else on standard error. Unlike `println!`, neither panics.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::Value;

use crate::failure::{Failure, Outcome};

pub(crate) fn print(line: impl Display) -> Outcome {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{line}").and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Failed(format!("cannot write to standard output: {error}")),
    })
}

pub(crate) fn note(line: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{line}");
}

/// Says why a command ended early, and gives its exit status.
pub(crate) fn report(failure: Failure) -> ExitCode {
    let (message, status) = match failure {
        Failure::ClosedPipe => return ExitCode::SUCCESS,
        Failure::Failed(message) => (message, 1),
        Failure::Usage(message) => (message, 2),
    };
    note(format_args!("error: {message}"));
    ExitCode::from(status)
}

/// JSON has neither NaN nor infinities. These strings are what Python's `float` and JavaScript's `Number` read.
pub(crate) fn json_number(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => Value::Null,
        _ => value.into(),
    }
}
