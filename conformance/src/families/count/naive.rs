//! A counter that shares no table and no loop with the backends.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};
use twinpath_core::limits::MAX_GAP_BYTES;
use twinpath_core::{Split, WordRule};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rule {
    pub(super) at_whitespace: bool,
    pub(super) case_sensitive: bool,
    pub(super) word_chars: &'static str,
    pub(super) width: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Token {
    Letter(char),
    Sign(char),
    Gap,
    /// It matches nothing: the end of a slot, invalid bytes, or too much white space.
    Wall,
}

fn is_unspaced(character: char) -> bool {
    static CLASSES: LazyLock<[ClassUnicode; 2]> = LazyLock::new(|| {
        let scripts = r"[\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]";
        [scripts, r"[\p{scx=Hani}\p{scx=Hira}\p{scx=Kana}]"].map(|pattern| {
            match regex_syntax::parse(pattern).map(|hir| hir.into_kind()) {
                Ok(HirKind::Class(Class::Unicode(class))) => class,
                _ => unreachable!("{pattern} is a class"),
            }
        })
    });
    let has = |class: &ClassUnicode| class.iter().any(|range| (range.start()..=range.end()).contains(&character));
    has(&CLASSES[0]) || character >= '\u{3000}' && has(&CLASSES[1])
}

impl Rule {
    pub(super) fn word_rule(self) -> WordRule {
        let split = if self.at_whitespace { Split::Whitespace } else { Split::Words };
        WordRule::new().split(split).case_sensitive(self.case_sensitive).word_chars(self.word_chars)
    }

    pub(super) fn is_in_words(self, character: char) -> bool {
        let by_split = match self.at_whitespace {
            true => !character.is_whitespace() && !matches!(character, '\u{feff}' | '\0'),
            false => regex_syntax::is_word_character(character) && !is_unspaced(character),
        };
        by_split || self.word_chars.contains(character)
    }

    /// A keyword without what does not count at its ends.
    pub(super) fn trim(self, keyword: &str) -> &str {
        keyword.trim_matches(|end: char| (end.is_whitespace() || end == '\u{feff}') && !self.is_in_words(end))
    }

    /// The stretches of valid text within slots.
    pub(super) fn runs(self, text: &[u8]) -> impl Iterator<Item = &str> {
        text.chunks(self.width.unwrap_or(usize::MAX)).flat_map(<[u8]>::utf8_chunks).map(|run| run.valid())
    }

    /// The count of each keyword, then the bytes that are not UTF-8.
    pub(super) fn count(self, keywords: &[impl AsRef<str>], text: &[u8]) -> Vec<u64> {
        let (mut known, mut tokens) = (HashMap::new(), vec![Token::Wall]);
        for run in self.runs(text) {
            tokens.extend(self.tokens(run, MAX_GAP_BYTES, &mut known).into_iter().chain([Token::Wall]));
        }
        let is_border = |at: usize| !matches!(tokens[at - 1..=at], [Token::Letter(_), Token::Letter(_)]);
        let mut starts = HashMap::<_, Vec<_>>::new();
        (1..tokens.len()).filter(|&at| is_border(at)).for_each(|at| starts.entry(tokens[at]).or_default().push(at));

        let mut count = |keyword: &str| -> u64 {
            let spellings = [keyword.to_owned(), keyword.nfc().collect(), keyword.nfd().collect()];
            let mut spellings = spellings.map(|spelling| self.tokens(&spelling, usize::MAX, &mut known)).to_vec();
            spellings.sort();
            spellings.dedup();
            let matches = |own: &Vec<Token>| {
                let places = starts.get(&own[0]).into_iter().flatten();
                places.filter(|&&at| tokens[at..].starts_with(own) && is_border(at + own.len())).count() as u64
            };
            spellings.iter().map(matches).sum()
        };
        let invalid = text.len() - self.runs(text).map(str::len).sum::<usize>();
        keywords.iter().map(|keyword| count(self.trim(keyword.as_ref()))).chain([invalid as u64]).collect()
    }

    fn tokens(self, text: &str, longest_gap: usize, known: &mut HashMap<char, Token>) -> Vec<Token> {
        let all = Vec::from_iter(
            text.chars().map(|own| (*known.entry(own).or_insert_with(|| self.token(own)), own.len_utf8())),
        );
        let joined = |run: &[(Token, usize)]| match run.iter().map(|(_, len)| len).sum::<usize>() > longest_gap {
            true => Token::Wall,
            false => run[0].0,
        };
        all.chunk_by(|a, b| a.0 == Token::Gap && b.0 == Token::Gap).map(joined).collect()
    }

    fn token(self, character: char) -> Token {
        match character {
            _ if self.is_in_words(character) => Token::Letter(self.fold(character)),
            _ if character.is_whitespace() => Token::Gap,
            '’' if !self.is_in_words('\'') => Token::Sign('\''),
            _ => Token::Sign(character),
        }
    }

    /// The last of its cases.
    fn fold(self, character: char) -> char {
        if self.case_sensitive || character == '\u{345}' {
            return character;
        }
        let mut cases = ClassUnicode::new([ClassUnicodeRange::new(character, character)]);
        cases.case_fold_simple();
        cases.iter().last().map_or(character, ClassUnicodeRange::end)
    }
}
