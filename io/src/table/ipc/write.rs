//! Writing Arrow IPC.

use std::io::{BufWriter, Write};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_data::ArrayData;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use twinpath_core::Result;

use super::dictionary::Dictionary;
use crate::table::library::unwritable;
use crate::table::quoted;
use crate::table::transform::Sink;

type Output<'w> = BufWriter<&'w mut (dyn Write + Send)>;

enum Writer<'w> {
    File(FileWriter<Output<'w>>),
    Stream(StreamWriter<Output<'w>>),
}

pub(in crate::table) struct IpcSink<'w> {
    writer: Writer<'w>,
    schema: SchemaRef,
    /// For each dictionary of each column of a file. A stream may replace its dictionaries, and so needs none.
    dictionaries: Vec<Option<Vec<Dictionary>>>,
}

impl<'w> IpcSink<'w> {
    pub(in crate::table) fn new(
        output: &'w mut (dyn Write + Send),
        schema: &SchemaRef,
        is_stream: bool,
    ) -> Result<Self> {
        let output = BufWriter::with_capacity(256 << 10, output);
        let writer = match is_stream {
            true => StreamWriter::try_new(output, schema).map(Writer::Stream),
            false => FileWriter::try_new(output, schema).map(Writer::File),
        };
        let dictionaries = schema.fields().iter().map(|_| (!is_stream).then(Vec::new)).collect();
        Ok(Self { writer: writer.map_err(unwritable)?, schema: schema.clone(), dictionaries })
    }

    /// The columns that must all go through [`fit`](Self::fit) before the first write. A dictionary that grew later
    /// would be written as a delta, which Polars cannot read.
    pub(in crate::table) fn columns_to_preview(&self) -> Vec<usize> {
        let has_dictionary = |&column: &usize| {
            let alone = Schema::new([self.schema.fields()[column].clone()]);
            self.dictionaries[column].is_some()
                && alone.flattened_fields().iter().any(|field| matches!(field.data_type(), DataType::Dictionary(..)))
        };
        (0..self.dictionaries.len()).filter(has_dictionary).collect()
    }

    pub(in crate::table) fn fit(&mut self, column: usize, array: &ArrayRef) -> Result<ArrayRef> {
        let data = fitted(&array.to_data(), &mut self.dictionaries[column], &mut 0).map_err(|error| {
            unwritable(error).context(format_args!("column {}", quoted(self.schema.field(column).name())))
        })?;
        Ok(data.map_or_else(|| array.clone(), make_array))
    }
}

impl Sink for IpcSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let arrays = batch.columns().iter().enumerate().map(|(column, array)| self.fit(column, array));
        let arrays = arrays.collect::<Result<_>>()?;
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(unwritable)?;
        match &mut self.writer {
            Writer::File(file) => file.write(&batch),
            Writer::Stream(stream) => stream.write(&batch),
        }
        .map_err(unwritable)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        match &mut self.writer {
            Writer::File(file) => file.finish().and_then(|()| file.flush()),
            Writer::Stream(stream) => stream.finish().and_then(|()| stream.flush()),
        }
        .map_err(unwritable)
    }
}

/// The array with the file's dictionaries, of which `seen` came before it, and without text that none of its views
/// shows. `None` if it is right as it is.
fn fitted(
    data: &ArrayData,
    dictionaries: &mut Option<Vec<Dictionary>>,
    seen: &mut usize,
) -> Result<Option<ArrayData>, ArrowError> {
    let is_wasteful =
        |used: usize| data.buffers().iter().skip(1).map(|buffer| buffer.len()).sum::<usize>() > used + used / 4;
    match (data.data_type(), &mut *dictionaries) {
        (DataType::Utf8View, _) => {
            let array = make_array(data.clone());
            Ok(is_wasteful(array.as_string_view().total_buffer_bytes_used())
                .then(|| array.as_string_view().gc().into_data()))
        }
        (DataType::BinaryView, _) => {
            let array = make_array(data.clone());
            Ok(is_wasteful(array.as_binary_view().total_buffer_bytes_used())
                .then(|| array.as_binary_view().gc().into_data()))
        }
        (DataType::Dictionary(..), None) => Ok(None),
        (DataType::Dictionary(..), Some(dictionaries)) => {
            *seen += 1;
            match dictionaries.get_mut(*seen - 1) {
                Some(dictionary) => dictionary.adopt(data),
                None => {
                    dictionaries.push(Dictionary::new(make_array(data.child_data()[0].clone())));
                    Ok(None)
                }
            }
        }
        _ => {
            let new = data
                .child_data()
                .iter()
                .map(|child| fitted(child, dictionaries, seen))
                .collect::<Result<Vec<_>, _>>()?;
            if new.iter().all(Option::is_none) {
                return Ok(None);
            }
            let children = new.into_iter().zip(data.child_data()).map(|(new, old)| new.unwrap_or_else(|| old.clone()));
            data.clone().into_builder().child_data(children.collect()).build().map(Some)
        }
    }
}
