//! From the bytes of a file to UTF-8.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use twinpath_core::Result;

use crate::error::{failed, malformed};

/// UTF-8, or what a byte order mark or the caller says. Nothing is replaced.
pub(super) struct Text {
    bytes: Box<dyn Read + Send>,
    decoder: Decoder,
    is_named: bool,
}

impl Text {
    pub(super) fn new(bytes: Box<dyn Read + Send>, named: Option<&'static Encoding>) -> Self {
        Self { bytes, decoder: named.unwrap_or(UTF_8).new_decoder(), is_named: named.is_some() }
    }

    pub(super) fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    /// Appends the text of the next `len` bytes, and tells whether more may follow. After an error, `text` ends where
    /// its cause is.
    pub(super) fn append(&mut self, text: &mut Vec<u8>, len: usize) -> Result<bool> {
        let (start, mut bytes) = (text.len(), Vec::with_capacity(len));
        let has_more = self.bytes.by_ref().take(len as u64).read_to_end(&mut bytes).map_err(failed)? == len;
        // The worst case is three times as long, and all the room must first be filled.
        let (mut result, mut rest) = (DecoderResult::OutputFull, &bytes[..]);
        while result == DecoderResult::OutputFull {
            let (end, read, written);
            end = text.len();
            text.resize(end + rest.len() + 16, 0);
            (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(rest, &mut text[end..], !has_more);
            text.truncate(end + written);
            rest = &rest[read..];
        }
        let problem = match memchr::memchr(0, &text[start..]).filter(|_| !self.is_named) {
            Some(nul) => {
                text.truncate(start + nul);
                "it holds a NUL, so it is no text or has another encoding".to_owned()
            }
            None if result == DecoderResult::InputEmpty => return Ok(has_more),
            None => format!("the text is not valid {}, so it has another encoding", self.encoding().name()),
        };
        let advice = "name the file's own, as with the option `encoding = windows-1252`, or windows-1250 or utf-16le";
        Err(malformed(format!("{problem}; {advice}")))
    }
}
