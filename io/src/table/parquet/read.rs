//! Reading Parquet, a row group at a time, with its columns shared among threads.

use std::iter;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::Type;
use parquet::column::page::{Page, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::schema::types::SchemaDescriptor;
use twinpath_core::Result;

use super::pages::{FileBytes, Pages, RowGroup};
use crate::error::{failed, malformed, unsupported};
use crate::table::job::{Piece, rows_in_batch};
use crate::table::library::{check_width, damaged, quoted, unreadable};
use crate::table::stored::StoredFile;
use crate::table::{pipeline, schema};

pub(in crate::table) struct ParquetTable {
    pub(super) parts: Vec<Part>,
    /// The Arrow schema that the writer has left in the metadata.
    pub(super) writers_schema: Option<Schema>,
    pub(in crate::table) schema: SchemaRef,
    threads: usize,
}

/// One file of a table.
pub(super) struct Part {
    /// A folder may hold more than can be open at once, so only the first is.
    source: Result<StoredFile, PathBuf>,
    bytes: u64,
    pub(super) metadata: ParquetMetaData,
}

impl Part {
    pub(super) fn file(&self) -> Result<StoredFile> {
        self.source.clone().or_else(|path| StoredFile::open(&path).map_err(failed))
    }

    fn read_footer(file: StoredFile) -> Result<Self> {
        if !file.ends_with(b"PAR1")? {
            return Err(malformed("it is cut off or damaged: it does not end as a Parquet file does"));
        }
        let metadata =
            ParquetMetaDataReader::new().parse_and_finish(&FileBytes::from(file.clone())).map_err(unreadable)?;
        let footer = metadata.file_metadata();
        let mut rows = 0_i64;
        for group in metadata.row_groups() {
            rows = rows
                .checked_add(group.num_rows())
                .filter(|&sum| sum >= rows)
                .ok_or_else(|| damaged("a row count is wrong"))?;
            for chunk in group.columns() {
                file.range(
                    chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()),
                    chunk.compressed_size(),
                )?;
            }
        }
        if rows < footer.num_rows() {
            return Err(damaged(format_args!("its row groups hold {rows} of its {} rows", footer.num_rows())));
        }
        check_width(footer.schema_descr().num_columns())?;
        Ok(Self { bytes: file.len(), source: Ok(file), metadata })
    }
}

impl ParquetTable {
    /// If it `is_copied`, the values that are only passed on need not be right in memory.
    pub(in crate::table) fn open(file: StoredFile, more: &[PathBuf], is_copied: bool, threads: usize) -> Result<Self> {
        let mut parts = vec![Part::read_footer(file)?];
        for path in more {
            let part = StoredFile::open(path).map_err(failed).and_then(Part::read_footer);
            let part = part.map_err(|error| error.context(path.display()))?;
            if part.metadata.file_metadata().schema().get_fields()
                != parts[0].metadata.file_metadata().schema().get_fields()
            {
                return Err(unsupported(format!(
                    "{} has other columns than its first file; name one file",
                    path.display()
                )));
            }
            parts.push(Part { source: Err(path.clone()), ..part });
        }
        let footer = parts[0].metadata.file_metadata();
        let read = parquet_to_arrow_schema(footer.schema_descr(), footer.key_value_metadata()).map_err(unreadable)?;
        let roots = footer.schema().get_fields();
        if let Some(empty) =
            roots.iter().find(|root| read.fields().len() != roots.len() && read.field_with_name(root.name()).is_err())
        {
            return Err(damaged(format_args!("column {} is a group of nothing", quoted(empty.name()))));
        }
        let writers_schema = writers_schema(&parts[0].metadata).filter(|written| written.fields().len() == roots.len());
        let schema = Arc::new(
            writers_schema
                .as_ref()
                .map_or(read.clone(), |written| with_stored_units(written, &read, footer.schema_descr())),
        );
        let table = Self { parts, writers_schema, schema, threads };
        if is_copied { Ok(table) } else { Ok(Self { schema: Arc::new(table.with_fitting_int96()?), ..table }) }
    }

    /// Those that hold rows.
    pub(super) fn groups(&self) -> impl Iterator<Item = (&Part, &RowGroupMetaData)> + Send {
        let groups =
            self.parts.iter().flat_map(|part| part.metadata.row_groups().iter().map(move |group| (part, group)));
        groups.filter(|(_, group)| group.num_rows() > 0)
    }

    /// The library wraps an INT96 that nanoseconds cannot hold, such as the year 9999. Such a column gets microseconds.
    fn with_fitting_int96(&self) -> Result<Schema> {
        let columns = self.parts[0].metadata.file_metadata().schema_descr().columns();
        let mut is_far = vec![false; columns.len()];
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| column.physical_type() == Type::INT96) {
            let mut has_nanoseconds = false;
            for (part, group) in self.groups() {
                let pages =
                    Pages::new(&part.file()?, group.column(index), group.num_rows() as usize).map_err(unreadable)?;
                let mut reader = ColumnReaderImpl::<Int96Type>::new(column.clone(), Box::new(pages));
                loop {
                    let (mut values, mut levels) = (Vec::new(), [Vec::new(), Vec::new()]);
                    let [defined, repeated] = levels.each_mut().map(Some);
                    if reader.read_records(1 << 12, defined, repeated, &mut values).map_err(unreadable)?.2 == 0 {
                        break;
                    }
                    is_far[index] |=
                        values.iter().any(|value| value.to_seconds().unsigned_abs() >= i64::MAX as u64 / 1_000_000_000);
                    has_nanoseconds |=
                        values.iter().any(|value| value.to_nanos() != value.to_micros().wrapping_mul(1000));
                }
            }
            if is_far[index] && has_nanoseconds {
                let name = quoted(&column.path().string());
                let problem = "has nanoseconds, and times outside 1677 to 2262; only Parquet can hold both";
                return Err(unsupported(format!("column {name} {problem}")));
            }
        }
        let mut is_far = is_far.into_iter();
        Ok(schema::map_all_leaves(&self.schema, |leaf| match (is_far.next(), leaf) {
            (Some(true), DataType::Timestamp(TimeUnit::Nanosecond, zone)) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            _ => leaf.clone(),
        }))
    }

    /// No batch holds rows of two row groups.
    pub(in crate::table) fn batches(
        &self,
        columns: Vec<usize>,
    ) -> impl Iterator<Item = Result<Piece<RecordBatch>>> + Send {
        let total_rows: u128 = self.groups().map(|(_, group)| group.num_rows() as u128).sum();
        let (total_bytes, mut groups) =
            (self.parts.iter().map(|part| u128::from(part.bytes)).sum::<u128>(), self.groups());
        let (mut projection, mut open) = (None, None::<GroupReader>);
        let mut next = move || {
            let projection = match &mut projection {
                Some(projection) => projection,
                none => none.insert(Projection::new(self, &columns)?),
            };
            if open.as_ref().is_none_or(|group| group.rows_left == 0) {
                open = groups
                    .next()
                    .map(|(part, group)| GroupReader::new(part, group, projection, self.threads))
                    .transpose()?;
            }
            let Some(group) = &mut open else { return Ok(None) };
            let content = group.next(&projection.schema)?;
            let bytes = (total_bytes * content.num_rows() as u128 / total_rows) as u64;
            Ok(Some(Piece { content, bytes }))
        };
        iter::from_fn(move || next().transpose())
    }
}

fn writers_schema(metadata: &ParquetMetaData) -> Option<Schema> {
    let entry =
        metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?).ok()
}

/// The types that pyarrow reads where it has changed a unit. The library forgets the time zone of what were seconds, and
/// turns days back into milliseconds.
fn with_stored_units(written: &Schema, read: &Schema, stored: &SchemaDescriptor) -> Schema {
    let written = written.fields().iter().flat_map(|field| schema::leaves(field.data_type()));
    let mut leaves = written.zip(stored.columns().iter().map(|column| column.physical_type()));
    schema::map_all_leaves(read, |leaf| match (leaf, leaves.next()) {
        (DataType::Timestamp(unit, Some(_)), Some((DataType::Timestamp(_, zone @ Some(_)), _))) => {
            DataType::Timestamp(*unit, zone)
        }
        (DataType::Date64, Some((_, Type::INT32))) => DataType::Date32,
        _ => leaf.clone(),
    })
}

/// Some of the table's columns, in runs that are read side by side.
struct Projection {
    schema: SchemaRef,
    runs: Vec<FieldLevels>,
    leaves: Vec<usize>,
}

impl Projection {
    fn new(table: &ParquetTable, columns: &[usize]) -> Result<Self> {
        let stored = table.parts[0].metadata.file_metadata().schema_descr();
        let run = |run: &[usize]| {
            let mask = ProjectionMask::roots(stored, run.iter().copied());
            parquet_to_arrow_field_levels(stored, mask, Some(table.schema.fields())).map_err(unreadable)
        };
        Ok(Self {
            schema: Arc::new(table.schema.project(columns).map_err(unreadable)?),
            runs: columns.chunks(columns.len().div_ceil(4 * table.threads)).map(run).collect::<Result<_>>()?,
            leaves: (0..stored.num_columns())
                .filter(|&leaf| columns.binary_search(&stored.get_column_root_idx(leaf)).is_ok())
                .collect(),
        })
    }
}

struct GroupReader {
    readers: Vec<ParquetRecordBatchReader>,
    batch_rows: usize,
    rows_left: usize,
    threads: usize,
}

impl GroupReader {
    fn new(part: &Part, group: &RowGroupMetaData, projection: &Projection, threads: usize) -> Result<Self> {
        let (file, rows) = (part.file()?, group.num_rows() as usize);
        let mut sizes = projection.leaves.iter().map(|&leaf| decoded_bytes(&file, group.column(leaf), rows));
        let bytes =
            sizes.try_fold(0_u64, |sum, bytes| bytes.map(|bytes| sum.saturating_add(bytes))).map_err(unreadable)?;
        let batch_rows = rows_in_batch(rows, projection.leaves.len(), bytes).min(rows);
        let source = RowGroup { file: &file, metadata: &part.metadata, group };
        let reader = |run| ParquetRecordBatchReader::try_new_with_row_groups(run, &source, batch_rows, None);
        let readers = projection.runs.iter().map(reader).collect::<Result<_, _>>().map_err(unreadable)?;
        // A small group is read before a thread has started.
        Ok(Self { readers, batch_rows, rows_left: rows, threads: if bytes < 256 << 10 { 1 } else { threads } })
    }

    fn next(&mut self, schema: &SchemaRef) -> Result<RecordBatch> {
        let rows = self.batch_rows.min(self.rows_left);
        self.rows_left -= rows;
        let is_last = self.rows_left == 0;
        let read = |reader: &mut ParquetRecordBatchReader| {
            let mut next = || reader.next().transpose().map_err(unreadable);
            match next()? {
                Some(batch) if batch.num_rows() == rows && (!is_last || next()?.is_none()) => Ok(batch),
                _ => Err(damaged("a column has another number of rows than its row group")),
            }
        };
        let runs = pipeline::map_all(self.threads, self.readers.iter_mut(), read)?;
        let arrays: Vec<ArrayRef> = runs.iter().flat_map(RecordBatch::columns).cloned().collect();
        RecordBatch::try_new(schema.clone(), arrays).map_err(unreadable)
    }
}

/// About what a column chunk takes in memory, which may be a million times what it takes in the file.
fn decoded_bytes(file: &StoredFile, chunk: &ColumnChunkMetaData, rows: usize) -> parquet::errors::Result<u64> {
    let values = (chunk.num_values().max(0) as u64).max(rows as u64);
    let (width, known) = match (chunk.column_type(), chunk.unencoded_byte_array_data_bytes()) {
        (Type::BYTE_ARRAY, Some(bytes)) => (8, bytes),
        (Type::BYTE_ARRAY, None) => match Pages::new(file, chunk, rows)?.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) => {
                (8 + buf.len() as u64 / u64::from(num_values.max(1)), 0)
            }
            _ => (8, 0),
        },
        (Type::FIXED_LEN_BYTE_ARRAY, _) => (chunk.column_descr().type_length().max(1) as u64, 0),
        (Type::BOOLEAN, _) => (1, 0),
        (Type::INT32 | Type::FLOAT, _) => (4, 0),
        _ => (8, 0),
    };
    Ok(values.saturating_mul(width).max(known.max(chunk.uncompressed_size()).max(0) as u64))
}
