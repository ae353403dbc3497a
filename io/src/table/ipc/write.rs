//! Writing Arrow IPC.

use std::io::{BufWriter, Write};

use arrow_array::types::{BinaryViewType, ByteViewType, StringViewType};
use arrow_array::{Array, ArrayRef, GenericByteViewArray, RecordBatch, make_array};
use arrow_data::ArrayData;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use twinpath_core::Result;

use super::dictionary::Dictionary;
use crate::table::library::{quoted, unwritable};
use crate::table::writer::Sink;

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
        codec: Option<CompressionType>,
    ) -> Result<Self> {
        let output = BufWriter::with_capacity(256 << 10, output);
        let options = IpcWriteOptions::default().try_with_compression(codec).map_err(unwritable)?;
        let writer = match is_stream {
            true => StreamWriter::try_new_with_options(output, schema, options).map(Writer::Stream),
            false => FileWriter::try_new_with_options(output, schema, options).map(Writer::File),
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
    fn compacted<T: ByteViewType>(data: &ArrayData) -> Option<ArrayData> {
        let array = GenericByteViewArray::<T>::from(data.clone());
        let (held, used) = (array.data_buffers().iter().map(|buffer| buffer.len()), array.total_buffer_bytes_used());
        (held.sum::<usize>() > used + used / 4).then(|| array.gc().into_data())
    }
    match (data.data_type(), &mut *dictionaries) {
        (DataType::Utf8View, _) => Ok(compacted::<StringViewType>(data)),
        (DataType::BinaryView, _) => Ok(compacted::<BinaryViewType>(data)),
        (DataType::Dictionary(..), None) => Ok(None),
        (DataType::Dictionary(..), Some(dictionaries)) => {
            if *seen == dictionaries.len() {
                dictionaries.push(Dictionary::new(make_array(data.child_data()[0].clone())));
            }
            *seen += 1;
            dictionaries[*seen - 1].adopt(data)
        }
        _ => {
            let new = data.child_data().iter().map(|child| fitted(child, dictionaries, seen));
            let new = new.collect::<Result<Vec<_>, _>>()?;
            if new.iter().all(Option::is_none) {
                return Ok(None);
            }
            let children = new.into_iter().zip(data.child_data()).map(|(new, old)| new.unwrap_or_else(|| old.clone()));
            data.clone().into_builder().child_data(children.collect()).build().map(Some)
        }
    }
}
