//! A counter that shares no table and no loop with the backends.

use std::collections::HashMap;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use twinpath_core::{Split, WordRule};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rule {
    pub(super) at_whitespace: bool,
    pub(super) case_sensitive: bool,
    pub(super) word_chars: &'static str,
    pub(super) width: Option<usize>,
}

impl Rule {
    pub(super) fn word_rule(self) -> WordRule {
        let split = if self.at_whitespace { Split::Whitespace } else { Split::Words };
        WordRule::new().split(split).case_sensitive(self.case_sensitive).word_chars(self.word_chars)
    }

    pub(super) fn is_in_words(self, character: char) -> bool {
        let by_split = match self.at_whitespace {
            true => !character.is_whitespace() && !matches!(character, '\u{feff}' | '\0'),
            false => regex_syntax::is_word_character(character),
        };
        (by_split || self.word_chars.contains(character)) && (character != '\0' || self.width.is_none())
    }

    pub(super) fn words(self, text: &[u8]) -> impl Iterator<Item = &str> {
        let runs = text.chunks(self.width.unwrap_or(usize::MAX)).flat_map(<[u8]>::utf8_chunks);
        runs.flat_map(move |run| run.valid().split(move |character| !self.is_in_words(character)))
            .filter(|word| !word.is_empty())
    }

    /// The count of each keyword, then the bytes that are not UTF-8.
    pub(super) fn count(self, keywords: &[impl AsRef<str>], text: &[u8]) -> Vec<u64> {
        let (mut as_written, mut folded) = (HashMap::<_, u64>::new(), HashMap::<_, u64>::new());
        self.words(text).for_each(|word| *as_written.entry(word).or_default() += 1);
        as_written.into_iter().for_each(|(word, count)| *folded.entry(self.fold(word)).or_default() += count);
        let count = |keyword: &str| -> u64 {
            let spellings = [keyword.to_owned(), keyword.nfc().collect(), keyword.nfd().collect()];
            let mut spellings = spellings.map(|spelling| self.fold(&spelling)).to_vec();
            spellings.sort();
            spellings.dedup();
            spellings.iter().filter_map(|spelling| folded.get(spelling)).sum()
        };
        let runs = text.chunks(self.width.unwrap_or(usize::MAX)).flat_map(<[u8]>::utf8_chunks);
        let invalid = runs.map(|run| run.invalid().len() as u64).sum();
        keywords.iter().map(|keyword| count(keyword.as_ref())).chain([invalid]).collect()
    }

    /// Replaces each character by the last of its cases.
    fn fold(self, word: &str) -> String {
        let fold = |character: char| {
            if self.case_sensitive || character == '\u{345}' {
                return character;
            }
            let mut cases = ClassUnicode::new([ClassUnicodeRange::new(character, character)]);
            cases.case_fold_simple();
            cases.iter().last().map_or(character, ClassUnicodeRange::end)
        };
        word.chars().map(fold).collect()
    }
}
