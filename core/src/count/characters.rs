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

/// Builds what [`Characters`] reads.
pub(super) fn table(rule: &WordRule) -> Result<Vec<u32>> {
    if rule.word_chars.contains(['\n', '\r']) {
        bail!(
            InvalidArgument,
            "a line break always ends a word; take it out of the word characters {:?}",
            rule.word_chars
        );
    }
    let mut in_words = vec![0_u8; CODE_POINTS];
    let pattern = match rule.split {
        Split::Words => r"\w",
        Split::Whitespace => r"[^\s\u{feff}\x00]",
    };
    for range in class(pattern).iter() {
        in_words[range.start() as usize..=range.end() as usize].fill(1);
    }
    rule.word_chars.chars().for_each(|character| in_words[character as usize] = 1);

    let mut folds = if rule.case_sensitive { &[][..] } else { folds() };
    let mut table = vec![0; CODE_POINTS / BLOCK];
    let mut shareable: Option<&[u8]> = None;
    for (index, block) in in_words.chunks(BLOCK).enumerate() {
        let own_folds;
        (own_folds, folds) = folds.split_at(folds.partition_point(|&(from, _)| from as usize / BLOCK == index));
        // Most blocks lie in long runs that are all letters or all unassigned.
        if !own_folds.is_empty() || shareable != Some(block) {
            table.extend(block.iter().map(|&in_word| u32::from(in_word)));
        }
        let start = table.len() - BLOCK;
        table[index] = start as u32;
        for &(from, to) in own_folds {
            let mut bytes = [0; 4];
            to.encode_utf8(&mut bytes);
            table[start + from as usize % BLOCK] *= u32::from_le_bytes(bytes);
        }
        shareable = own_folds.is_empty().then_some(block);
    }
    Ok(table)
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
