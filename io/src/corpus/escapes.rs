//! A terminal's escape sequences, as coloured logs have them. Left in, `ESC[31mError` would be the word `31mError`.

pub(super) const ESCAPE: u8 = 0x1b;

/// Where the last byte left a sequence.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Escapes {
    #[default]
    Outside,
    Started,
    InParameters,
}

impl Escapes {
    /// Moves what is left to the front, and gives its length. Colours vanish, since they may change within a word,
    /// and any other sequence becomes a space.
    pub(super) fn strip(&mut self, bytes: &mut [u8]) -> usize {
        let mut len = 0;
        for index in 0..bytes.len() {
            let kept;
            (*self, kept) = match (*self, bytes[index]) {
                (_, ESCAPE) => (Self::Started, None),
                (Self::Started, b'[') | (Self::InParameters, b'!'..=b'?') => (Self::InParameters, None),
                (Self::Started, b'!'..=b'/') => (Self::Started, None),
                // grep clears the rest of the line with each colour.
                (Self::InParameters, b'm' | b'K') => (Self::Outside, None),
                (Self::Started | Self::InParameters, b'0'..=b'~') => (Self::Outside, Some(b' ')),
                (_, byte) => (Self::Outside, Some(byte)),
            };
            if let Some(byte) = kept {
                bytes[len] = byte;
                len += 1;
            }
        }
        len
    }
}
