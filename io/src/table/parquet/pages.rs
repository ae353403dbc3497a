//! The pages of a Parquet file. The library's own reader takes whatever memory a damaged count asks for, and aborts.

use std::io::{BufRead, BufReader};
use std::iter;
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use parquet::schema::types::ColumnDescPtr;

use crate::table::stored::{Section, StoredFile};

fn implausible(what: &str) -> ParquetError {
    ParquetError::General(format!("a page claims more {what} than it can have"))
}

/// Takes an unsigned LEB128 number from the front.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// The file as the library reads it. In a column chunk it asks for a reader only at the header of a page.
pub(super) struct FileBytes {
    file: StoredFile,
    most_unpacked: u64,
}

impl From<StoredFile> for FileBytes {
    fn from(file: StoredFile) -> Self {
        Self { file, most_unpacked: u64::MAX }
    }
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<Section>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        /// In Thrift's compact protocol: the next field, which is a zigzag i32.
        const NEXT_I32: u8 = 0x15;
        let mut header = BufReader::with_capacity(1 << 10, self.file.from(start));
        if let [NEXT_I32, _kind, NEXT_I32, size @ ..] = header.fill_buf()?
            && varint(&mut &*size).is_some_and(|zigzag| zigzag / 2 > self.most_unpacked)
        {
            return Err(implausible("bytes"));
        }
        Ok(header)
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        let bytes = self.file.range(start, len).and_then(|range| self.file.buffer(range));
        bytes.map(Bytes::from).map_err(|error| ParquetError::External(error.into()))
    }
}

pub(super) struct Pages {
    pages: SerializedPageReader<FileBytes>,
    column: ColumnDescPtr,
    values_left: u64,
}

impl Pages {
    pub(super) fn new(file: &StoredFile, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        // Some writers get the chunk's size wrong, so a modest page is always let through.
        let most_unpacked = chunk.uncompressed_size().max(16 << 20) as u64;
        let pages =
            SerializedPageReader::new(Arc::new(FileBytes { file: file.clone(), most_unpacked }), chunk, rows, None)?;
        Ok(Self { pages, column: chunk.column_descr_ptr(), values_left: chunk.num_values().max(0) as u64 })
    }

    fn check(&mut self, page: &Page) -> Option<()> {
        let (count, mut values) = (u64::from(page.num_values()), &page.buffer()[..]);
        match *page {
            Page::DictionaryPage { .. } => return (count <= 8 * values.len() as u64 + 1).then_some(()),
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                values = values.get(def_levels_byte_len as usize + rep_levels_byte_len as usize..)?;
            }
            Page::DataPage { def_level_encoding, rep_level_encoding, .. } => {
                let levels = [
                    (self.column.max_rep_level(), rep_level_encoding),
                    (self.column.max_def_level(), def_level_encoding),
                ];
                for (_, encoding) in levels.into_iter().filter(|&(deepest, _)| deepest > 0) {
                    values = match (encoding, values.split_first_chunk()) {
                        (Encoding::RLE, Some((len, rest))) => rest.get(u32::from_le_bytes(*len) as usize..)?,
                        _ => &[],
                    };
                }
            }
        }
        self.values_left = self.values_left.checked_sub(count)?;
        let runs = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => 0,
        };
        // A run that breaks off is left for the library to report.
        iter::repeat_with(|| skip_delta_run(&mut values, count))
            .take(runs)
            .all(|fits| fits != Some(false))
            .then_some(())
    }
}

/// Passes over delta-packed integers, and tells whether they are at most `most`.
fn skip_delta_run(bytes: &mut &[u8], most: u64) -> Option<bool> {
    let (block_len, parts, count, _first) = (varint(bytes)?, varint(bytes)?, varint(bytes)?, varint(bytes));
    if count > most {
        return Some(false);
    }
    let (part_len, mut left) = (block_len.checked_div(parts).filter(|&len| len > 0)?, count.saturating_sub(1));
    while left > 0 {
        let _least = varint(bytes)?;
        for &bits in bytes.split_off(..parts as usize)? {
            if left > 0 {
                bytes.split_off(..(part_len.checked_mul(bits.into())? / 8) as usize)?;
                left = left.saturating_sub(part_len);
            }
        }
    }
    Some(true)
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.pages.get_next_page()? else { return Ok(None) };
        self.check(&page).ok_or_else(|| implausible("values"))?;
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

/// What the library's reader needs to read one row group.
pub(super) struct RowGroup<'a> {
    pub(super) file: &'a StoredFile,
    pub(super) metadata: &'a ParquetMetaData,
    pub(super) group: &'a RowGroupMetaData,
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneChunk {}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, column: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(Pages::new(self.file, self.group.column(column), self.num_rows())?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}
