//! Counting keywords in a column of strings.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::slice;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use twinpath_core::{Error, ErrorKind, KeywordCounter, Result};

/// Adds the keywords in the chunks of a string column. A row's end ends a match, and a null holds none.
///
/// The chunks may be `Utf8`, `LargeUtf8`, `Utf8View`, or dictionaries of those. A call that fails adds nothing.
pub fn count_keywords(counter: &mut KeywordCounter, chunks: &[ArrayRef]) -> Result<()> {
    count_keywords_with_progress(counter, chunks, |_| ControlFlow::Continue(()))
}

/// The same, with `progress` as in [`KeywordCounter::add_with_progress`]. A row's end counts as one byte.
pub fn count_keywords_with_progress(
    counter: &mut KeywordCounter,
    chunks: &[ArrayRef],
    progress: impl FnMut(u64) -> ControlFlow<()>,
) -> Result<()> {
    if let Some(other) = chunks.iter().map(|chunk| chunk.data_type()).find(|data_type| !holds_strings(data_type)) {
        return Err(Error::new(ErrorKind::Type, format!("keywords are counted in strings, not in {other}")));
    }
    if counter.takes_slots() {
        let message = "the rows of a string column have no fixed width; take a counter without `width`";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let rows = Rows { chunks: chunks.iter(), rows: Box::new(std::iter::empty()), rest: None };
    counter.add_reader_with_progress(rows, progress)
}

fn holds_strings(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => holds_strings(values),
        other => matches!(other, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Null),
    }
}

/// Gives the text of a row, even of a null.
fn text_of<'a>(array: &'a dyn Array) -> Box<dyn Fn(usize) -> &'a str + 'a> {
    if let Some(strings) = array.as_string_opt::<i32>() {
        Box::new(|row| strings.value(row))
    } else if let Some(strings) = array.as_string_opt::<i64>() {
        Box::new(|row| strings.value(row))
    } else if let Some(strings) = array.as_string_view_opt() {
        Box::new(|row| strings.value(row))
    } else if let Some(dictionary) = array.as_any_dictionary_opt().filter(|dictionary| !dictionary.values().is_empty())
    {
        let (keys, value) = (dictionary.normalized_keys(), text_of(dictionary.values()));
        Box::new(move |row| value(keys[row]))
    } else {
        Box::new(|_| "")
    }
}

/// The rows that are not null, each followed by a NUL, which ends a match.
struct Rows<'a> {
    chunks: slice::Iter<'a, ArrayRef>,
    rows: Box<dyn Iterator<Item = &'a str> + 'a>,
    /// What is left of a row whose NUL has not been given yet.
    rest: Option<&'a [u8]>,
}

impl<'a> Rows<'a> {
    fn next_row(&mut self) -> Option<&'a [u8]> {
        loop {
            if let Some(row) = self.rows.next() {
                return Some(row.as_bytes());
            }
            let chunk = self.chunks.next()?;
            let nulls = chunk.logical_nulls();
            let is_valid = move |&row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            self.rows = Box::new((0..chunk.len()).filter(is_valid).map(text_of(chunk)));
        }
    }
}

impl Read for Rows<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let Some(row) = self.rest.take().or_else(|| self.next_row()) {
            let (now, later) = row.split_at(row.len().min(buffer.len() - filled));
            buffer[filled..][..now.len()].copy_from_slice(now);
            filled += now.len();
            let Some(end) = buffer.get_mut(filled) else {
                self.rest = Some(later);
                break;
            };
            *end = 0;
            filled += 1;
        }
        Ok(filled)
    }
}
