//! Where a table goes, and in which form.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use twinpath_core::{Error, ErrorKind, Result};

use super::csv::{Guard, Style, check_decimal, check_delimiter};
use super::format::TableFormat;
use crate::error::{failed, writing};
use crate::output::OutputFile;

/// The output of [`TableReader::transform`](crate::TableReader::transform).
#[must_use]
pub struct TableWriter<'w> {
    target: Target<'w>,
    format: TableFormat,
    delimiter: Option<char>,
    decimal: Option<char>,
    guard: Guard,
    is_format_chosen: bool,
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

/// Takes the batches of any output but text.
pub(super) trait Sink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl Sink for &mut Vec<RecordBatch> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.push(batch.clone());
        Ok(())
    }
}

impl<'w> TableWriter<'w> {
    /// Prepares to write a file, in the format of its extension. A pipe that has none gets CSV.
    ///
    /// The file appears whole or not at all, and may be the input.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let file = OutputFile::create(&path)?;
        let Some(format) = TableFormat::of(path.as_ref()).or(file.is_stream().then_some(TableFormat::Csv)) else {
            let message =
                "the extension chooses the format, and a table's is .csv, .tsv, .parquet, .arrow, .arrows or .npy";
            return Err(writing(path.as_ref())(Error::new(ErrorKind::InvalidArgument, message)));
        };
        Ok(Self { is_format_chosen: false, ..Self::with_target(Target::File(file), format) })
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
        Self { target, format, delimiter: None, decimal: None, guard: Guard::Formulas, is_format_chosen: true }
    }

    /// The format that is written.
    pub fn format(&self) -> TableFormat {
        self.format
    }

    /// In CSV and TSV, puts this between values.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// In CSV and TSV, writes all numbers with this decimal mark, `.` or `,`, even those that no expression reads.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// In CSV and TSV, puts `'` before all that begins with `=`, `+`, `-` or `@`, but for negative numbers. By default
    /// only the text that a spreadsheet would run gets one.
    pub fn for_spreadsheet(self, on: bool) -> Self {
        self.guard(Guard::Signs, on)
    }

    /// In CSV and TSV, writes text as it is, even if a spreadsheet would run it.
    pub fn verbatim(self, on: bool) -> Self {
        self.guard(Guard::Nothing, on)
    }

    fn guard(self, guard: Guard, on: bool) -> Self {
        let otherwise = if self.guard == guard { Guard::Formulas } else { self.guard };
        Self { guard: if on { guard } else { otherwise }, ..self }
    }

    /// If this replaces the file at the canonical `path`, and not in a format of the caller's choice, it keeps that
    /// file's `format`. Tells whether it is then CSV, whose text stays.
    pub(super) fn keep_form_of(&mut self, path: &Path, format: TableFormat) -> Result<bool> {
        let Target::File(file) = &self.target else { return Ok(false) };
        let is_same = !file.is_stream() && file.path().canonicalize().is_ok_and(|own| own == path);
        if is_same && !self.is_format_chosen {
            self.format = format;
        }
        let stays = is_same && self.format == format && format.delimiter().is_some();
        if stays && (self.delimiter.or(self.decimal).is_some() || self.guard == Guard::Signs) {
            let message = "it is the input, whose delimiter, decimal mark and cells stay; write another file";
            return Err(writing(&self.name())(Error::new(ErrorKind::InvalidArgument, message)));
        }
        Ok(stays)
    }

    /// `None` unless the format is text.
    pub(super) fn style(&self) -> Result<Option<Style>> {
        let Some(usual) = self.format.delimiter() else { return Ok(None) };
        let delimiter = self.delimiter.map_or(Ok(usual), check_delimiter)?;
        Ok(Some(Style { delimiter, mark: self.decimal.map(check_decimal).transpose()?, guard: self.guard }))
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
        f.debug_tuple("TableWriter").field(&self.name()).field(&self.format).finish()
    }
}
