//! Opening a table file.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use twinpath_core::{Device, Result};
use twinpath_formula::Formula;

use super::csv::{CsvOptions, CsvTable, Need};
use super::format::TableFormat;
use super::ipc::IpcTable;
use super::job::{Job, TableEvent};
use super::parquet::ParquetTable;
use super::picks::Picks;
use super::stored::StoredFile;
use super::transform::{Table, transform};
use super::writer::TableWriter;
use crate::arrow::NewColumn;
use crate::error::{failed, malformed, reading, unsupported, writing};

/// A Parquet, Arrow IPC or CSV file, to be copied with new columns.
///
#[doc = include_str!("rules.md")]
#[derive(Debug)]
pub struct TableReader {
    /// What errors call it.
    name: PathBuf,
    /// Several are the Parquet files of a folder.
    paths: Vec<PathBuf>,
    /// The first of them.
    file: StoredFile,
    format: TableFormat,
    options: CsvOptions,
    threads: Option<NonZero<usize>>,
    may_be_unfinished: bool,
    picks: Picks,
}

impl CsvOptions {
    /// Opens a table file as [`TableReader::open`] does, with these settings.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<TableReader> {
        self.check()?;
        let path = path.as_ref();
        let name = if path.as_os_str() == "-" { Path::new("standard input") } else { path };
        let open = || {
            let paths = if name == path && path.is_dir() { files_in(path)? } else { vec![path.to_owned()] };
            let file = StoredFile::open(&paths[0]).map_err(failed)?;
            let (format, name, options) = (recognise(&file, &paths[0])?, name.to_owned(), self.clone());
            if paths.len() > 1 && format != TableFormat::Parquet {
                return Err(unsupported("it is a folder, and only Parquet files are read as one table; name one file"));
            }
            Ok(TableReader {
                name,
                paths,
                file,
                format,
                options,
                threads: None,
                may_be_unfinished: false,
                picks: Picks::default(),
            })
        };
        open().map_err(reading(name))
    }
}

impl TableReader {
    /// Opens a file, whose content tells its format, or a folder of Parquet files. `-` is standard input.
    /// [`CsvOptions`] opens one with settings.
    ///
    /// A table is read more than once, so a pipe is now copied to a temporary file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        CsvOptions::new().open(path)
    }

    /// The size of the file, or of all.
    pub fn stored_bytes(&self) -> u64 {
        self.file.len() + self.paths[1..].iter().flat_map(|path| path.metadata()).map(|it| it.len()).sum::<u64>()
    }

    /// Takes an Arrow stream that lacks the mark at its end.
    #[must_use]
    pub fn unfinished(self, on: bool) -> Self {
        Self { may_be_unfinished: on, ..self }
    }

    /// Writes only the rows where a condition is true, and not null. It may use the new columns, whose reductions still
    /// cover all rows.
    #[must_use]
    #[doc(alias = "where")]
    pub fn filter(mut self, condition: Formula) -> Self {
        self.picks.condition = Some(condition);
        self
    }

    /// Writes only these columns, old or new, in this order.
    #[must_use]
    pub fn select(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.picks.names = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the threads that read and write. The default is those of a CPU device, or else one for each core.
    #[must_use]
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Writes the table to `output` with `columns` computed on `device`, a few thousand rows at a time.
    ///
    /// Gives the warnings, each of which names something that was left out or changed.
    pub fn transform(self, device: &Device, columns: &[NewColumn], output: TableWriter<'_>) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        self.transform_with_progress(device, columns, output, |event| {
            if let TableEvent::Warning(warning) = event {
                warnings.push(warning.to_owned());
            }
            ControlFlow::Continue(())
        })?;
        Ok(warnings)
    }

    /// As [`transform`](Self::transform), with `listener` told of progress and warnings on the calling thread.
    ///
    /// If it breaks off the work, the error is of kind [`Interrupted`](twinpath_core::ErrorKind::Interrupted).
    pub fn transform_with_progress(
        self,
        device: &Device,
        columns: &[NewColumn],
        mut output: TableWriter<'_>,
        mut listener: impl FnMut(TableEvent<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self { name, paths, file, format, options, threads, may_be_unfinished, picks } = self;
        let columns = &picks.to_compute(columns);
        let job = Job::new(device, threads, &name, &mut listener);
        let place = if paths[0].as_os_str() == "-" { Path::new("/dev/stdin") } else { &paths[0] }.canonicalize();
        let is_in_place = place.map_or(Ok(false), |place| output.keep_form_of(&place, format))?;
        if is_in_place && !picks.keep_all() {
            return Err(writing(&name)(unsupported(
                "it is the input, whose rows and columns stay; write another file",
            )));
        }
        let need = match output.style()? {
            Some(style) if style.mark.is_none() && !is_in_place => Need::Nothing,
            Some(_) => Need::Marks,
            None => Need::Types,
        };
        let (is_copied, is_stream) =
            (output.format() == TableFormat::Parquet && picks.keep_all(), format == TableFormat::ArrowStream);
        let table = match format.delimiter() {
            Some(delimiter) => Table::Csv(Box::new(CsvTable::open(&job, file, options, delimiter, columns, need)?)),
            None if format == TableFormat::Parquet => {
                Table::Parquet(job.read(|| ParquetTable::open(file, &paths[1..], is_copied, job.threads))?)
            }
            None => Table::Ipc(job.read(|| IpcTable::open(file, is_stream, may_be_unfinished))?),
        };
        transform(&job, &table, columns, &picks, output, is_in_place)
    }
}

/// At least one, with `part-9` before `part-10`. As in Spark, a name that starts with `_` or `.` is no data.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        let (name, path) =
            entry.map(|entry| (entry.file_name().display().to_string(), entry.path())).map_err(failed)?;
        // Partitions have columns in their names, and a log says which files still count.
        if path.is_dir() && !name.starts_with('.') {
            return Err(unsupported(format!("it holds the folder {name}; name a file, or a folder of files alone")));
        }
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        let key = Vec::from_iter(runs.map(|run| (run.len(), run.to_vec())));
        files.extend((!name.starts_with(['_', '.'])).then_some((key, path)));
    }
    files.sort();
    let files = Vec::from_iter(files.into_iter().map(|(_, path)| path));
    if files.is_empty() { Err(unsupported("it is a folder with no table in it")) } else { Ok(files) }
}

fn recognise(file: &StoredFile, path: &Path) -> Result<TableFormat> {
    const OTHERS: &[(&[u8], &str)] = &[
        (b"PK\x03\x04", "a zip archive, as an .xlsx or .ods workbook is; save the sheet as CSV"),
        (b"\xd0\xcf\x11\xe0", "an .xls workbook; save the sheet as CSV"),
        (b"\x93NUMPY", "an array file; `twinpath eval` reads those"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it into a pipe, and read `-`"),
        (b"\xfd7zXZ\0", "compressed with xz; unpack it into a pipe, and read `-`"),
        (b"FEA1\0", "Feather version 1; save it as version 2"),
        (b"PARE\x15", "encrypted Parquet"),
    ];
    let is_gzip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let named = TableFormat::of(&if is_gzip { path.with_extension("") } else { path.to_owned() });
    let is_named_text = named.is_some_and(|format| format.delimiter().is_some());
    // A header may begin with these letters too.
    if file.starts_with(b"PAR1")? && (file.starts_with(b"PAR1\x15")? || file.ends_with(b"\0PAR1")? || !is_named_text) {
        return Ok(TableFormat::Parquet);
    }
    if file.starts_with(b"ARROW1\0\0")? {
        return Ok(TableFormat::Arrow);
    }
    if file.starts_with(&[0xff; 4])? {
        return Ok(TableFormat::ArrowStream);
    }
    for (magic, what) in OTHERS {
        if file.starts_with(magic)? {
            return Err(unsupported(format!("it is {what}")));
        }
    }
    match named {
        None => Ok(TableFormat::Csv),
        Some(format) if is_named_text => Ok(format),
        Some(_) if file.len() == 0 => Err(malformed("it is empty")),
        Some(_) if is_gzip => Err(unsupported("only CSV is read through gzip; unpack it into a pipe, and read `-`")),
        Some(_) => Err(malformed("it begins as neither a Parquet nor an Arrow file does; if it is CSV, name it .csv")),
    }
}
