//! The cells of a column as an Arrow array.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, PrimitiveBuilder};
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, StringArray};
use arrow_schema::DataType;
use twinpath_core::{Error, ErrorKind, Result};

use super::number;
use super::rows::Rows;

pub(super) struct Cells<'a> {
    pub(super) rows: &'a Rows,
    pub(super) column: usize,
    pub(super) mark: u8,
    /// The values that were named as nulls.
    pub(super) nulls: &'a [String],
}

impl Cells<'_> {
    /// `data_type` is one that the survey has found all the values to fit.
    pub(super) fn to_array(&self, data_type: &DataType) -> Result<ArrayRef> {
        let array = match data_type {
            DataType::Int64 => self.numbers::<Int64Type>(),
            DataType::UInt64 => self.numbers::<UInt64Type>(),
            DataType::Float64 => self.numbers::<Float64Type>(),
            DataType::Boolean => {
                self.values(number::truth).collect::<Option<BooleanArray>>().map(|it| Arc::new(it) as _)
            }
            _ => self.text(),
        };
        array.ok_or_else(|| Error::new(ErrorKind::Io, "it changed while it was being read"))
    }

    fn is_named_null(&self, value: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == value)
    }

    /// `None` for what is neither a value nor a null.
    fn values<T>(&self, mut parse: impl FnMut(&[u8]) -> Option<T>) -> impl Iterator<Item = Option<Option<T>>> {
        (0..self.rows.len()).map(move |row| match self.rows.value(row, self.column) {
            value if value.is_empty() || self.is_named_null(value) => Some(None),
            value => parse(value).map(Some).or_else(|| number::is_usual_null(value).then_some(None)),
        })
    }

    fn numbers<T: ArrowPrimitiveType<Native: lexical_core::FromLexical>>(&self) -> Option<ArrayRef> {
        let (mut numbers, mut scratch) = (PrimitiveBuilder::<T>::with_capacity(self.rows.len()), Vec::new());
        for number in self.values(|value| number::parse(value, self.mark, &mut scratch)) {
            numbers.append_option(number?);
        }
        Some(Arc::new(numbers.finish()))
    }

    /// `NA` stays, since it may be Namibia.
    fn text(&self) -> Option<ArrayRef> {
        let (mut texts, mut text) = (BinaryBuilder::with_capacity(self.rows.len(), 0), Vec::new());
        for cell in (0..self.rows.len()).map(|row| self.rows.cell(row, self.column)) {
            text.clear();
            self.rows.syntax.push_unquoted(cell, &mut text);
            texts.append_option(
                (!cell.is_empty() && !self.is_named_null(self.rows.syntax.value(cell))).then_some(&text),
            );
        }
        Some(Arc::new(StringArray::try_from_binary(texts.finish()).ok()?))
    }
}
