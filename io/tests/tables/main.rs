//! Table files, through the library.

mod binary;
mod damage;
mod doubts;
mod in_place;
mod reading_csv;
mod writing_csv;

use std::io::Write;
use std::num::NonZero;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use tempfile::NamedTempFile;
use twinpath_core::{Device, Result};
use twinpath_cpu::CpuBackend;
use twinpath_io::arrow::NewColumn;
use twinpath_io::{CsvOptions, TableFormat, TableWriter};

fn cpu() -> Device {
    Device::new(CpuBackend::new())
}

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn columns(expressions: &[&str]) -> Vec<NewColumn> {
    expressions.iter().map(|text| text.parse().unwrap()).collect()
}

/// Gives the warnings, a line for each.
fn run(input: impl AsRef<[u8]>, options: &CsvOptions, expressions: &[&str], output: TableWriter<'_>) -> Result<String> {
    let reader = options.open(file(input))?.threads(NonZero::new(3).unwrap());
    Ok(reader.transform(&cpu(), &columns(expressions), output)?.join("\n"))
}

/// The output and the warnings.
fn convert(
    input: impl AsRef<[u8]>,
    options: &CsvOptions,
    expressions: &[&str],
    format: TableFormat,
) -> Result<(Vec<u8>, String)> {
    let mut output = Vec::new();
    let warnings = run(input, options, expressions, TableWriter::new(&mut output, format))?;
    Ok((output, warnings))
}

fn to_csv(input: impl AsRef<[u8]>, options: &CsvOptions, expressions: &[&str]) -> Result<(String, String)> {
    convert(input, options, expressions, TableFormat::Csv)
        .map(|(text, warnings)| (String::from_utf8(text).unwrap(), warnings))
}

/// The whole output, as arrow-rs reads it.
#[track_caller]
fn to_batch(input: impl AsRef<[u8]>, options: &CsvOptions, expressions: &[&str]) -> RecordBatch {
    let (bytes, _) = convert(input, options, expressions, TableFormat::ArrowStream).unwrap();
    let reader = StreamReader::try_new(&bytes[..], None).unwrap();
    arrow_select::concat::concat_batches(&reader.schema(), &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks some of {parts:?}");
    assert_eq!(text.is_empty(), parts.is_empty(), "{text:?}");
}
