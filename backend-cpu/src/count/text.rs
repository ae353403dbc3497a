//! Reading a text character by character: the words that a tile cannot handle, and the rest of phrases.

use twinpath_core::backend::{Characters, CountKeywords, Phrases};
use twinpath_core::limits::MAX_GAP_BYTES;

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) job: &'a CountKeywords<'a>,
    pub(super) bytes: &'a [u8],
}

impl<'a> Text<'a> {
    /// From `position` to the end of its slot, or else of the text.
    #[inline(always)]
    pub(super) fn from(self, position: usize) -> &'a [u8] {
        let left = self.job.width.map_or(usize::MAX, |width| width.get() - (position + self.job.phase) % width);
        &self.bytes[position..self.bytes.len().min(position.saturating_add(left))]
    }

    /// The slot of the word at `position` if it is a key, and its bytes in the text. `word` is scratch.
    pub(super) fn find_word(self, position: usize, word: &mut Vec<u8>) -> Option<(u32, usize)> {
        let (table, text, mut len) = (self.job.table, self.from(position), 0);
        word.clear();
        while let Some((character, class)) = classified(table.characters(), &text[len..]) {
            if class < Characters::UNCHANGED && len > 0 {
                break;
            }
            Characters::push(Characters::folded(character, class), word);
            len += character.len_utf8();
            if word.len() > table.longest {
                return None;
            } else if class == Characters::ALONE {
                break;
            }
        }
        Some((table.find(word)?, len))
    }

    /// Gives `found` the count of each keyword that goes on from the word in `slot`, which has `len` bytes at `position`.
    #[inline(always)]
    pub(super) fn follow(
        self,
        phrases: Phrases<'_>,
        slot: u32,
        [position, len]: [usize; 2],
        mut found: impl FnMut(u32),
    ) {
        let (characters, mut rest) = (self.job.table.characters(), &self.from(position)[len..]);
        let (mut node, mut ahead) = (slot, classified(characters, rest));
        while let Some((character, class)) = ahead {
            let before = rest.len();
            rest = &rest[character.len_utf8()..];
            ahead = classified(characters, rest);
            while let (Characters::SPACE, Some((space, Characters::SPACE))) = (class, ahead) {
                rest = &rest[space.len_utf8()..];
                ahead = classified(characters, rest);
                if before - rest.len() > MAX_GAP_BYTES {
                    return;
                }
            }
            let symbol = if class == Characters::SPACE { Phrases::GAP } else { Characters::folded(character, class) };
            let Some((child, count)) = phrases.follow(node, symbol) else { return };
            let is_within_a_word =
                || class >= Characters::UNCHANGED && matches!(ahead, Some((_, Characters::UNCHANGED..)));
            if count != Phrases::NONE && !is_within_a_word() {
                found(count);
            }
            node = child;
        }
    }
}

/// The well-formed character that `bytes` start with, if any.
#[inline(always)]
pub(super) fn decode(bytes: &[u8]) -> Option<char> {
    let low = |byte: u8| u32::from(byte & 0x3f);
    let (code, least) = match *bytes {
        [lead @ 0..0x80, ..] => return Some(lead.into()),
        [lead @ 0xc0..0xe0, a @ 0x80..0xc0, ..] => (low(lead) << 6 | low(a), 0x80),
        [lead @ 0xe0..0xf0, a @ 0x80..0xc0, b @ 0x80..0xc0, ..] => {
            (low(lead & 0xf) << 12 | low(a) << 6 | low(b), 0x800)
        }
        [lead @ 0xf0..0xf8, a @ 0x80..0xc0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            (low(lead & 7) << 18 | low(a) << 12 | low(b) << 6 | low(c), 0x1_0000)
        }
        _ => return None,
    };
    char::from_u32(code).filter(|_| code >= least)
}

/// With its class.
#[inline(always)]
fn classified(characters: Characters<'_>, bytes: &[u8]) -> Option<(char, u32)> {
    let character = decode(bytes)?;
    Some((character, characters.class(character)))
}
