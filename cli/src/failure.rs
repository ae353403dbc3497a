//! The ways in which a command ends early.

use std::error::Error as _;
use std::io;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    Failed(String),
    Usage(String),
    /// The reader of the results has all that it wants.
    ClosedPipe,
}

impl From<twinpath::Error> for Failure {
    fn from(error: twinpath::Error) -> Self {
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(error.message_with_options(flag)),
        }
    }
}

pub(crate) fn flag(option: &str, value: Option<&str>) -> String {
    format!("--{}{}", option.replace('_', "-"), value.map(|value| format!(" {value}")).unwrap_or_default())
}
