//! Counting keywords in text.

use std::num::NonZero;
use std::ops::Range;

use super::buffer::Place;
use super::keyword_table::KeywordTable;

/// The descriptor of [`ComputeBackend::count_keywords`](crate::backend::ComputeBackend::count_keywords).
///
/// A word is a longest run of well-formed UTF-8 characters that the table's [`Characters`](super::Characters) do not class as
/// separators. Each word that starts in `starts` and folds to a key adds 1 to the count of that key's slot.
#[non_exhaustive]
pub struct CountKeywords<'a> {
    /// The first byte of the text.
    pub text: Place<'a>,
    /// The bytes of the text. Those outside `starts` only show where words begin and end.
    pub len: usize,
    /// The part of the text that this job answers for.
    pub starts: Range<usize>,
    /// If the text lies in fixed-width slots, their width. NUL then separates words, and no word or character
    /// crosses from one slot to the next.
    pub width: Option<NonZero<usize>>,
    /// How far into its slot the first byte of the text lies.
    pub phase: usize,
    /// The table, in host memory.
    pub table: &'a KeywordTable,
    /// The table's words on the device.
    pub table_words: Place<'a>,
    /// A u64 for each slot of the table, then one for the bytes in `starts` that belong to no well-formed character.
    /// Several threads may be adding to them at once.
    pub counts: Place<'a>,
}
