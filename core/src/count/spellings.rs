//! Each way to write a keyword, cut into its first word and the rest.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::characters::Classes;
use crate::backend::{Characters, Phrases};
use crate::limits::MAX_GAP_BYTES;

/// Where both are between words, each matches the other.
const APOSTROPHES: [char; 2] = ['\'', '’'];

/// The spellings of all keywords, in their order.
#[derive(Default)]
pub(super) struct Spellings {
    /// The keyword of each.
    pub(super) keywords: Vec<u32>,
    /// The folded first words, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The index of each spelling that goes on, with its part of `steps`.
    pub(super) rests: Vec<(usize, Range<usize>)>,
    pub(super) steps: Vec<[u32; 2]>,
    /// The characters that start a keyword and are in no word.
    pub(super) alone: Vec<char>,
    /// The most bytes of text that a match can cover.
    pub(super) reach: usize,
}

impl Spellings {
    /// Adds a keyword, which has no white space at its ends. Gives the fewest bytes that it can be written in.
    pub(super) fn add(&mut self, keyword: u32, name: &str, classes: &Classes) -> usize {
        let shortest = self.add_with_apostrophes(keyword, name, classes);
        if name.is_ascii() {
            return shortest;
        }
        let forms = [name.nfc().collect::<String>(), name.nfd().collect()];
        let is_new = |index: &usize| forms[*index] != name && !forms[..*index].contains(&forms[*index]);
        (0..2)
            .filter(is_new)
            .map(|index| self.add_with_apostrophes(keyword, &forms[index], classes))
            .fold(shortest, usize::min)
    }

    pub(super) fn first_words(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.ends.len())
            .map(|index| &self.bytes[index.checked_sub(1).map_or(0, |last| self.ends[last])..self.ends[index]])
    }

    fn add_with_apostrophes(&mut self, keyword: u32, spelling: &str, classes: &Classes) -> usize {
        match spelling.strip_prefix(APOSTROPHES).filter(|_| are_alike(classes.characters())) {
            Some(rest) => {
                APOSTROPHES.map(|first| self.add_one(keyword, &format!("{first}{rest}"), classes.characters()))[0]
            }
            None => self.add_one(keyword, spelling, classes.characters()),
        }
    }

    fn add_one(&mut self, keyword: u32, spelling: &str, characters: Characters<'_>) -> usize {
        let (start, first_step) = (self.bytes.len(), self.steps.len());
        let mut rest = spelling.chars();
        while let Some(character) = rest.clone().next() {
            let class = characters.class(character);
            if class < Characters::UNCHANGED && self.bytes.len() > start {
                break;
            }
            Characters::push(Characters::folded(character, class), &mut self.bytes);
            rest.next();
            if class < Characters::UNCHANGED {
                self.alone.push(character);
                break;
            }
        }

        let mut rest = rest.map(|character| (character, characters.class(character))).peekable();
        let (mut least, mut gaps) = (self.bytes.len() - start, 0);
        while let Some((character, class)) = rest.next() {
            let step = if class == Characters::SPACE {
                while rest.next_if(|&(_, class)| class == Characters::SPACE).is_some() {}
                gaps += 1;
                [Phrases::GAP; 2]
            } else if APOSTROPHES.contains(&character) && are_alike(characters) {
                APOSTROPHES.map(|character| Characters::folded(character, class))
            } else {
                [Characters::folded(character, class); 2]
            };
            least += step[0].ilog2() as usize / 8 + 1;
            self.steps.push(step);
        }
        if self.steps.len() > first_step {
            self.rests.push((self.ends.len(), first_step..self.steps.len()));
        }
        self.keywords.push(keyword);
        self.ends.push(self.bytes.len());
        // Each byte may stand for a whole character of the text.
        self.reach = self.reach.max(least * size_of::<char>() + gaps * MAX_GAP_BYTES);
        least
    }
}

fn are_alike(characters: Characters<'_>) -> bool {
    APOSTROPHES.iter().all(|&apostrophe| characters.class(apostrophe) < Characters::UNCHANGED)
}
