//! Merging the dictionaries of a column's batches.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use arrow_select::{concat::concat, take::take};

/// A file has one dictionary for a field, but each row group of Parquet has its own.
pub(super) struct Dictionary {
    values: ArrayRef,
    /// The other dictionary that was seen last, and the key of each of its values.
    last: Option<(ArrayData, ArrayRef)>,
}

impl Dictionary {
    pub(super) fn new(values: ArrayRef) -> Self {
        Self { values, last: None }
    }

    /// The array with keys into this dictionary, which gains what it lacks. `None` if it has them already.
    pub(super) fn adopt(&mut self, data: &ArrayData) -> Result<Option<ArrayData>, ArrowError> {
        let (values, array) = (&data.child_data()[0], make_array(data.clone()));
        let is_same = |other: &ArrayData| values.ptr_eq(other) || values == other;
        if is_same(&self.values.to_data()) {
            return Ok(None);
        }
        let keys = match self.last.take().filter(|(last, _)| is_same(last)) {
            Some((_, keys)) => keys,
            None => self.add(&make_array(values.clone()), data.data_type())?,
        };
        let adopted = take(&keys, array.as_any_dictionary().keys(), None)?.into_data().into_builder();
        self.last = Some((values.clone(), keys));
        adopted.data_type(data.data_type().clone()).child_data(vec![self.values.to_data()]).build().map(Some)
    }

    /// Appends the values that are new, and gives the key of each.
    fn add(&mut self, values: &ArrayRef, encoded: &DataType) -> Result<ArrayRef, ArrowError> {
        let exact = CastOptions { safe: false, ..CastOptions::default() };
        let merged = cast_with_options(&concat(&[&self.values, values])?, encoded, &exact).map_err(|error| {
            ArrowError::IpcError(format!("its values do not make one {encoded} ({error}); write .arrows"))
        })?;
        let keys = merged.as_any_dictionary().keys().slice(self.values.len(), values.len());
        self.values = merged.as_any_dictionary().values().clone();
        Ok(keys)
    }
}
