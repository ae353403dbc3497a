//! The ways in which a command ends early, and their exit statuses.

use std::error::Error as _;
use std::io;
use std::process::ExitCode;

use crate::output::note;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    Failed(String),
    Usage(String),
    /// The reader of the results has all that it wants.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::Failed(message) => (message, 1),
            Self::Usage(message) => (message, 2),
        };
        note(format_args!("error: {message}"));
        ExitCode::from(status)
    }
}

impl From<twinpath::Error> for Failure {
    fn from(error: twinpath::Error) -> Self {
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(error.to_string()),
        }
    }
}
