//! The one error type.

use std::fmt;
use std::sync::Arc;

/// A result whose error is twinpath's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, for callers that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes do not fit each other or the operation.
    Shape,
    /// An index or a range lies outside its array.
    OutOfRange,
    /// An element type does not suit the operation.
    Type,
    /// The arrays of one operation live on different devices.
    DeviceMismatch,
    /// The operation has no answer for an empty array.
    Empty,
    /// A size overflows or passes one of the [`limits`](crate::limits).
    TooLarge,
    /// A text expression holds a mistake.
    Expression,
    /// An integer in a text expression overflows, is divided by zero, or does not fit the type that it is cast to.
    Arithmetic,
    /// Some other argument is wrong.
    InvalidArgument,
    /// A driver, a library or a device is missing.
    Unavailable,
    /// The backend lacks this operation.
    Unsupported,
    /// The device's memory, or the limit set on it, is used up. The device stays usable.
    OutOfMemory,
    /// A kernel did not compile.
    Compile,
    /// The driver reported a failure.
    Driver,
    /// The GPU's context is broken until the process restarts.
    ContextLost,
    /// Reading or writing failed.
    Io,
    /// A file's content is not what its format allows.
    Format,
    /// The caller broke off the work.
    Interrupted,
    /// Two backends gave results that differ.
    Mismatch,
}

/// An error that says what was tried, with which values, and what to do.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Makes an error. Backends written elsewhere use this too.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), source: None }))
    }

    /// Makes an error that keeps its cause for [`source`](std::error::Error::source).
    /// The message should make sense alone.
    #[cold]
    pub fn with_source(
        kind: ErrorKind,
        message: impl Into<String>,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), source: Some(Arc::new(source)) }))
    }

    /// The same error, with `context: ` in front of its message.
    #[cold]
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Self {
        let message = format!("{context}: {}", self.0.message);
        Self(Arc::new(Details { kind: self.0.kind, message, source: self.0.source.clone() }))
    }

    /// The message for a front end that has its own spelling of options, such as flags.
    ///
    /// A message writes ``the option `name` `` or ``the option `name = value` ``. `spell` gets the name and any value,
    /// and gives what stands in place of those words.
    pub fn message_with_options(&self, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        let (mut message, mut rest) = (String::new(), self.0.message.as_str());
        while let Some((before, named)) = rest.split_once("the option `")
            && let Some((option, after)) = named.split_once('`')
        {
            let (name, value) = option.split_once(" = ").map_or((option, None), |(name, value)| (name, Some(value)));
            message += before;
            message += &spell(name, value);
            rest = after;
        }
        message + rest
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so it stays readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.0.message, self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Returns an error of the named kind with a formatted message. Its name stays out of the way of glob imports.
#[doc(hidden)]
#[macro_export]
macro_rules! __bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use __bail as bail;
