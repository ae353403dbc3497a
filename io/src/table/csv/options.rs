//! What can be said about a CSV file, instead of leaving it to be found out.

use std::path::Path;

use twinpath_core::{Error, ErrorKind, Result};

use crate::{Encoding, TableReader};

/// How to read a CSV file. What is not set here is found out from the file.
///
/// Errors and warnings name each setting as `twinpath table` spells it: `--skip-rows` is
/// [`skip_rows`](Self::skip_rows). Parquet and Arrow files need none of them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CsvOptions {
    pub(super) delimiter: Option<char>,
    pub(super) decimal: Option<char>,
    pub(super) encoding: Option<Encoding>,
    pub(super) skip_rows: Option<u64>,
    pub(super) skip_after_header: u64,
    pub(super) skip_footer: Option<u64>,
    pub(super) no_header: bool,
    pub(super) optional_header: bool,
    pub(super) no_quotes: bool,
    pub(super) keep_empty_rows: bool,
    pub(super) nulls: Vec<String>,
    pub(super) text_columns: Vec<String>,
}

impl CsvOptions {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what stands between values: an ASCII character other than a letter, a digit, `"` or a line break.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Sets the decimal mark, `.` or `,`. The other one may group thousands.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// Sets the encoding of a file that has no byte order mark.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Leaves out this many lines at the top. The header is the next one that is not empty.
    pub fn skip_rows(self, lines: u64) -> Self {
        Self { skip_rows: Some(lines), ..self }
    }

    /// Leaves out this many lines below the header, such as a row of units.
    pub fn skip_after_header(self, lines: u64) -> Self {
        Self { skip_after_header: lines, ..self }
    }

    /// Leaves out this many lines at the end, not counting empty ones.
    pub fn skip_footer(self, lines: u64) -> Self {
        Self { skip_footer: Some(lines), ..self }
    }

    /// Takes the first row as data, and names the columns `column_1`, `column_2` and so on.
    pub fn no_header(self, on: bool) -> Self {
        Self { no_header: on, ..self }
    }

    /// Takes a first row that looks like data as data, where that would otherwise be an error.
    pub fn optional_header(self, on: bool) -> Self {
        Self { optional_header: on, ..self }
    }

    /// Takes `"` as a character like any other.
    pub fn no_quotes(self, on: bool) -> Self {
        Self { no_quotes: on, ..self }
    }

    /// Takes a row of bare delimiters, or an empty line in a table of one column, as a row of nulls.
    pub fn keep_empty_rows(self, on: bool) -> Self {
        Self { keep_empty_rows: on, ..self }
    }

    /// Adds a value that stands for null, besides `NA` and its kin.
    pub fn null(mut self, value: impl Into<String>) -> Self {
        self.nulls.push(value.into());
        self
    }

    /// Passes a column on as text, even if it holds only numbers. An expression may still read it.
    pub fn text(mut self, column: impl Into<String>) -> Self {
        self.text_columns.push(column.into());
        self
    }

    /// Opens a table file as [`TableReader::open`] does, with these settings.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<TableReader> {
        self.delimiter.map(check_delimiter).transpose()?;
        self.decimal.map(check_decimal).transpose()?;
        TableReader::open_with(path.as_ref(), self.clone())
    }
}

pub(in crate::table) fn check_delimiter(delimiter: char) -> Result<u8> {
    if delimiter.is_ascii() && !delimiter.is_ascii_alphanumeric() && !matches!(delimiter, '"' | '\n' | '\r') {
        return Ok(delimiter as u8);
    }
    let message = format!("{delimiter:?} cannot be a delimiter; use one such as ',', ';', '|' or a tab");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

pub(in crate::table) fn check_decimal(mark: char) -> Result<u8> {
    match mark {
        '.' | ',' => Ok(mark as u8),
        _ => Err(Error::new(ErrorKind::InvalidArgument, format!("the decimal mark is '.' or ',', not {mark:?}"))),
    }
}
