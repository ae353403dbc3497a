//! Writing Parquet. From Parquet, the columns that are passed on keep their very bytes, and so the row groups stay too.

use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit};
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::basic::{ColumnOrder, Compression};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, RowGroupMetaData};
use parquet::file::properties::{DEFAULT_DATA_PAGE_ROW_COUNT_LIMIT, EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use twinpath_core::Result;

use super::encode::{Encoder, root_of};
use super::footer::{self, Output, in_type_order};
use super::pages::FileBytes;
use super::read::{ParquetTable, Part};
use crate::error::unsupported;
use crate::table::library::{quoted, unwritable};
use crate::table::writer::Sink;
use crate::table::{pipeline, schema};

/// A row group stays in memory until it has this many rows or bytes. Each column of each group costs a place in the
/// footer, so a wide table's are larger.
const GROUP_ROWS: usize = 1 << 20;
const GROUP_BYTES: usize = 64 << 20;
const GROUP_BYTES_A_COLUMN: usize = 4 << 10;

pub(in crate::table) struct ParquetSink<'a> {
    file: SerializedFileWriter<Output<'a>>,
    schema: Schema,
    /// For each column, the input's leaves, or `None` if it has an encoder.
    origins: Vec<Option<Range<usize>>>,
    encoders: Vec<Encoder>,
    /// The input's row groups that are still to be copied.
    groups: VecDeque<(&'a Part, &'a RowGroupMetaData)>,
    rows: usize,
    threads: usize,
}

impl<'a> ParquetSink<'a> {
    pub(in crate::table) fn new(
        output: &'a mut (dyn Write + Send),
        input: Option<&'a ParquetTable>,
        schema: &Schema,
        computed: &[bool],
        threads: usize,
    ) -> Result<Self> {
        let schema = if input.is_some() { schema.clone() } else { storable(schema)? };
        let stored = input.map(|input| input.parts[0].metadata.file_metadata().schema_descr());
        let source = |column: usize| stored.filter(|_| !computed[column]);
        let owners =
            Vec::from_iter(stored.iter().flat_map(|it| (0..it.num_columns()).map(|leaf| it.get_column_root_idx(leaf))));
        let first_leaf = |column| owners.partition_point(|&owner| owner < column);
        let origins = (0..computed.len()).map(|at| source(at).map(|_| first_leaf(at)..first_leaf(at + 1))).collect();
        let root = |column: usize| match source(column) {
            Some(stored) => Ok(stored.root_schema().get_fields()[column].clone()),
            None => root_of(&schema.fields()[column]).map(|root| root.get_fields()[0].clone()).map_err(unwritable),
        };
        let roots: Vec<_> = (0..computed.len()).map(root).collect::<Result<_>>()?;
        let root = Type::group_type_builder(stored.map_or("schema", |stored| stored.name())).with_fields(roots);

        let new_fields = || (0..computed.len()).filter(|&at| source(at).is_none()).map(|at| &schema.fields()[at]);
        let groups: VecDeque<_> = input.iter().flat_map(|input| input.groups()).collect();
        let first = groups.front().map(|&(_, group)| group);
        let codec = first.and_then(|group| group.columns().first()).map(|chunk| chunk.compression());
        let sorting = first.and_then(RowGroupMetaData::sorting_columns).filter(|&sorting| {
            let is_replaced = computed.iter().take(owners.last().map_or(0, |last| last + 1)).any(|&is| is);
            !is_replaced && groups.iter().all(|(_, group)| group.sorting_columns() == Some(sorting))
        });
        // A page's values take 8 bytes each until it is full, however small they then become.
        let leaves: usize = new_fields().map(|field| schema::leaves(field.data_type()).len()).sum();
        let entries =
            Vec::from_iter(schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())));
        let mut properties = WriterProperties::builder()
            .set_compression(codec.filter(|&codec| codec != Compression::LZO).unwrap_or(Compression::SNAPPY))
            .set_data_page_row_count_limit(((4 << 20) / leaves.max(1)).clamp(512, DEFAULT_DATA_PAGE_ROW_COUNT_LIMIT))
            // An index of pages would have to stay in memory until the footer.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_sorting_columns(sorting.cloned())
            .set_key_value_metadata(Some(entries).filter(|entries| !entries.is_empty()))
            .build();
        if let Some(written) = input.map_or(Some(&schema), |input| input.writers_schema.as_ref()) {
            let field = |at: usize| if computed[at] { &schema.fields()[at] } else { &written.fields()[at] }.clone();
            let noted =
                Schema::new_with_metadata(Vec::from_iter((0..computed.len()).map(field)), schema.metadata().clone());
            add_encoded_arrow_schema_to_metadata(&noted, &mut properties);
        }
        let (properties, root) = (Arc::new(properties), Arc::new(root.build().map_err(unwritable)?));
        let encoders = new_fields().map(|field| Encoder::new(field, &properties)).collect();
        let file = SerializedFileWriter::new(Output::new(output), root, properties).map_err(unwritable)?;
        Ok(Self { file, schema, origins, encoders, groups, rows: 0, threads })
    }

    /// A few values are encoded before a thread has started.
    fn threads_for(&self, rows: usize) -> usize {
        self.threads.min(1 + rows * self.encoders.len() / 8192)
    }

    fn close_group(&mut self) -> Result<()> {
        let (threads, rows) = (self.threads_for(self.rows), std::mem::take(&mut self.rows));
        let close = |encoder: &mut Encoder| encoder.close().map_err(unwritable);
        let mut new_columns = pipeline::map_all(threads, self.encoders.iter_mut(), close)?.into_iter();
        let opened = |(part, group): (&'a Part, _)| part.file().map(|file| (part, group, FileBytes::from(file)));
        let old: Option<(_, &RowGroupMetaData, _)> = self.groups.pop_front().map(opened).transpose()?;
        let mut append = || -> Result<_, ParquetError> {
            let mut group = self.file.next_row_group()?;
            for origin in &self.origins {
                let Some((leaves, (part, old, file))) = origin.clone().zip(old.as_ref()) else {
                    for mut chunk in new_columns.next().into_iter().flatten() {
                        chunk.close_mut().metadata = in_type_order(chunk.close().metadata.clone(), true)?;
                        chunk.append_to_row_group(&mut group)?;
                    }
                    continue;
                };
                for (leaf, chunk) in leaves.map(|leaf| (leaf, old.column(leaf))) {
                    let order = part.metadata.file_metadata().column_order(leaf);
                    let is_known = !matches!(order, ColumnOrder::UNDEFINED | ColumnOrder::UNKNOWN);
                    let described = ColumnCloseResult {
                        bytes_written: chunk.compressed_size() as u64,
                        rows_written: rows as u64,
                        metadata: in_type_order(chunk.clone(), is_known)?,
                        bloom_filter: Sbbf::read_from_column_chunk(chunk, file).ok().flatten(),
                        column_index: None,
                        offset_index: None,
                    };
                    group.append_column(file, described)?;
                }
            }
            group.close()
        };
        append().map(drop).map_err(unwritable)
    }
}

impl Sink for ParquetSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let new_columns = (0..self.origins.len()).filter(|&column| self.origins[column].is_none());
        let arrays =
            new_columns.map(|at| converted(batch.column(at), self.schema.field(at))).collect::<Result<Vec<_>>>()?;
        let write = |(encoder, array): (&mut Encoder, _)| encoder.write(array).map_err(unwritable);
        pipeline::map_all(self.threads_for(batch.num_rows()), self.encoders.iter_mut().zip(arrays), write)?;
        self.rows += batch.num_rows();
        let most_bytes = GROUP_BYTES.max(GROUP_BYTES_A_COLUMN * self.encoders.len());
        let is_full = match self.groups.front() {
            Some((_, old)) => self.rows as i64 == old.num_rows(),
            None => self.rows >= GROUP_ROWS || self.encoders.iter().map(Encoder::bytes).sum::<usize>() >= most_bytes,
        };
        if is_full { self.close_group() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.rows > 0 {
            self.close_group()?;
        }
        footer::finish(self.file).map_err(unwritable)
    }
}

/// The schema in the types that Parquet has. For the units that it lacks, the library would write bare integers.
fn storable(schema: &Schema) -> Result<Schema> {
    use DataType::{Date32, Date64, Interval, Struct, Time32, Timestamp, Union};
    for field in schema.fields() {
        let is_foreign =
            |leaf: &&DataType| matches!(leaf, Union(..) | Struct(_) | Interval(IntervalUnit::MonthDayNano));
        if let Some(leaf) = schema::leaves(field.data_type()).iter().find(is_foreign) {
            let (name, advice) = (quoted(field.name()), "write .arrow or .csv");
            return Err(unsupported(format!("Parquet has no type for the {leaf} in column {name}; {advice}")));
        }
        // The library lists a dictionary's values as it meets them, and readers take that for their order.
        if is_ranked(field) {
            let (name, advice) = (quoted(field.name()), "write .arrow, or leave the column out");
            return Err(unsupported(format!(
                "column {name} would lose the order of its categories in Parquet; {advice}"
            )));
        }
    }
    Ok(schema::map_all_leaves(schema, |leaf| match leaf {
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Date64 => Date32,
        other => other.clone(),
    }))
}

fn is_ranked(field: &Field) -> bool {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView, Map, Struct};
    match field.data_type() {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            is_ranked(item)
        }
        Struct(members) => members.iter().any(|member| is_ranked(member)),
        _ => field.dict_is_ordered() == Some(true),
    }
}

fn converted(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if array.data_type() == field.data_type() {
        return Ok(array.clone());
    }
    let cast = |array: &ArrayRef, to| arrow_cast::cast(array, to).ok();
    let is_exact = |new: &ArrayRef| cast(new, array.data_type()).is_some_and(|back| back.as_ref() == array.as_ref());
    let (name, to) = (quoted(field.name()), field.data_type());
    let refusal = || unsupported(format!("column {name} does not fit Parquet's {to}; write .arrow"));
    cast(array, to).filter(is_exact).ok_or_else(refusal)
}
