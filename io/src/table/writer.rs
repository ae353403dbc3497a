//! Where a table goes, and in which form.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use twinpath_core::{Error, ErrorKind, Result};

use super::TableFormat;
use super::csv::{Style, check_decimal, check_delimiter};
use crate::OutputFile;
use crate::error::{failed, writing};

/// The output of [`TableReader::transform`](crate::TableReader::transform).
#[must_use]
pub struct TableWriter<'w> {
    target: Target<'w>,
    format: TableFormat,
    delimiter: Option<char>,
    decimal: char,
    is_for_spreadsheet: bool,
}

enum Target<'w> {
    File(OutputFile),
    Stream(Box<dyn Write + Send + 'w>),
    Batches(&'w mut Vec<RecordBatch>),
}

pub(super) enum Outlet<'a> {
    Bytes(&'a mut (dyn Write + Send)),
    Batches(&'a mut Vec<RecordBatch>),
}

impl<'w> TableWriter<'w> {
    /// Prepares to write a file, in the format of its extension. A pipe that has none gets CSV.
    ///
    /// The file appears whole or not at all, and may be the input.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let file = OutputFile::create(&path)?;
        let Some(format) = TableFormat::of(path.as_ref()).or(file.is_stream().then_some(TableFormat::Csv)) else {
            let message = "the extension chooses the format, and a table's is .csv, .tsv, .parquet, .arrow or .arrows";
            return Err(writing(path.as_ref())(Error::new(ErrorKind::InvalidArgument, message)));
        };
        Ok(Self::with_target(Target::File(file), format))
    }

    /// As [`create`](Self::create), whatever the extension is.
    pub fn create_as(path: impl AsRef<Path>, format: TableFormat) -> Result<Self> {
        Ok(Self::with_target(Target::File(OutputFile::create(path)?), format))
    }

    /// Prepares to write to a stream, such as standard output or a `&mut Vec<u8>`. It needs no buffer.
    pub fn new(stream: impl Write + Send + 'w, format: TableFormat) -> Self {
        Self::with_target(Target::Stream(Box::new(stream)), format)
    }

    /// Prepares to append the table to `batches`, with the types that an Arrow file would have.
    pub fn to_batches(batches: &'w mut Vec<RecordBatch>) -> Self {
        Self::with_target(Target::Batches(batches), TableFormat::ArrowStream)
    }

    fn with_target(target: Target<'w>, format: TableFormat) -> Self {
        Self { target, format, delimiter: None, decimal: '.', is_for_spreadsheet: false }
    }

    /// The format that is written.
    pub fn format(&self) -> TableFormat {
        self.format
    }

    /// In CSV and TSV, puts this between values.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// In CSV and TSV, writes numbers with this decimal mark: `.`, the default, or `,`.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: mark, ..self }
    }

    /// In CSV and TSV, puts `'` before names and text that begin with `=`, `+`, `-` or `@`, which a spreadsheet would
    /// run as formulas. Negative numbers stay as they are.
    pub fn for_spreadsheet(self, on: bool) -> Self {
        Self { is_for_spreadsheet: on, ..self }
    }

    /// `None` unless the format is text.
    pub(super) fn style(&self) -> Result<Option<Style>> {
        let Some(usual) = self.format.delimiter() else { return Ok(None) };
        let (delimiter, mark) = (self.delimiter.map_or(Ok(usual), check_delimiter)?, check_decimal(self.decimal)?);
        Ok(Some(Style { delimiter, mark, is_for_spreadsheet: self.is_for_spreadsheet }))
    }

    /// What errors call it.
    pub(super) fn name(&self) -> PathBuf {
        match &self.target {
            Target::File(file) => file.path().to_owned(),
            Target::Stream(_) | Target::Batches(_) => "the output".into(),
        }
    }

    pub(super) fn outlet(&mut self) -> Outlet<'_> {
        match &mut self.target {
            Target::File(file) => Outlet::Bytes(file),
            Target::Stream(stream) => Outlet::Bytes(stream),
            Target::Batches(batches) => Outlet::Batches(batches),
        }
    }

    pub(super) fn commit(self) -> Result<()> {
        let name = self.name();
        match self.target {
            Target::File(file) => file.commit(),
            Target::Batches(_) => Ok(()),
            Target::Stream(mut stream) => stream.flush().map_err(failed).map_err(writing(&name)),
        }
    }
}

impl fmt::Debug for TableWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableWriter")
            .field("target", &self.name())
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
