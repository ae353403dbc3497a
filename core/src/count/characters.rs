//! A rule as a table: for each character, whether it belongs to words and what it folds to.

use std::sync::OnceLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::{Split, WordRule};
use crate::backend::Characters;
use crate::backend::fork::PerProcess;
use crate::error::{Result, bail};

const CODE_POINTS: usize = char::MAX as usize + 1;
const BLOCK: usize = Characters::BLOCK;

/// It folds to ι, which would make the decomposed spelling of `ᾳ` match the different word `αι`.
const IOTA_SUBSCRIPT: char = '\u{345}';

/// The scripts that are written without spaces, with the signs that only they use, such as `ー`.
const UNSPACED: &str = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}[[\p{scx=Han}\p{scx=Kana}\p{scx=Hira}]&&[\u{3000}-\u{10ffff}]]]";

/// Builds what [`Characters`] reads.
pub(super) struct Classes {
    pub(super) table: Vec<u32>,
}

impl Classes {
    pub(super) fn new(rule: &WordRule) -> Result<Self> {
        if rule.word_chars.contains(['\n', '\r', '\0']) {
            bail!(
                InvalidArgument,
                "a line break or a NUL always ends a word; take it out of the word characters {:?}",
                rule.word_chars
            );
        }
        let mut classes = vec![Characters::SEPARATOR as u8; CODE_POINTS];
        let in_words = match rule.split {
            Split::Words => &format!(r"[\w--{UNSPACED}]"),
            Split::Whitespace => r"[^\s\u{feff}\x00]",
        };
        for (pattern, own) in [(r"\s", Characters::SPACE), (in_words, Characters::UNCHANGED)] {
            class(pattern)
                .iter()
                .for_each(|range| classes[range.start() as usize..=range.end() as usize].fill(own as u8));
        }
        rule.word_chars.chars().for_each(|character| classes[character as usize] = Characters::UNCHANGED as u8);

        let mut folds = if rule.case_sensitive { &[][..] } else { folds() };
        let mut table = vec![0; CODE_POINTS / BLOCK];
        let mut shareable: Option<&[u8]> = None;
        for (index, block) in classes.chunks(BLOCK).enumerate() {
            let own_folds;
            (own_folds, folds) = folds.split_at(folds.partition_point(|&(from, _)| from as usize / BLOCK == index));
            // Most blocks lie in long runs that are all letters or all unassigned.
            if !own_folds.is_empty() || shareable != Some(block) {
                table.extend(block.iter().map(|&class| u32::from(class)));
            }
            let start = table.len() - BLOCK;
            table[index] = start as u32;
            for &(from, to) in
                own_folds.iter().filter(|(from, _)| u32::from(classes[*from as usize]) == Characters::UNCHANGED)
            {
                table[start + from as usize % BLOCK] = Characters::folded(to, Characters::UNCHANGED);
            }
            shareable = own_folds.is_empty().then_some(block);
        }
        Ok(Self { table })
    }

    pub(super) fn characters(&self) -> Characters<'_> {
        Characters(&self.table)
    }

    pub(super) fn stand_alone(&mut self, characters: &[char]) {
        let shared = self.table.len();
        for code in characters.iter().map(|&character| character as usize) {
            let start = self.table[code / BLOCK] as usize;
            if start < shared {
                self.table[code / BLOCK] = self.table.len() as u32;
                self.table.extend_from_within(start..start + BLOCK);
            }
            let start = self.table[code / BLOCK] as usize;
            self.table[start + code % BLOCK] = Characters::ALONE;
        }
    }
}

/// Each character that folding changes, in order, with its replacement. Of the characters that differ only in case,
/// that is a shortest one, and if possible the usual lower case, so that most text stays as it is.
fn folds() -> &'static [(char, char)] {
    static FOLDS: PerProcess<OnceLock<Vec<(char, char)>>> = PerProcess::new();
    FOLDS.get().get_or_init(find_folds)
}

fn find_folds() -> Vec<(char, char)> {
    let members = |class: &ClassUnicode| class.iter().flat_map(|range| range.start()..=range.end()).collect::<Vec<_>>();
    let is_usual = |character: char| character.to_uppercase().flat_map(char::to_lowercase).eq([character]);
    let fold = |from: char| {
        let mut cases = ClassUnicode::new([ClassUnicodeRange::new(from, from)]);
        cases.case_fold_simple();
        let cases = members(&cases).into_iter().filter(|&case| case != IOTA_SUBSCRIPT);
        let to = cases.min_by_key(|&case| (case.len_utf8(), !is_usual(case)))?;
        (to != from && from != IOTA_SUBSCRIPT).then_some((from, to))
    };
    members(&class(r"\p{Changes_When_Casemapped}")).into_iter().filter_map(fold).collect()
}

fn class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => unreachable!("{pattern} is a class of characters"),
    }
}
