//! Writing CSV: UTF-8, line feeds and decimal points, or over a CSV file in its own form.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Schema};
use memchr::memchr;
use twinpath_core::{Error, Result};

use super::cells::{self, CellKind, Painter};
use super::in_place::{self, Splice};
use super::number;
use super::rows::Rows;
use super::style::{Guard, Style};
use super::table::CsvTable;
use crate::error::unsupported;
use crate::table::library::quoted;

/// Where the cells of an output column come from.
enum Origin<'a> {
    Array(Painter<'a>),
    /// Cells of the input, as they are typed.
    Typed(&'a Rows),
    /// Numbers of the input, which have this decimal mark.
    Remarked(&'a Rows, u8),
}

pub(in crate::table) struct CsvWriter<'a> {
    style: Style,
    schema: &'a Schema,
    /// With a CSV `input`, only these columns are taken from the batches.
    computed: &'a [bool],
    /// The columns to write, in their order.
    picked: &'a [usize],
    input: Option<&'a CsvTable>,
    /// The input, if it is the output too.
    in_place: Option<&'a CsvTable>,
    has_guarded: AtomicBool,
}

impl<'a> CsvWriter<'a> {
    pub(in crate::table) fn new(
        style: Style,
        schema: &'a Schema,
        computed: &'a [bool],
        picked: &'a [usize],
        input: Option<&'a CsvTable>,
        is_in_place: bool,
    ) -> Self {
        let in_place = input.filter(|_| is_in_place);
        let own = |it: &CsvTable| Style { delimiter: it.layout.syntax.delimiter, mark: Some(it.mark), ..style };
        Self {
            style: in_place.map_or(style, own),
            schema,
            computed,
            picked,
            input,
            in_place,
            has_guarded: false.into(),
        }
    }

    pub(in crate::table) fn warning(&self) -> Option<&'static str> {
        (self.has_guarded.load(Relaxed) && self.style.guard == Guard::Formulas)
            .then_some("text that a spreadsheet would run now has ' in front; the option `verbatim` writes it as it is")
    }

    pub(in crate::table) fn header(&self) -> Result<Vec<u8>> {
        let push = |column: usize, text: &mut Vec<u8>| {
            let (typed, start) = (self.input.and_then(|table| table.typed_name(column)), text.len());
            text.extend_from_slice(typed.unwrap_or(self.schema.field(column).name()).as_bytes());
            if text.len() > start {
                self.finish_text(text, start);
            }
            Ok(())
        };
        if let Some(table) = self.in_place {
            return in_place::head(table, self.computed.len(), push);
        }
        let mut text = Vec::new();
        self.picked.iter().try_for_each(|&column| push(column, &mut text).map(|()| text.push(self.style.delimiter)))?;
        end_row(&mut text, 0);
        Ok(text)
    }

    /// The text of `batch`, which was computed from `rows` if the input is CSV.
    pub(in crate::table) fn rows(&self, batch: &RecordBatch, rows: Option<&Rows>) -> Result<Vec<u8>> {
        let (Style { delimiter, mark, guard }, input) = (self.style, self.input.zip(rows));
        let arrays = self.picked.iter().map(|&column| {
            cells::with_meaning(batch.schema_ref().field(column), batch.column(column)).map_err(self.refusal(column))
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let origin = |(at, &column): (usize, &usize)| match input.filter(|_| !self.computed[column]) {
            Some((table, rows)) => {
                let found = &table.columns[column];
                let new_mark = mark.or(found.read_as.as_ref().map(|_| b'.')).filter(|_| found.depends_on_mark);
                let is_remarked = new_mark.is_some_and(|mark| mark != found.mark);
                Ok(if is_remarked { Origin::Remarked(rows, found.mark) } else { Origin::Typed(rows) })
            }
            None => Painter::new(&arrays[at]).map(Origin::Array).map_err(self.refusal(column)),
        };
        let origins = self.picked.iter().enumerate().map(origin).collect::<Result<Vec<_>>>()?;
        if let Some((table, rows)) = self.in_place.zip(rows) {
            return self.splice(table, rows, &origins);
        }

        // The cells at the start of a row mostly need no change, and are then copied as one.
        let unchanged = (0..origins.len())
            .take_while(|&at| self.picked[at] == at && matches!(origins[at], Origin::Typed(_)))
            .count();
        let copyable = rows.filter(|rows| rows.syntax.delimiter == delimiter);
        let may_hold_quotes = copyable.is_some_and(|rows| memchr(b'"', rows.text()).is_some());
        let new_cells = batch.num_rows() * (arrays.len() - unchanged);
        let mut text = Vec::with_capacity(rows.map_or(0, |rows| rows.text().len()) + 20 * new_cells);
        for row in 0..batch.num_rows() {
            let (row_start, mut first) = (text.len(), 0);
            if let Some(rows) = copyable
                && let Some(plain) = rows.plain_text(row, unchanged)
                && !(may_hold_quotes && memchr(b'"', plain).is_some())
                && !rows.cells(row).iter().any(|cell| guard.applies_to(&rows.text()[cell.range()]))
            {
                text.extend_from_slice(plain);
                text.push(delimiter);
                first = unchanged;
            }
            for (&column, origin) in self.picked[first..].iter().zip(&origins[first..]) {
                self.push_cell(origin, row, column, &mut text).map_err(self.refusal(column))?;
                text.push(delimiter);
            }
            end_row(&mut text, row_start);
        }
        Ok(text)
    }

    fn splice(&self, table: &CsvTable, rows: &Rows, origins: &[Origin<'_>]) -> Result<Vec<u8>> {
        let computed = Vec::from_iter((0..origins.len()).filter(|&column| self.computed[column]));
        let (syntax, mut splice) = (rows.syntax, Splice::new(rows.text(), self.style.delimiter));
        // Nothing at all would be an empty line, or no cell.
        let quotes_nulls = origins.len() == 1 || syntax.delimiter == b' ';
        for row in 0..rows.len() {
            let cells = &rows.cells(row)[..rows.cells(row).len().min(table.names.len())];
            splice.row(cells, computed.iter().copied(), |column, text| {
                let start = text.len();
                self.push_cell(&origins[column], row, column, text).map_err(self.refusal(column))?;
                if text.get(start) != Some(&b'"') && (syntax.quotes_everything || quotes_nulls && text.len() == start) {
                    text.insert(start, b'"');
                    text.push(b'"');
                }
                Ok(())
            })?;
        }
        splice.finish(table.layout.encoding)
    }

    #[inline(always)]
    fn push_cell(&self, origin: &Origin<'_>, row: usize, column: usize, text: &mut Vec<u8>) -> Result<(), ArrowError> {
        let (start, new_mark) = (text.len(), self.style.mark.unwrap_or(b'.'));
        match *origin {
            Origin::Array(ref painter) if painter.is_null(row) => return Ok(()),
            Origin::Array(ref painter) => {
                painter.paint(row, text)?;
                if painter.kind == CellKind::Time && self.style.guard != Guard::Signs {
                    self.style.quote(text, start);
                    return Ok(());
                } else if painter.kind == CellKind::Number {
                    if new_mark == b'.' && self.style.guard != Guard::Signs && !b"+-.".contains(&self.style.delimiter) {
                        return Ok(());
                    }
                    text[start..].iter_mut().filter(|byte| **byte == b'.').for_each(|point| *point = new_mark);
                }
            }
            Origin::Remarked(rows, mark) if number::form(rows.value(row, column), mark).is_some() => {
                number::push_plain(rows.value(row, column), mark, new_mark, text);
            }
            Origin::Typed(rows) | Origin::Remarked(rows, _) => match rows.cell(row, column) {
                [] => return Ok(()),
                cell => rows.syntax.push_unquoted(cell, text),
            },
        }
        self.finish_text(text, start);
        Ok(())
    }

    #[inline]
    fn finish_text(&self, text: &mut Vec<u8>, start: usize) {
        if self.style.guard.applies_to(&text[start..]) {
            text.insert(start, b'\'');
            self.has_guarded.store(true, Relaxed);
        }
        self.style.quote(text, start);
    }

    fn refusal(&self, column: usize) -> impl Fn(ArrowError) -> Error {
        move |error| {
            let name = quoted(self.schema.field(column).name());
            unsupported(format!("column {name} cannot be written as text ({error}); write .parquet or .arrow instead"))
        }
    }
}

/// Turns the last delimiter into a line feed. A row is never an empty line, which readers pass over.
#[inline]
fn end_row(text: &mut Vec<u8>, row_start: usize) {
    text.pop();
    if text.len() == row_start {
        text.extend_from_slice(b"\"\"");
    }
    text.push(b'\n');
}
