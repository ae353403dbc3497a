//! Counting keywords in text.

use std::num::NonZero;
use std::ops::Range;

use super::buffer::Place;
use super::keyword_table::KeywordTable;

/// The descriptor of [`ComputeBackend::count_keywords`](crate::backend::ComputeBackend::count_keywords).
///
/// A word is a longest run of well-formed word [characters](super::Characters), or one that stands alone. Each word that
/// starts in `starts` and folds to a key adds 1 to the count of that key's slot. The text after it is then followed through
/// the table's [`Phrases`](super::Phrases), and each edge adds 1 to its count, unless it is a word character and so is the
/// next. White space of more than [`MAX_GAP_BYTES`](crate::limits::MAX_GAP_BYTES) ends that.
#[non_exhaustive]
pub struct CountKeywords<'a> {
    /// The first byte of the text.
    pub text: Place<'a>,
    /// The bytes of the text. Those outside `starts` only show where words begin and end.
    pub len: usize,
    /// The part of the text that this job answers for.
    pub starts: Range<usize>,
    /// If the text lies in fixed-width slots, their width. No keyword or character crosses from one slot to the
    /// next.
    pub width: Option<NonZero<usize>>,
    /// How far into its slot the first byte of the text lies.
    pub phase: usize,
    /// The table, in host memory.
    pub table: &'a KeywordTable,
    /// The table's words on the device.
    pub table_words: Place<'a>,
    /// A u64 for each of the table's counts, then one for the bytes in `starts` that belong to no well-formed character.
    /// Several threads may be adding to them at once.
    pub counts: Place<'a>,
}
