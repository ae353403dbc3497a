//! Reading Arrow IPC. The library's readers take as much memory as a damaged length asks for, so the messages are
//! found here, and only decoded there.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{CompressionType, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use memmap2::Mmap;
use twinpath_core::Result;

use crate::error::{malformed, unsupported};
use crate::table::job::{Piece, rows_in_batch};
use crate::table::library::{check_width, damaged, unreadable};
use crate::table::stored::StoredFile;

pub(in crate::table) struct IpcTable {
    file: StoredFile,
    pub(in crate::table) schema: SchemaRef,
    pub(in crate::table) codec: Option<CompressionType>,
    /// Where the dictionaries and the batches start, in the order in which they are to be read.
    messages: Vec<u64>,
}

struct Message {
    header: Buffer,
    body: Range<u64>,
}

impl Message {
    /// `None` at the mark that ends a stream.
    fn read(file: &StoredFile, mut start: u64) -> Result<Option<Self>> {
        let mut next_word = || {
            let word = file.buffer(file.range(start, 4)?)?;
            start += 4;
            Ok::<_, twinpath_core::Error>(i32::from_le_bytes([word[0], word[1], word[2], word[3]]))
        };
        // Files from before 2019 have no -1 in front.
        let len = match next_word()? {
            -1 => next_word()?,
            len => len,
        };
        if len == 0 {
            return Ok(None);
        }
        let place = file.range(start, len)?;
        let header = file.buffer(place.clone())?;
        let body = file.range(place.end, root_as_message(&header).map_err(damaged)?.bodyLength())?;
        Ok(Some(Self { header, body }))
    }

    fn header(&self) -> Result<arrow_ipc::Message<'_>> {
        root_as_message(&self.header).map_err(damaged)
    }
}

impl IpcTable {
    pub(in crate::table) fn open(file: StoredFile, is_stream: bool, may_be_unfinished: bool) -> Result<Self> {
        let mut table = if is_stream { Self::open_stream(file, may_be_unfinished) } else { Self::open_file(file) }?;
        if let Some(last) = table.messages.last().map_or(Ok(None), |&start| Message::read(&table.file, start))? {
            table.codec = last.header()?.header_as_record_batch().and_then(|batch| Some(batch.compression()?.codec()));
        }
        Ok(table)
    }

    fn open_file(file: StoredFile) -> Result<Self> {
        const TRAILER: u64 = 10;
        if file.len() < 2 * TRAILER || !file.ends_with(b"ARROW1")? {
            return Err(malformed("it is cut off or damaged: it does not end as an Arrow file does"));
        }
        let end = file.len() - TRAILER;
        let len = file.buffer(end..end + 4)?;
        let len = i32::from_le_bytes([len[0], len[1], len[2], len[3]]);
        let footer = file.buffer(file.range(end as i64 - i64::from(len), len)?)?;
        let footer = root_as_footer(&footer).map_err(damaged)?;
        let batches = footer.recordBatches().ok_or_else(|| damaged("the footer lists no batches"))?;
        let blocks = footer.dictionaries().into_iter().flatten().chain(batches);
        let messages = blocks.map(|block| Ok(file.range(block.offset(), 0)?.start)).collect::<Result<_>>()?;
        Ok(Self { schema: schema(footer.schema())?, codec: None, file, messages })
    }

    fn open_stream(file: StoredFile, may_be_unfinished: bool) -> Result<Self> {
        let first = Message::read(&file, 0)?.ok_or_else(|| malformed("it is an Arrow stream with no schema"))?;
        let (schema, mut messages) = (schema(first.header()?.header_as_schema())?, Vec::new());
        let mut position = first.body.end;
        while position < file.len() {
            let Some(message) = Message::read(&file, position)? else {
                if file.len() - position > 8 {
                    return Err(damaged("more follows the end of the stream"));
                }
                break;
            };
            messages.push(position);
            position = message.body.end;
        }
        if position == file.len() && !may_be_unfinished {
            return Err(malformed(
                "it has no end mark, so it may be cut off; the option `unfinished` takes the rows it has",
            ));
        }
        Ok(Self { file, schema, codec: None, messages })
    }

    pub(in crate::table) fn batches(
        &self,
        columns: Vec<usize>,
    ) -> impl Iterator<Item = Result<Piece<RecordBatch>>> + Send {
        let mut pass = BatchCursor {
            table: self,
            columns,
            messages: self.messages.iter(),
            dictionaries: HashMap::new(),
            open: None,
        };
        iter::from_fn(move || pass.next().transpose())
    }
}

fn schema(stored: Option<arrow_ipc::Schema<'_>>) -> Result<SchemaRef> {
    let stored = stored.ok_or_else(|| damaged("it has no schema"))?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err(unsupported("its byte order is not this machine's"));
    }
    let schema = arrow_ipc::convert::try_fb_to_schema(stored).map_err(unreadable)?;
    check_width(schema.fields().len()).map(|()| Arc::new(schema))
}

struct BatchCursor<'t> {
    table: &'t IpcTable,
    columns: Vec<usize>,
    messages: std::slice::Iter<'t, u64>,
    dictionaries: HashMap<i64, ArrayRef>,
    open: Option<OpenBatch>,
}

/// A batch of the file, which is given in slices. A whole table is often a single one.
struct OpenBatch {
    batch: RecordBatch,
    done: usize,
    step: usize,
    bytes: u64,
    map: Option<Arc<Mmap>>,
}

impl BatchCursor<'_> {
    fn next(&mut self) -> Result<Option<Piece<RecordBatch>>> {
        let open = loop {
            match &mut self.open {
                Some(open) if open.done < open.batch.num_rows() => break open,
                _ => self.open = None,
            }
            let Some(&start) = self.messages.next() else { return Ok(None) };
            self.open = self.read_message(start)?;
        };
        #[cfg(unix)]
        if let Some(map) = &open.map {
            // SAFETY: the pages of a file that is only read come back as they were.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
        let (all, rows) = (open.batch.num_rows(), open.step.min(open.batch.num_rows() - open.done));
        // A slice of a nested array would bring all of its items along.
        let indices = UInt64Array::from_iter_values((open.done..open.done + rows).map(|row| row as u64));
        let part = |array: &ArrayRef| match array.data_type().is_nested() && rows < all {
            true => arrow_select::take::take(array, &indices, None),
            false => Ok(array.slice(open.done, rows)),
        };
        let arrays = open.batch.columns().iter().map(part).collect::<Result<_, _>>();
        let content =
            arrays.and_then(|arrays| RecordBatch::try_new(open.batch.schema(), arrays)).map_err(unreadable)?;
        open.done += rows;
        Ok(Some(Piece { content, bytes: (u128::from(open.bytes) * rows as u128 / all as u128) as u64 }))
    }

    /// `None` for a dictionary.
    fn read_message(&mut self, start: u64) -> Result<Option<OpenBatch>> {
        let IpcTable { file, schema, .. } = self.table;
        let message = Message::read(file, start)?.ok_or_else(|| damaged("a batch is missing"))?;
        let (header, place) = (message.header()?, message.body.clone());
        let (body, map) = file.map(place.clone())?;
        if let Some(dictionary) = header.header_as_dictionary_batch() {
            read_dictionary(&body, dictionary, schema, &mut self.dictionaries, &header.version())
                .map_err(unreadable)?;
            return Ok(None);
        }
        let batch = header.header_as_record_batch().ok_or_else(|| damaged("a message is no batch"))?;
        let batch =
            read_record_batch(&body, batch, schema.clone(), &self.dictionaries, Some(&self.columns), &header.version());
        let batch = batch.map_err(unreadable)?;
        let size = |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(0);
        let bytes = batch.columns().iter().map(size).sum::<usize>().max(body.len());
        let step = rows_in_batch(batch.num_rows(), self.columns.len(), bytes as u64);
        Ok(Some(OpenBatch { batch, done: 0, step, bytes: place.end - start, map }))
    }
}
