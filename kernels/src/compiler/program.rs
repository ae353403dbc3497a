//! What goes into the compiler, and what comes out.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use twinpath_core::{Error, ErrorKind, Result};

/// CUDA C++ source, with what is needed to compile it. It displays as its source.
///
/// Unless its options say otherwise, arithmetic is IEEE 754 with no contraction into FMA, as Rust's is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// The file name that the compiler's messages give for the source.
    pub name: String,
    /// The source.
    pub source: String,
    /// Headers held in memory: the name that `#include` gives, and the text.
    /// A program that includes any other file is compiled every time, since that file may have changed.
    pub headers: Vec<(String, String)>,
    /// NVRTC's options, one an item, such as `--fmad=true` or `-DK=3`.
    /// An `-arch` among them replaces the one that the compiler would pass, which is the way to `sm_90a`.
    pub options: Vec<String>,
    /// Compiles even if the cache has the answer, and replaces that.
    pub fresh: bool,
}

impl Program {
    /// A program with no headers and no options.
    pub fn new(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self { name: name.into(), source: source.into(), headers: Vec::new(), options: Vec::new(), fresh: false }
    }

    /// Reads the source from a UTF-8 file. Messages then name that file, and `#include "…"` looks beside it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let bytes = std::fs::read(path)
            .map_err(|error| Error::with_source(ErrorKind::Io, format!("cannot read {name}: {error}"), error))?;
        let source = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            Error::new(
                ErrorKind::Format,
                format!("cannot read {name}: line {line} is not UTF-8; save the file as that"),
            )
        })?;
        Ok(Self::new(name, source.trim_start_matches('\u{FEFF}')))
    }

    /// Defines a macro. Its value is source text, so a float is best given as a string: `"1.0f"`.
    #[must_use]
    pub fn with_define(self, name: &str, value: impl fmt::Display) -> Self {
        self.with_option(format!("-D{name}={value}"))
    }

    /// Adds a header that `#include "name"` finds.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.push((name.into(), text.into()));
        self
    }

    /// Adds one of NVRTC's options.
    #[must_use]
    pub fn with_option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Trades bits for speed: FMA contraction, flush to zero, and approximate division, roots and functions.
    #[must_use]
    pub fn with_fast_math(self) -> Self {
        self.with_option("--use_fast_math")
    }

    /// Compiles even if the cache has the answer.
    #[must_use]
    pub fn with_fresh_compile(self) -> Self {
        Self { fresh: true, ..self }
    }

    /// Refuses NULs, at which the compiler would quietly stop reading, and two headers of one name.
    pub(super) fn validate(&self) -> Result<()> {
        let check = |text: &str, what: fmt::Arguments<'_>| {
            let Some(at) = text.find('\0') else { return Ok(()) };
            let line = text[..at].matches('\n').count() + 1;
            let message = format!("cannot compile {:?}: {what} holds a NUL on line {line}; remove it", self.name);
            Err(Error::new(ErrorKind::InvalidArgument, message))
        };
        check(&self.name, format_args!("its name"))?;
        check(&self.source, format_args!("its source"))?;
        let mut names = HashSet::new();
        for (name, text) in &self.headers {
            if !names.insert(name) {
                let message = format!("cannot compile {:?}: two headers are named {name:?}; keep one", self.name);
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            check(name, format_args!("the name of the header {name:?}"))?;
            check(text, format_args!("the header {name:?}"))?;
        }
        self.options.iter().try_for_each(|option| check(option, format_args!("the option {option:?}")))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// A compiled program.
#[derive(Clone)]
#[non_exhaustive]
pub struct Compiled {
    /// What `cuModuleLoadData` takes: a cubin or, if the compiler is older than the architecture,
    /// PTX that ends in a NUL, which the driver compiles further.
    pub image: Vec<u8>,
    /// The PTX.
    pub ptx: String,
    /// The compiler's warnings, which the cache keeps too.
    pub log: String,
    /// Whether it came from the cache.
    pub cache_hit: bool,
    /// How long it took to compile, or to read from the cache.
    pub duration: Duration,
}

impl Compiled {
    /// The cubin, unless the compiler is older than the architecture.
    pub fn cubin(&self) -> Option<&[u8]> {
        self.image.starts_with(&object::elf::ELFMAG).then_some(&self.image)
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("image", &format_args!("{} bytes", self.image.len()))
            .field("log", &self.log)
            .field("cache_hit", &self.cache_hit)
            .field("duration", &self.duration)
            .finish_non_exhaustive()
    }
}
