//! Finding the keywords in a few kilobytes of text.
//!
//! One pass folds the text and marks its words in bit masks. A second looks each word up, with no branch that depends
//! on what it finds. The rare word that this cannot handle is read again, and so is what follows a phrase's first word.

use std::num::NonZero;
use std::ops::Range;

use twinpath_core::backend::{Characters, CountKeywords, KeywordTable};

use super::classify::{Classifier, SPAN};
use super::text::{Text, decode};
use crate::simd::Simd;

/// The bytes that a tile answers for. It also looks at a span before them and one after.
pub(super) const TILE: usize = 4096;
const SPANS: usize = TILE / SPAN + 2;

/// A word of up to this many bytes ends where the masks are still sure.
const LONGEST_IN_TILE: usize = SPAN - 4;

/// The padding of a word of one block, by the index of its last byte.
static PADDING: [u128; KeywordTable::BLOCK] = {
    let (mut padding, mut last) = ([0; KeywordTable::BLOCK], 0);
    while last < KeywordTable::BLOCK {
        padding[last] = u128::MAX << (8 * last) << 8;
        last += 1;
    }
    padding
};

pub(super) struct Tile<'a> {
    text: Text<'a>,
    classifier: Classifier,
    folded: [[u8; SPAN]; SPANS],
    /// The first bytes of words, and their other bytes.
    starts: [u64; SPANS],
    continues: [u64; SPANS],
    /// Whether folding shortens a character here, as it does `ſ`, so that `folded` cannot be used.
    shrinks: bool,
    /// The place, the length and the class of each character beyond ASCII that folding changes.
    changes: Vec<(usize, usize, u32)>,
    word: Vec<u8>,
    /// The slot, the place in the tile and the length of each word that may start a phrase.
    roots: Vec<(u32, u16, u16)>,
    pub(super) invalid_bytes: u64,
}

impl<'a> Tile<'a> {
    pub(super) fn new(job: &'a CountKeywords<'a>, text: &'a [u8], simd: Simd) -> Self {
        Self {
            text: Text { job, bytes: text },
            classifier: Classifier::new(job, simd),
            folded: [[0; SPAN]; SPANS],
            starts: [0; SPANS],
            continues: [0; SPANS],
            shrinks: false,
            changes: Vec::new(),
            word: Vec::new(),
            roots: vec![
                Default::default();
                if job.table.phrases().is_some() { job.starts.len().min(TILE) + 1 } else { 0 }
            ],
            invalid_bytes: 0,
        }
    }

    /// Gives `found` a count for the keywords that start in `range`, which is no longer than a tile, and true. It may
    /// give others, and false.
    #[inline(always)]
    pub(super) fn scan(&mut self, range: Range<usize>, mut found: impl FnMut(u32, bool)) {
        self.mark_words(range.clone());
        let Some(phrases) = self.text.job.table.phrases() else {
            return self.find_words(
                range,
                #[inline(always)]
                |slot, is_key, _, _| found(slot, is_key),
            );
        };
        let (mut roots, mut count) = (std::mem::take(&mut self.roots), 0);
        self.find_words(
            range.clone(),
            #[inline(always)]
            |slot, is_key, at, len| {
                found(slot, is_key);
                roots[count] = (slot, at as u16, len as u16);
                count += usize::from(is_key & phrases.is_root(slot));
            },
        );
        for &(slot, at, len) in &roots[..count] {
            self.text
                .follow(phrases, slot, [range.start + usize::from(at) - SPAN, len.into()], |count| found(count, true));
        }
        self.roots = roots;
    }

    /// Gives a slot for the words, whether the word is its key, and the word's place in the tile and its length.
    #[inline(always)]
    fn find_words(&mut self, range: Range<usize>, mut found: impl FnMut(u32, bool, usize, usize)) {
        let (probe, spans) = (self.text.job.table.prober(), (range.len().div_ceil(SPAN) + 1).min(SPANS - 1));
        let mut unusual = [0; SPANS];
        for (span, unusual) in (1..spans).zip(&mut unusual[1..]) {
            let continues = self.continues_after(span);
            // A word that goes on for 16 bytes after its start has more than one block.
            let long = [1, 2, 4, 8].into_iter().fold(continues, |run, shift| run & run >> shift) as u64;
            *unusual = self.starts[span] & if self.shrinks { u64::MAX } else { long };
            let mut starts = self.starts[span] & !*unusual;
            let text: &[u8; 2 * SPAN] = self.folded[span..].as_flattened().first_chunk().expect("a span follows");
            // Adding a word's start carries through its bytes, as far as the last.
            let lasts = continues.wrapping_add(starts.into()) & !continues;
            let (mut own_lasts, spilled_last) =
                (lasts as u64, SPAN + ((lasts >> SPAN) as u64).trailing_zeros() as usize);
            while starts != 0 {
                let first = starts.trailing_zeros() as usize % SPAN;
                let last = if own_lasts == 0 { spilled_last } else { own_lasts.trailing_zeros() as usize };
                (starts, own_lasts) = (starts & (starts - 1), own_lasts & own_lasts.wrapping_sub(1));
                let block = u128::from_le_bytes(*text[first..].first_chunk().expect("a span follows"));
                let (slot, is_keyword) = probe(block | PADDING[last.wrapping_sub(first) % KeywordTable::BLOCK]);
                found(slot, is_keyword, span * SPAN + first, last.wrapping_sub(first).wrapping_add(1));
            }
        }
        for (span, mut starts) in unusual.into_iter().enumerate() {
            while starts != 0 {
                let bit = starts.trailing_zeros() as usize;
                let (at, len) = (span * SPAN + bit, ((self.continues_after(span) >> bit) as u64).trailing_ones() + 1);
                self.find_unusual(at, len as usize, range.start + at - SPAN)
                    .inspect(|&(slot, len)| found(slot, true, at, len));
                starts &= starts - 1;
            }
        }
    }

    /// A bit for each byte, from a span's first on, that the next byte continues.
    #[inline(always)]
    fn continues_after(&self, span: usize) -> u128 {
        (u128::from(self.continues[span + 1]) << SPAN | u128::from(self.continues[span])) >> 1
    }

    #[inline(always)]
    fn mark_words(&mut self, range: Range<usize>) {
        let (source, text, characters) = (self.text, self.text.bytes, self.text.job.table.characters());
        // What the span before leaves: whether it ended in a word, and the bytes of a character that spill over.
        let (mut last_in_word, mut spilled_in_words, mut spilled_valid, mut spilled_borders) = (0, 0, 0, 0);
        self.shrinks = false;
        for span in 0..range.len().div_ceil(SPAN) + 2 {
            // It wraps before the start of the text, where nothing is found.
            let first = (range.start + span * SPAN).wrapping_sub(SPAN);
            let masks = match text.get(first..).and_then(<[u8]>::first_chunk) {
                Some(bytes) => self.classifier.classify(bytes, &mut self.folded[span]),
                None => self.classifier.classify(&at_edge(text, first), &mut self.folded[span]),
            };
            let owned = if span == 0 { 0 } else { low_bits(range.end.saturating_sub(first)) };
            let (mut in_words, mut valid) = (masks.in_words | spilled_in_words, spilled_valid);
            // Before and after each character that stands alone.
            let mut borders = masks.alone | masks.alone << 1 | spilled_borders;
            (spilled_in_words, spilled_valid, spilled_borders) = (0, 0, masks.alone >> (SPAN - 1));
            let mut unread = masks.beyond_ascii & !valid;
            while unread != 0 {
                let bit = unread.trailing_zeros() as usize;
                let Some(character) = decode(source.from(first.wrapping_add(bit))) else {
                    unread &= unread - 1;
                    continue;
                };
                let (class, len) = (characters.class(character), character.len_utf8());
                let own = (1 << len) - 1;
                let own_in_words = if class < Characters::ALONE { 0 } else { own };
                valid |= own << bit;
                unread &= !(own << bit);
                in_words |= own_in_words << bit;
                if class > Characters::UNCHANGED {
                    self.changes.push((span * SPAN + bit, len, class));
                } else if class == Characters::ALONE {
                    borders |= (1 | 1 << len) << bit;
                }
                if bit + len >= SPAN {
                    let inside = SPAN - bit;
                    (spilled_in_words, spilled_valid) = (own_in_words >> inside, own >> inside);
                    spilled_borders = u64::from(class == Characters::ALONE) << (len - inside);
                }
            }
            self.continues[span] = in_words & (in_words << 1 | last_in_word) & !(self.slot_starts(first) | borders);
            self.starts[span] = in_words & !self.continues[span] & owned;
            self.invalid_bytes += u64::from((masks.beyond_ascii & !valid & owned).count_ones());
            last_in_word = in_words >> (SPAN - 1);
        }
        // Only now, because a character may reach into the next span.
        for (at, len, folded) in self.changes.drain(..) {
            self.shrinks |= folded >> (8 * (len - 1)) == 0;
            let bytes = self.folded.as_flattened_mut()[at..].iter_mut().take(len);
            bytes.zip(folded.to_le_bytes()).for_each(|(byte, folded)| *byte = folded);
        }
    }

    /// A bit for each byte of the span at `first` that starts a slot.
    #[inline(always)]
    fn slot_starts(&self, first: usize) -> u64 {
        let Some(width) = self.text.job.width.map(NonZero::get) else { return 0 };
        let next = (-(self.text.job.phase as i128) - first as isize as i128).rem_euclid(width as i128) as usize;
        (next..SPAN).step_by(width).fold(0, |bits, bit| bits | 1 << bit)
    }

    /// `at` and `len` are in the tile, and `position` in the text.
    #[inline(never)]
    fn find_unusual(&mut self, at: usize, len: usize, position: usize) -> Option<(u32, usize)> {
        let table = self.text.job.table;
        if !self.shrinks && len.min(LONGEST_IN_TILE + 1) > table.longest {
            return None;
        }
        if !self.shrinks && len <= LONGEST_IN_TILE {
            return Some((table.find(&self.folded.as_flattened()[at..][..len])?, len));
        }
        self.text.find_word(position, &mut self.word)
    }
}

#[inline(always)]
fn low_bits(count: usize) -> u64 {
    if count < SPAN { (1 << count) - 1 } else { u64::MAX }
}

/// A span that lies partly outside the text, with line feeds there.
#[cold]
fn at_edge(text: &[u8], first: usize) -> [u8; SPAN] {
    std::array::from_fn(|index| text.get(first.wrapping_add(index)).copied().unwrap_or(b'\n'))
}
