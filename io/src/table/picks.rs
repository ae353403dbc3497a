//! The rows and the columns that an output keeps.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Schema};
use arrow_select::filter::{filter_record_batch, prep_null_mask_filter};
use twinpath_core::{Error, ErrorKind, Result};
use twinpath_formula::Formula;

use super::csv::Rows;
use super::library::{check_name, quoted, unexpected};
use crate::arrow::NewColumn;

/// The condition is computed as a last column of this name, which is never written.
const CONDITION: &str = "(where)";

#[derive(Debug, Default)]
pub(super) struct Picks {
    pub(super) condition: Option<Formula>,
    pub(super) names: Option<Vec<String>>,
}

impl Picks {
    pub(super) fn keep_all(&self) -> bool {
        self.condition.is_none() && self.names.is_none()
    }

    pub(super) fn to_compute(&self, columns: &[NewColumn]) -> Vec<NewColumn> {
        columns
            .iter()
            .cloned()
            .chain(self.condition.clone().map(|formula| NewColumn::new(CONDITION, formula)))
            .collect()
    }

    /// The indices of the columns to write, among those of a plan's `output`.
    pub(super) fn columns(&self, input: &Schema, output: &Schema) -> Result<Vec<usize>> {
        let refuse = |kind, message: String| Err(Error::new(kind, message));
        let mut fields = &output.fields()[..];
        if let Some((condition, (last, others))) = self.condition.as_ref().zip(fields.split_last()) {
            if input.index_of(CONDITION).is_ok() || last.name() != CONDITION {
                return refuse(
                    ErrorKind::InvalidArgument,
                    format!("a condition needs the name {} to itself", quoted(CONDITION)),
                );
            }
            if *last.data_type() != DataType::Boolean {
                return refuse(
                    ErrorKind::Type,
                    format!("the condition `{condition}` gives numbers; compare them, as with `!= 0`"),
                );
            }
            fields = others;
        }
        let Some(names) = &self.names else { return Ok((0..fields.len()).collect()) };
        let mut columns = Vec::new();
        for name in names {
            check_name(name, fields.iter().map(|field| field.name()))
                .map_err(|error| error.context("the option `select`"))?;
            match Vec::from_iter((0..fields.len()).filter(|&at| fields[at].name() == name))[..] {
                [only] if !columns.contains(&only) => columns.push(only),
                [_] => {
                    return refuse(
                        ErrorKind::InvalidArgument,
                        format!("the option `select` names {} twice", quoted(name)),
                    );
                }
                _ => return refuse(ErrorKind::InvalidArgument, format!("several columns are named {}", quoted(name))),
            }
        }
        if columns.is_empty() {
            refuse(ErrorKind::InvalidArgument, "the option `select` names no column".into())
        } else {
            Ok(columns)
        }
    }

    /// Drops the rows where the condition is false or null, from a plan's output and from the text that it came from.
    pub(super) fn filter(&self, batch: RecordBatch, mut rows: Option<Rows>) -> Result<(RecordBatch, Option<Rows>)> {
        let Some(mask) = batch.columns().last().filter(|_| self.condition.is_some()).map(AsArray::as_boolean) else {
            return Ok((batch, rows));
        };
        let mask = if mask.null_count() > 0 { prep_null_mask_filter(mask) } else { mask.clone() };
        rows.iter_mut().for_each(|rows| rows.retain(mask.values().iter()));
        Ok((filter_record_batch(&batch, &mask).map_err(unexpected)?, rows))
    }
}
