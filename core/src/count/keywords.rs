//! A set of keywords, checked and compiled.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::{Split, WordRule, characters};
use crate::backend::{Characters, KeywordTable};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::limits::{MAX_KEYWORD_BYTES, MAX_KEYWORDS};

/// Keywords and the rule that finds them. It is built once and serves any number of counters, on any devices.
/// Clones are cheap.
#[derive(Clone)]
pub struct Keywords(Arc<Compiled>);

struct Compiled {
    names: Vec<Box<str>>,
    /// Pairs of a keyword's index and the slot of one of its spellings. Keywords may share a slot.
    spellings: Vec<(u32, u32)>,
    table: KeywordTable,
    /// The bytes of the narrowest slot that every keyword could be written in, and a keyword that needs them all.
    narrowest_slot: (usize, usize),
}

impl Keywords {
    /// Compiles keywords. Each matches as given, composed (NFC) and decomposed (NFD). Equal keywords get equal counts.
    ///
    /// An empty list is an error, and so is a keyword that could never match because the rule would split it.
    pub fn new(keywords: impl IntoIterator<Item = impl AsRef<str>>, rule: &WordRule) -> Result<Self> {
        let names = keywords.into_iter().take(MAX_KEYWORDS + 1).map(|name| name.as_ref().into()).collect();
        Self::compile(names, rule)
    }

    fn compile(names: Vec<Box<str>>, rule: &WordRule) -> Result<Self> {
        match names.len() {
            0 => bail!(Empty, "the list of keywords is empty; give at least one"),
            1..=MAX_KEYWORDS => {}
            _ => bail!(TooLarge, "there are more than {MAX_KEYWORDS} keywords; count them in several sets"),
        }
        let classes = characters::table(rule)?;
        let (mut bytes, mut ranges) = (Vec::new(), Vec::with_capacity(names.len()));
        let mut narrowest_slot = (0, 0);
        for (index, name) in names.iter().enumerate() {
            check_length(name, index)?;
            let before = ranges.len();
            let others: Option<[String; 2]> = (!name.is_ascii()).then(|| [name.nfc().collect(), name.nfd().collect()]);
            for spelling in others.iter().flatten().map(String::as_str).chain([&**name]) {
                let start = bytes.len();
                if spelling.chars().all(|character| Characters(&classes).fold_into(character, &mut bytes)) {
                    ranges.push((index as u32, start..bytes.len()));
                }
            }
            let shortest = ranges[before..].iter().map(|(_, range)| range.len()).min();
            let shortest = shortest.ok_or_else(|| never_matches(name, Characters(&classes), rule))?;
            narrowest_slot = narrowest_slot.max((shortest, index));
        }

        let (mut keys, mut key_indices) = (Vec::new(), HashMap::with_capacity(names.len()));
        let mut spellings = Vec::with_capacity(names.len());
        for (keyword, range) in ranges {
            let key = *key_indices.entry(&bytes[range]).or_insert_with_key(|&key| {
                keys.push(key);
                keys.len() as u32 - 1
            });
            if !spellings[spellings.len().saturating_sub(2)..].contains(&(keyword, key)) {
                spellings.push((keyword, key));
            }
        }
        drop(key_indices);
        let (table, slots) = KeywordTable::new(&keys, &classes, !rule.case_sensitive)?;
        spellings.iter_mut().for_each(|(_, key)| *key = slots[*key as usize]);
        Ok(Self(Arc::new(Compiled { names, spellings, table, narrowest_slot })))
    }

    /// The keywords as they were given. There is at least one.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.names.iter().map(|name| &**name)
    }

    pub(super) fn table(&self) -> &KeywordTable {
        &self.0.table
    }

    pub(super) fn check_fit(&self, width: usize) -> Result<()> {
        let (needed, index) = self.0.narrowest_slot;
        let (name, reason) = match self.iter().find(|name| name.contains('\0')) {
            Some(name) => (name, "NUL pads the slots; leave it out".to_owned()),
            None if needed > width => {
                (&*self.0.names[index], format!("it does not fit a slot of {width} bytes; check the width"))
            }
            None => return Ok(()),
        };
        bail!(InvalidArgument, "the keyword `{}` can never match, because {reason}", printable(name.chars()))
    }

    /// Turns a count for each slot into one for each keyword.
    pub(super) fn gather(&self, by_slot: &[u64]) -> Vec<u64> {
        let mut counts = vec![0_u64; self.0.names.len()];
        for &(keyword, slot) in &self.0.spellings {
            counts[keyword as usize] += by_slot[slot as usize];
        }
        counts
    }
}

impl fmt::Debug for Keywords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keywords").field("len", &self.0.names.len()).finish_non_exhaustive()
    }
}

fn check_length(name: &str, index: usize) -> Result<()> {
    match name.len() {
        0 => bail!(InvalidArgument, "keyword number {} is empty, so it can never match; leave it out", index + 1),
        1..=MAX_KEYWORD_BYTES => Ok(()),
        len => {
            let start = printable(name.chars().take(24));
            bail!(
                TooLarge,
                "the keyword `{start}…` has {len} bytes, and the limit is {MAX_KEYWORD_BYTES}; leave it out"
            )
        }
    }
}

fn never_matches(name: &str, characters: Characters<'_>, rule: &WordRule) -> Error {
    let separators = || name.chars().filter(|&character| characters.class(character) == Characters::SEPARATOR);
    let separator = separators().find(|character| character.is_whitespace()).or(separators().next()).unwrap_or(' ');
    let advice = match rule.split {
        Split::Words if !separator.is_whitespace() && !matches!(separator, '\0' | '\u{feff}') => {
            "make it a word character with the option `word_chars`, or give the option `split = whitespace`"
        }
        _ => "only single words are counted, so list each word by itself",
    };
    let (name, shown, code) = (printable(name.chars()), printable([separator]), separator as u32);
    let message =
        format!("the keyword `{name}` can never match, because `{shown}` (U+{code:04X}) ends a word; {advice}");
    Error::new(ErrorKind::InvalidArgument, message)
}

fn printable(characters: impl IntoIterator<Item = char>) -> String {
    let show = |character: char| match character.is_control() {
        true => character.escape_debug().to_string(),
        false => character.to_string(),
    };
    characters.into_iter().map(show).collect()
}
