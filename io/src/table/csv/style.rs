//! Making a cell of some text: quotes only where they are needed, and no formulas.

use memchr::memchr;

use super::number::{self, is_number};

/// Which text gets a `'` in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::table) enum Guard {
    Nothing,
    /// What a spreadsheet would run.
    Formulas,
    /// All that begins as a formula does, but for negative numbers.
    Signs,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::table) struct Style {
    pub(in crate::table) delimiter: u8,
    /// If the caller has chosen one, even the numbers that are only passed on get it.
    pub(in crate::table) mark: Option<u8>,
    pub(in crate::table) guard: Guard,
}

impl Guard {
    #[inline]
    pub(super) fn applies_to(self, cell: &[u8]) -> bool {
        // A cell that starts with a letter is settled at once.
        self != Self::Nothing && cell.first().is_some_and(|first| !first.is_ascii_alphanumeric()) && self.examine(cell)
    }

    fn examine(self, cell: &[u8]) -> bool {
        let [sign @ (b'=' | b'+' | b'-' | b'@'), rest @ ..] = cell.trim_ascii_start() else { return false };
        if *sign == b'-' && is_number(cell) {
            return false;
        }
        let has = |signs: &[u8]| rest.iter().any(|byte| signs.contains(byte));
        // `-5%` and `+49 30 123` are values, and `-`, `===` and `@name` stay text.
        let is_amount = rest.iter().find(|byte| byte.is_ascii_alphanumeric()).is_some_and(u8::is_ascii_digit);
        self == Self::Signs
            || match sign {
                _ if !rest.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()) => false,
                b'=' => true,
                b'@' => has(b"(|!"),
                _ => !number::is_any_number(cell.trim_ascii()) && (!is_amount || has(b"+-*/^&(|!=<>")),
            }
    }
}

impl Style {
    /// Makes a cell of what `text` holds from `start`. Quotes tell the empty string from null, and keep spaces.
    #[inline]
    pub(super) fn quote(self, text: &mut Vec<u8>, start: usize) {
        let cell = &text[start..];
        let is_special = |byte: u8| (byte == self.delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        let is_bare = [cell.first(), cell.last()].iter().all(|end| end.is_some_and(|byte| !b" \t".contains(byte)));
        if is_bare && !cell.iter().fold(false, |any, &byte| any | is_special(byte)) {
            return;
        }
        if memchr(b'"', cell).is_some() {
            let cell = text.split_off(start);
            text.extend(cell.into_iter().flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        }
        text.insert(start, b'"');
        text.push(b'"');
    }
}
