//! Writing a table's numeric columns as a `.npy` matrix.

use std::fs::File;
use std::io::{self, Seek, Write};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::{DataType, Field, Schema};
use twinpath_core::{DType, Result};

use super::library::{quoted, unexpected};
use super::writer::Sink;
use crate::arrow::dtype_of_field;
use crate::error::{failed, unsupported};
use crate::npy;

pub(super) fn is_numeric(field: &Field) -> bool {
    dtype_of_field(field).is_some()
}

/// The header holds the number of rows, so they wait in a temporary file until that is known.
pub(super) struct MatrixSink<'a> {
    output: &'a mut (dyn Write + Send),
    elements: File,
    dtype: DType,
    shape: [usize; 2],
}

impl<'a> MatrixSink<'a> {
    pub(super) fn new(output: &'a mut (dyn Write + Send), schema: &Schema) -> Result<Self> {
        if let Some(field) = schema.fields().iter().find(|field| !is_numeric(field)) {
            return Err(unsupported(format!(
                "column {} holds {}, and a matrix only numbers",
                quoted(field.name()),
                field.data_type()
            )));
        }
        if schema.fields().is_empty() {
            return Err(unsupported("no column holds numbers"));
        }
        let is_single = schema.fields().iter().all(|field| dtype_of_field(field) == Some(DType::F32));
        let (dtype, elements) =
            (if is_single { DType::F32 } else { DType::F64 }, tempfile::tempfile().map_err(failed)?);
        Ok(Self { output, elements, dtype, shape: [0, schema.fields().len()] })
    }
}

impl Sink for MatrixSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (size, width) = (self.dtype.size(), batch.num_columns());
        let mut bytes = vec![0; batch.num_rows() * width * size];
        for (column, (field, array)) in batch.schema_ref().fields().iter().zip(batch.columns()).enumerate() {
            let floats = arrow_cast::cast(array, &DataType::Float64).map_err(unexpected)?;
            let floats = floats.as_primitive::<Float64Type>();
            let is_integer = dtype_of_field(field).is_some_and(DType::is_integer);
            if let Some(large) = floats.iter().flatten().find(|value| is_integer && value.abs() >= 2_f64.powi(53)) {
                let name = quoted(field.name());
                return Err(unsupported(format!(
                    "column {name} holds about {large}, which f64 may round; cast it with `f64`, or leave it out"
                )));
            }
            for (row, value) in
                bytes.chunks_exact_mut(width * size).zip(floats.iter().map(|value| value.unwrap_or(f64::NAN)))
            {
                let cell = &mut row[column * size..][..size];
                if size == 4 {
                    cell.copy_from_slice(&(value as f32).to_ne_bytes())
                } else {
                    cell.copy_from_slice(&value.to_ne_bytes())
                }
            }
        }
        self.shape[0] += batch.num_rows();
        self.elements.write_all(&bytes).map_err(failed)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.output.write_all(&npy::header(self.dtype, &self.shape)?).map_err(failed)?;
        self.elements.rewind().and_then(|()| io::copy(&mut self.elements, self.output)).map(drop).map_err(failed)
    }
}
