//! A footer that older readers take.
//!
//! The library always declares the new orders for the bounds of floats and INT96, and Polars 1 and DataFusion 49 refuse
//! such a file. So it is rewritten to declare each type's own order, and bounds that would mislead are dropped.

use std::io::{self, Write};

use parquet::basic::{ColumnOrder, Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;

/// Buffers a file, and at last holds back its footer.
pub(super) struct Output<'w> {
    target: &'w mut (dyn Write + Send),
    held: Vec<u8>,
    most_held: usize,
}

impl<'w> Output<'w> {
    pub(super) fn new(target: &'w mut (dyn Write + Send)) -> Self {
        Self { target, held: Vec::new(), most_held: 256 << 10 }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend_from_slice(bytes);
        if self.held.len() > self.most_held {
            self.target.write_all(self.held.drain(..).as_slice())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps statistics only where they hold in the type's own order. The newer one of floats differs just at NaN.
pub(super) fn in_type_order(chunk: ColumnChunkMetaData, is_order_known: bool) -> Result<ColumnChunkMetaData> {
    let has_nan = chunk.statistics().and_then(|statistics| statistics.nan_count_opt()).is_some_and(|count| count > 0);
    let holds = is_order_known && !has_nan && chunk.column_type() != Type::INT96;
    if holds { Ok(chunk) } else { chunk.into_builder().clear_statistics().build() }
}

pub(super) fn finish(mut file: SerializedFileWriter<Output<'_>>) -> Result<()> {
    // In Thrift's compact protocol: an empty struct as the field with this number, and the end of the union.
    let encoded = |field: u8| [field << 4 | 0x0c, 0, 0];
    let field = |order: &ColumnOrder| match order {
        ColumnOrder::IEEE_754_TOTAL_ORDER => 2,
        ColumnOrder::INT96_TIMESTAMP_ORDER => 3,
        _ => 1,
    };
    file.inner_mut().most_held = usize::MAX;
    let metadata = file.finish()?;
    let orders =
        Vec::from_iter(metadata.file_metadata().column_orders().into_iter().flatten().map(field).flat_map(encoded));
    let Output { target, held, .. } = file.inner_mut();
    // They are the footer's last field. Its length and `PAR1` follow it.
    let start = memchr::memmem::rfind(&held[..held.len() - 8], &orders);
    let start = start.ok_or_else(|| ParquetError::General("the footer lacks its column orders".into()))?;
    held[start..][..orders.len()].as_chunks_mut().0.fill(encoded(1));
    Ok(target.write_all(held)?)
}
