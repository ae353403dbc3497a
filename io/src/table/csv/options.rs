//! What can be said about a CSV file, instead of leaving it to be found out.

use twinpath_core::{Error, ErrorKind, Result};

use crate::corpus::Encoding;

/// How to read a CSV file. What is not set here is found out from the file, or is an error that names the setting.
///
/// Parquet and Arrow files need none of them.
///
#[doc = include_str!("rules.md")]
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CsvOptions {
    pub(super) delimiter: Option<char>,
    pub(super) decimal: Option<char>,
    pub(super) escape: Option<char>,
    pub(super) encoding: Option<Encoding>,
    pub(super) skip_rows: Option<u64>,
    pub(super) skip_after_header: u64,
    pub(super) skip_footer: Option<u64>,
    pub(super) no_header: bool,
    pub(super) optional_header: bool,
    pub(super) row_names: Option<bool>,
    pub(super) no_quotes: bool,
    pub(super) keep_empty_rows: bool,
    pub(super) pad_short_rows: bool,
    pub(super) nulls: Vec<String>,
    pub(super) text_columns: Vec<String>,
    pub(super) float_columns: Vec<String>,
}

macro_rules! setters {
    ($($(#[$doc:meta])+ $name:ident($value:ident: $type:ty);)+) => {$(
        $(#[$doc])+
        pub fn $name(self, $value: $type) -> Self {
            Self { $name: $value.into(), ..self }
        }
    )+};
}

impl CsvOptions {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Sets what stands between values: an ASCII character other than a letter, a digit, `"` or a line break.
        delimiter(delimiter: char);
        /// Sets the decimal mark, `.` or `,`. The other one may group thousands.
        decimal(mark: char);
        /// Sets what stands before a quote inside quotes: `"`, or `\` as Spark writes. Quotes then always hold.
        escape(escape: char);
        /// Sets the encoding of a file that has no byte order mark. The default is UTF-8.
        encoding(encoding: Encoding);
        /// Leaves out this many lines at the top. The header is the next one that is not empty.
        skip_rows(lines: u64);
        /// Leaves out this many lines below the header, such as a row of units.
        skip_after_header(lines: u64);
        /// Leaves out this many lines at the end, not counting empty ones. What is left is data, even a row of totals.
        skip_footer(lines: u64);
        /// Takes the first row as data, and names the columns `column_1`, `column_2` and so on.
        no_header(on: bool);
        /// Takes a first row that looks like data as data, where that would otherwise be an error.
        optional_header(on: bool);
        /// Says whether the header leaves out the first column, as R's does for the names of the rows.
        row_names(has_them: bool);
        /// Takes `"` as a character like any other.
        no_quotes(on: bool);
        /// Takes a row of bare delimiters, or an empty line in a table of one column, as a row of nulls.
        keep_empty_rows(on: bool);
        /// Gives a row with too few values nulls in its last columns.
        pad_short_rows(on: bool);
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

    /// Takes a column of numbers as f64, even if that rounds them.
    pub fn float(mut self, column: impl Into<String>) -> Self {
        self.float_columns.push(column.into());
        self
    }

    pub(in crate::table) fn check(&self) -> Result<()> {
        self.delimiter.map(check_delimiter).transpose()?;
        self.decimal.map(check_decimal).transpose()?;
        self.escape.map_or(Ok(()), |escape| one_of(escape, ['"', '\\'], "escape").map(drop))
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
    one_of(mark, ['.', ','], "decimal mark")
}

fn one_of(given: char, [first, second]: [char; 2], what: &str) -> Result<u8> {
    let refusal =
        || Error::new(ErrorKind::InvalidArgument, format!("the {what} is {first:?} or {second:?}, not {given:?}"));
    (given == first || given == second).then_some(given as u8).ok_or_else(refusal)
}
