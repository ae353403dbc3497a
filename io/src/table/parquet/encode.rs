//! Encoding one column of one row group.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{FieldRef, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::arrow_writer::{PageKey, PageStore, PageStoreArgs, PageStoreFactory};
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

/// The Parquet schema of this column alone.
pub(super) fn root_of(field: &FieldRef) -> Result<TypePtr> {
    Ok(ArrowSchemaConverter::new().convert(&Schema::new([field.clone()]))?.root_schema_ptr())
}

/// The library's writer takes about 100 KB for a column, so values wait for it until they are worth that.
pub(super) struct Encoder {
    field: FieldRef,
    properties: WriterPropertiesPtr,
    waiting: Vec<ArrayRef>,
    waiting_bytes: usize,
    leaves: Vec<ArrowColumnWriter>,
}

impl Encoder {
    pub(super) fn new(field: &FieldRef, properties: &WriterPropertiesPtr) -> Self {
        Self { field: field.clone(), properties: properties.clone(), waiting: vec![], waiting_bytes: 0, leaves: vec![] }
    }

    pub(super) fn write(&mut self, array: ArrayRef) -> Result<()> {
        const BYTES_OF_AN_ARRAY: usize = 256;
        self.waiting_bytes += BYTES_OF_AN_ARRAY + array.to_data().get_slice_memory_size()?;
        self.waiting.push(array);
        if self.leaves.is_empty() && self.waiting_bytes < 64 << 10 { Ok(()) } else { self.encode() }
    }

    fn encode(&mut self) -> Result<()> {
        if self.leaves.is_empty() {
            let model = SerializedFileWriter::new(std::io::sink(), root_of(&self.field)?, self.properties.clone())?;
            let factory = ArrowRowGroupWriterFactory::try_new(&model, Arc::new(Schema::new([self.field.clone()])))?;
            self.leaves = factory.with_page_store_factory(Arc::new(Pages::default())).create_column_writers(0)?;
        }
        self.waiting_bytes = 0;
        self.waiting.drain(..).try_for_each(|array| {
            self.leaves.iter_mut().zip(compute_leaves(&self.field, &array)?).try_for_each(|(to, leaf)| to.write(&leaf))
        })
    }

    /// About what it takes in memory.
    pub(super) fn bytes(&self) -> usize {
        self.waiting_bytes + self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>()
    }

    /// Leaves it ready for the next row group.
    pub(super) fn close(&mut self) -> Result<Vec<ArrowColumnChunk>> {
        self.encode()?;
        std::mem::take(&mut self.leaves).into_iter().map(ArrowColumnWriter::close).collect()
    }
}

/// A row group that is copied may be of any size, so the pages of a long new column wait in a temporary file.
#[derive(Debug, Default)]
struct Pages {
    /// Each page, or where it is in the file.
    pages: Vec<Result<Bytes, (u64, usize)>>,
    bytes: usize,
    file: Option<File>,
}

impl PageStoreFactory for Pages {
    fn create(&self, _: &PageStoreArgs<'_>) -> Result<Box<dyn PageStore>> {
        Ok(Box::new(Self::default()))
    }
}

impl PageStore for Pages {
    fn put(&mut self, page: Bytes) -> Result<PageKey> {
        self.bytes += page.len();
        if self.bytes > 64 << 20 && self.file.is_none() {
            self.file = Some(tempfile::tempfile()?);
        }
        self.pages.push(match &mut self.file {
            Some(file) => Err((file.seek(SeekFrom::End(0))?, file.write_all(&page).map(|()| page.len())?)),
            None => Ok(page),
        });
        Ok(PageKey::new(self.pages.len() as u64 - 1))
    }

    fn take(&mut self, key: PageKey) -> Result<Bytes> {
        std::mem::replace(&mut self.pages[key.get() as usize], Ok(Bytes::new())).or_else(|(start, len)| {
            let (file, mut page) = (self.file.as_mut().expect("the page was written to it"), vec![0; len]);
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut page)?;
            Ok(page.into())
        })
    }
}
