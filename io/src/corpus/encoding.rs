//! The names of encodings.

use std::fmt;
use std::str::FromStr;

use twinpath_core::{Error, ErrorKind, Result};

/// An encoding of text, parsed from a name that the WHATWG Encoding Standard knows: `latin1`, `windows-1251`,
/// `shift_jis`, `utf-16le` and so on. The default is UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Self).ok_or_else(|| {
            let choices = "utf-8, latin1, windows-1251, macintosh, shift_jis, euc-kr, gbk, utf-16le or utf-16be";
            Error::new(ErrorKind::InvalidArgument, format!("`{name}` is no known encoding; try {choices}"))
        })
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}
