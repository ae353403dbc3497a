//! A set of keywords, checked and compiled.

use std::fmt;
use std::sync::Arc;

use super::WordRule;
use super::characters::Classes;
use super::spellings::Spellings;
use crate::backend::{Characters, KeywordTable, PhraseTree};
use crate::error::{Result, bail};
use crate::limits::{MAX_KEYWORD_BYTES, MAX_KEYWORDS};

/// Keywords and the rule that finds them. It is built once and serves any number of counters, on any devices.
/// Clones are cheap.
#[derive(Clone)]
pub struct Keywords(Arc<Compiled>);

struct Compiled {
    /// The keywords one after another, and the borders between them.
    names: String,
    borders: Vec<usize>,
    /// For each spelling, its keyword and its count in the table. Keywords may share a count.
    spellings: [Vec<u32>; 2],
    table: KeywordTable,
    /// The most bytes of text that a match can cover.
    reach: usize,
    /// The bytes of the narrowest slot that every keyword could be written in, and a keyword that needs them all.
    narrowest_slot: (usize, usize),
}

impl Keywords {
    /// Compiles keywords: words, phrases, or any other characters. Each matches as given, composed (NFC) and decomposed
    /// (NFD). White space at its ends is ignored. Equal keywords get equal counts.
    ///
    /// An empty list is an error, and so is a keyword that is empty, is too long, or holds a NUL.
    pub fn new(keywords: impl IntoIterator<Item = impl AsRef<str>>, rule: &WordRule) -> Result<Self> {
        let (mut names, mut borders) = (String::new(), vec![0]);
        for name in keywords.into_iter().take(MAX_KEYWORDS + 1) {
            names += name.as_ref();
            borders.push(names.len());
        }
        Self::compile(names, borders, rule)
    }

    fn compile(names: String, borders: Vec<usize>, rule: &WordRule) -> Result<Self> {
        match borders.len() - 1 {
            0 => bail!(Empty, "the list of keywords is empty; give at least one"),
            1..=MAX_KEYWORDS => {}
            _ => bail!(TooLarge, "there are more than {MAX_KEYWORDS} keywords; count them in several sets"),
        }
        let (mut classes, mut spellings, mut narrowest_slot) = (Classes::new(rule)?, Spellings::default(), (0, 0));
        for (index, ends) in borders.windows(2).enumerate() {
            let name = checked(&names[ends[0]..ends[1]], index, classes.characters())?;
            narrowest_slot = narrowest_slot.max((spellings.add(index as u32, name, &classes), index));
        }
        classes.stand_alone(&spellings.alone);

        let flags = [!rule.case_sensitive, !spellings.alone.is_empty()];
        let (mut table, mut counts) = KeywordTable::new(spellings.first_words(), &classes.table, flags)?;
        let Spellings { keywords, rests, steps, reach, .. } = spellings;
        if !rests.is_empty() {
            let mut tree = PhraseTree::new(table.slots, steps.iter().map(|[a, b]| 1 + usize::from(a != b)).sum())?;
            rests
                .into_iter()
                .for_each(|(index, rest)| counts[index] = tree.add(counts[index], steps[rest].iter().copied()));
            table.add_phrases(tree);
        }
        Ok(Self(Arc::new(Compiled { names, borders, spellings: [keywords, counts], table, reach, narrowest_slot })))
    }

    /// The keywords as they were given. There is at least one.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.borders.windows(2).map(|ends| &self.0.names[ends[0]..ends[1]])
    }

    pub(super) fn table(&self) -> &KeywordTable {
        &self.0.table
    }

    pub(super) fn reach(&self) -> usize {
        self.0.reach
    }

    pub(super) fn check_fit(&self, width: usize) -> Result<()> {
        let (needed, index) = self.0.narrowest_slot;
        if let Some(name) = self.iter().nth(index).filter(|_| needed > width) {
            let name = printable(name.chars());
            bail!(
                InvalidArgument,
                "the keyword `{name}` can never match, because it does not fit a slot of {width} bytes; check the width"
            );
        }
        Ok(())
    }

    /// Turns the table's counts into one for each keyword.
    pub(super) fn gather(&self, in_table: &[u64]) -> Vec<u64> {
        let (mut counts, [keywords, places]) = (vec![0_u64; self.iter().len()], &self.0.spellings);
        for (index, (&keyword, &place)) in keywords.iter().zip(places).enumerate() {
            // Two spellings may fold to the same.
            let mut earlier = (0..index).rev().take_while(|&earlier| keywords[earlier] == keyword);
            if earlier.all(|earlier| places[earlier] != place) {
                counts[keyword as usize] += in_table[place as usize];
            }
        }
        counts
    }
}

impl fmt::Debug for Keywords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keywords").field("len", &self.iter().len()).finish_non_exhaustive()
    }
}

/// The keyword without the white space at its ends.
fn checked<'a>(name: &'a str, index: usize, characters: Characters<'_>) -> Result<&'a str> {
    if name.len() > MAX_KEYWORD_BYTES {
        let (start, len) = (printable(name.chars().take(24)), name.len());
        bail!(TooLarge, "the keyword `{start}…` has {len} bytes, and the limit is {MAX_KEYWORD_BYTES}; leave it out");
    }
    if name.bytes().any(|byte| byte == 0) {
        let name = printable(name.chars());
        bail!(InvalidArgument, "the keyword `{name}` can never match, because a NUL ends every match; leave it out");
    }
    // A list that was read by other means may start with a byte order mark.
    match name.trim_matches(|character| {
        matches!((characters.class(character), character), (Characters::SPACE, _) | (Characters::SEPARATOR, '\u{feff}'))
    }) {
        "" => bail!(InvalidArgument, "keyword number {} is empty, so it can never match; leave it out", index + 1),
        name => Ok(name),
    }
}

fn printable(characters: impl IntoIterator<Item = char>) -> String {
    let show = |character: char| match character.is_control() {
        true => character.escape_debug().to_string(),
        false => character.to_string(),
    };
    characters.into_iter().map(show).collect()
}
