//! Writing a CSV file over itself: its text stays, and only the computed cells are put in.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use twinpath_core::Result;

use super::chunks::Chunks;
use super::header::Top;
use super::scanner::{Cell, Scanner};
use super::table::CsvTable;
use crate::error::unsupported;
use crate::gzip;

/// Copies `old`, with cells put into its rows in their order.
pub(super) struct Splice<'t> {
    old: &'t [u8],
    copied: usize,
    delimiter: u8,
    text: Vec<u8>,
}

impl<'t> Splice<'t> {
    pub(super) fn new(old: &'t [u8], delimiter: u8) -> Self {
        Self { old, copied: 0, delimiter, text: Vec::with_capacity(old.len() * 3 / 2) }
    }

    /// Has `push` append the cell of each of the rising `columns`, in the row that has these `cells`.
    pub(super) fn row(
        &mut self,
        cells: &[Cell],
        columns: impl Iterator<Item = usize>,
        mut push: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut last = cells.len() - 1;
        for column in columns {
            let mut cell = cells[column.min(cells.len() - 1)].range();
            // A file that quotes everything writes nothing so.
            cell.end += if cell.is_empty() && self.old[cell.end..].starts_with(b"\"\"") { 2 } else { 0 };
            let kept = if column < cells.len() { cell.start } else { cell.end };
            self.text.extend_from_slice(&self.old[self.copied..kept]);
            self.text.extend(std::iter::repeat_n(self.delimiter, column.saturating_sub(last)));
            (self.copied, last) = (cell.end, last.max(column));
            push(column, &mut self.text)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self, encoding: &'static Encoding) -> Result<Vec<u8>> {
        self.text.extend_from_slice(&self.old[self.copied..]);
        if encoding == UTF_8 {
            return Ok(self.text);
        }
        let text = String::from_utf8_lossy(&self.text);
        // The library does not encode UTF-16.
        if encoding == UTF_16LE || encoding == UTF_16BE {
            let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes).collect());
        }
        match encoding.encode(&text) {
            (bytes, _, false) if encoding.is_single_byte() => Ok(bytes.into_owned()),
            _ => {
                Err(unsupported(format!("its text would not stay the same in {}; write another file", encoding.name())))
            }
        }
    }
}

/// All that stands above the first row, with the names that `push` appends for the new `columns`.
pub(super) fn head(
    table: &CsvTable,
    columns: usize,
    mut push: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<Vec<u8>> {
    let (file, layout, width) = (&table.file, &table.layout, table.names.len());
    if file.starts_with(&gzip::MAGIC)? {
        return Err(unsupported("it would lose its compression; write another file"));
    }
    let has_mark = Encoding::for_bom(&file.buffer(0..file.len().min(3))?).is_some();
    let mut title = Vec::from(if has_mark { "\u{feff}" } else { "" });
    let (mut chunks, mut header, mut cells) = (Chunks::open(file, &layout.options)?, Vec::new(), Vec::new());
    chunks.skip_to(layout.header_line, |text| title.extend_from_slice(text))?;
    chunks.skip_to(layout.data_line, |text| header.extend_from_slice(text))?;
    let mut splice = Splice { text: title, ..Splice::new(&header, layout.syntax.delimiter) };
    if layout.top != Top::Data {
        Scanner::new(&header, 1, layout.syntax).row(&mut cells).transpose()?;
        let shift = usize::from(layout.top == Top::ShortHeader);
        splice
            .row(&cells[..width - shift], width - shift..columns - shift, |column, text| push(column + shift, text))?;
    }
    splice.finish(layout.encoding)
}
