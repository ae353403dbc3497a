//! What each character is to a set of keywords.

/// The class of every character, under one rule and for one set of keywords.
///
/// A class is one of the four constants here, or above them the UTF-8 of the word character that this one folds to,
/// first byte lowest. That is never longer than the character itself.
#[derive(Clone, Copy, Debug)]
pub struct Characters<'a>(pub(crate) &'a [u32]);

impl Characters<'_> {
    /// The class of a character that ends words.
    pub const SEPARATOR: u32 = 0;
    /// The same for white space, of which any run is alike within a keyword.
    pub const SPACE: u32 = 1;
    /// The same for a character that starts a keyword. It is looked up by itself, as a word is.
    pub const ALONE: u32 = 2;
    /// The class of a word character that folds to itself.
    pub const UNCHANGED: u32 = 3;
    /// The code points that share an element of the table's index.
    pub(crate) const BLOCK: usize = 256;

    /// Element `code / 256` of the table tells where the classes of that block of 256 code points start.
    #[inline(always)]
    pub fn class(self, character: char) -> u32 {
        let code = character as usize;
        self.0[self.0[code / Self::BLOCK] as usize + code % Self::BLOCK]
    }

    /// The UTF-8 of a character of this class once it is folded, first byte lowest.
    #[inline(always)]
    pub fn folded(character: char, class: u32) -> u32 {
        if class > Self::UNCHANGED {
            return class;
        }
        let mut bytes = [0; 4];
        character.encode_utf8(&mut bytes);
        u32::from_le_bytes(bytes)
    }

    /// Appends the bytes of what [`folded`](Self::folded) gave.
    #[inline(always)]
    pub fn push(folded: u32, word: &mut Vec<u8>) {
        if folded < 0x80 {
            return word.push(folded as u8);
        }
        word.extend_from_slice(&folded.to_le_bytes()[..folded.ilog2() as usize / 8 + 1]);
    }
}
