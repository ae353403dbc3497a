//! Text files as people save them: in folders, compressed, and in any encoding.

mod files;
mod keywords;
mod pieces;
mod source;

use std::fmt;
use std::str::FromStr;

use twinpath_core::{Error, ErrorKind, Result};

pub use files::TextFiles;
pub use keywords::read_keywords;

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
        // Python's names, such as `latin-1`, `utf_16_le` and `cp932`, differ mostly in their punctuation.
        let dashed = name.to_ascii_lowercase().replace('_', "-");
        let alias = match dashed.as_str() {
            "utf-8-sig" => "utf-8",
            "utf16" | "utf16le" | "utf-16-le" => "utf-16le",
            "utf16be" | "utf-16-be" => "utf-16be",
            "cp932" => "shift_jis",
            "cp936" => "gbk",
            "cp949" => "euc-kr",
            "mac-roman" | "macroman" => "macintosh",
            other => other,
        };
        let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        find(name).or_else(|| find(alias)).or_else(|| find(&alias.replace('-', ""))).map(Self).ok_or_else(|| {
            let message =
                format!("`{name}` is no known encoding; try latin1, windows-1251, shift_jis, gbk or utf-16le");
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}
