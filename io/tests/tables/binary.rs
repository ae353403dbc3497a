//! Parquet and Arrow IPC, held against the readers of arrow-rs.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use twinpath_io::{CsvOptions, TableFormat};

use crate::{assert_mentions, convert, to_batch};

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

pub(crate) fn ipc_file(batches: &[RecordBatch], codec: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default().try_with_compression(codec).unwrap();
    let mut writer = FileWriter::try_new_with_options(Vec::new(), batches[0].schema_ref(), options).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

pub(crate) fn ipc_stream(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), batches[0].schema_ref()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

pub(crate) fn parquet(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn read(bytes: Vec<u8>) -> Vec<RecordBatch> {
    match bytes.starts_with(b"PAR1") {
        true => ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes))
            .unwrap()
            .build()
            .unwrap()
            .map(Result::unwrap)
            .collect(),
        false => FileReader::try_new(Cursor::new(bytes), None).unwrap().map(Result::unwrap).collect(),
    }
}

fn joined(batches: &[RecordBatch]) -> RecordBatch {
    concat_batches(batches[0].schema_ref(), batches).unwrap()
}

/// Columns of each layout. `x` is the row's index, or null in every seventh row.
pub(crate) fn assorted(rows: i32) -> RecordBatch {
    let indices = || (0..rows).map(|row| (row % 7 != 3).then_some(row));
    let texts = || indices().map(|row| row.map(|row| format!("{row}{}", "·".repeat(row as usize % 41))));
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for row in indices() {
        for key in 0..row.unwrap_or(0) % 3 {
            map.keys().append_value(key.to_string());
            map.values().append_option(row);
        }
        map.append(row.is_some()).unwrap();
    }
    let lists = indices().map(|row| row.map(|row| (0..row % 4).map(move |item| (item != 1).then_some(row))));
    let pairs = indices().map(|row| row.map(|row| [Some(row as i16), None]));
    let flags: ArrayRef = Arc::new(indices().map(|row| row.map(|row| row % 3 == 0)).collect::<BooleanArray>());
    let kinds = indices().map(|row| row.map(|row| ["red", "green", "blue"][row as usize % 3]));
    table([
        ("text", Arc::new(texts().collect::<StringArray>())),
        ("view", Arc::new(texts().collect::<StringViewArray>())),
        ("nothing", Arc::new(NullArray::new(rows as usize))),
        ("list", Arc::new(LargeListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
        ("pair", Arc::new(FixedSizeListArray::from_iter_primitive::<Int16Type, _, _>(pairs, 2))),
        ("map", Arc::new(map.finish())),
        ("record", Arc::new(StructArray::from(table([("flag", flags)])))),
        ("kind", Arc::new(kinds.collect::<DictionaryArray<Int8Type>>())),
        ("when", Arc::new(TimestampMicrosecondArray::from_iter_values(0..rows.into()).with_timezone("Europe/Oslo"))),
        ("x", Arc::new(indices().collect::<Int32Array>())),
    ])
}

#[track_caller]
fn assert_passes_through(original: &RecordBatch, input: &[u8], format: TableFormat) -> Vec<RecordBatch> {
    let (output, warnings) = convert(input, &CsvOptions::new(), &["y = sum(x) - x"], format).unwrap();
    let batches = read(output);
    let mut whole = joined(&batches);
    let x = original["x"].as_primitive::<Int32Type>();
    let sum: i64 = x.iter().flatten().map(i64::from).sum();
    let y = whole.remove_column(original.num_columns());
    assert!(y.as_primitive::<Int64Type>().iter().eq(x.iter().map(|x| Some(sum - i64::from(x?)))));
    assert_eq!((whole.schema_ref().fields(), &*warnings), (original.schema_ref().fields(), ""));
    for (field, array) in original.schema_ref().fields().iter().zip(original.columns()) {
        assert!(whole[field.name()].to_data() == array.to_data(), "{field}");
    }
    batches
}

#[test]
fn every_format_goes_to_every_other() {
    let original = assorted(100);
    let slices = [original.slice(0, 33), original.slice(33, 0), original.slice(33, 67)];
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    let in_groups = |codec| WriterProperties::builder().set_compression(codec).set_max_row_group_row_count(Some(41));
    let parquets = codecs.map(|codec| parquet(&original, in_groups(codec)));
    let arrows =
        [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)].map(|codec| ipc_file(&slices, codec));
    for input in parquets.iter().chain(&arrows).chain([&ipc_stream(&slices)]) {
        assert_passes_through(&original, input, TableFormat::Parquet);
        assert_passes_through(&original, input, TableFormat::Arrow);
        assert_eq!(to_batch(input, &CsvOptions::new(), &[]).columns(), original.columns());
    }
}

#[test]
fn one_large_batch_is_read_in_slices() {
    let original = assorted(40_001);
    let input = ipc_file(std::slice::from_ref(&original), None);
    let batches = assert_passes_through(&original, &input, TableFormat::Arrow);
    let first = batches[0].num_rows();
    assert!(batches.len() > 1 && !first.is_multiple_of(8), "after {first} rows, no slice starts inside a byte");
}

#[test]
fn a_long_value_that_is_repeated_makes_small_batches() {
    let long = "a".repeat(100_000);
    let original = table([("text", Arc::new(StringArray::from(vec![long.as_str(); 100])))]);
    let without_sizes =
        WriterProperties::builder().set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    for input in [parquet(&original, WriterProperties::builder()), parquet(&original, without_sizes)] {
        let batches = read(convert(input, &CsvOptions::new(), &[], TableFormat::Arrow).unwrap().0);
        assert!(batches.iter().all(|batch| batch.num_rows() < 50) && joined(&batches) == original);
    }
}

#[test]
fn an_arrow_file_gets_one_dictionary_for_all_batches() {
    let batch = |words: std::ops::Range<i32>| {
        let words: Vec<_> = words.map(|word| word.to_string()).collect();
        let words: ArrayRef =
            Arc::new(words.iter().map(|word| Some(word.as_str())).chain([None]).collect::<DictionaryArray<Int8Type>>());
        table([("inside", Arc::new(StructArray::from(table([("word", words.clone())])))), ("word", words)])
    };
    let batches = [batch(0..3), batch(2..5), batch(1..2), batch(0..5), batch(9..12)];
    assert_eq!(read(convert(ipc_stream(&batches), &CsvOptions::new(), &[], TableFormat::Arrow).unwrap().0), batches);
    let too_many = convert(ipc_stream(&[batch(0..100), batch(100..200)]), &CsvOptions::new(), &[], TableFormat::Arrow);
    assert_mentions(&too_many.unwrap_err().to_string(), &["`inside`", "Int8", ".arrows"]);
}

#[test]
fn metadata_stays_while_it_is_true() {
    const AVRO: &str = "parquet.avro.schema";
    let pandas = r#"{"columns":[{"name":"x","field_name":"x","pandas_type":"int32","numpy_type":"Int32"}]}"#;
    let batch = assorted(5);
    let fields = batch.schema_ref().fields().iter().map(|field| field.as_ref().clone().with_metadata([("unit", "m")]));
    let schema =
        Schema::new_with_metadata(fields.collect::<Vec<_>>(), [("owner", "lab"), (AVRO, "{}"), ("pandas", pandas)]);
    let batch = batch.with_schema(Arc::new(schema)).unwrap();
    for input in [ipc_stream(std::slice::from_ref(&batch)), parquet(&batch, WriterProperties::builder())] {
        let stored = |expressions| convert(&input, &CsvOptions::new(), expressions, TableFormat::Parquet).unwrap().0;
        assert_eq!(to_batch(stored(&[]), &CsvOptions::new(), &[]).schema(), batch.schema());
        let schema = to_batch(stored(&["x = x / 2"]), &CsvOptions::new(), &[]).schema();
        assert_eq!((schema.metadata()["owner"].as_str(), schema.metadata().get(AVRO)), ("lab", None));
        assert!(
            schema.metadata()["pandas"].contains(r#""numpy_type":"float64""#)
                && !schema.metadata()["pandas"].contains("Int32")
        );
        assert_eq!(schema.fields()[..9], batch.schema_ref().fields()[..9]);
        assert_eq!((schema.field(9).data_type(), schema.field(9).metadata().len()), (&DataType::Float64, 0));
    }
}

#[test]
fn a_type_that_parquet_lacks_is_named() {
    let input = ipc_stream(&[table([("span", Arc::new(IntervalMonthDayNanoArray::new_null(1)))])]);
    let error = convert(input, &CsvOptions::new(), &[], TableFormat::Parquet).unwrap_err();
    assert_mentions(&error.to_string(), &["`span`", "Interval", ".arrow"]);
    let input = ipc_stream(&[table([("noon", Arc::new(Date64Array::from(vec![43_200_000])))])]);
    let error = convert(input, &CsvOptions::new(), &[], TableFormat::Parquet).unwrap_err();
    assert_mentions(&error.to_string(), &["`noon`", "Date32", ".arrow"]);
}
