//! Arrow data, read and given back in place through the PyCapsule interface.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{Array, ArrayReader, ArrayRef, RecordBatch, make_array, new_empty_array};
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyComplex};
use twinpath::arrow::Value;
use twinpath::{Complex, DType, Error, ErrorKind, Result, Scalar};

use crate::error::{InputError, detached, exception, invalid};
use crate::formula::Formula;
use crate::session::Session;

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

/// The chunks of a column, as its producer hands them over.
pub(crate) struct Chunks {
    /// Its metadata names an extension type.
    field: Field,
    rest: Box<dyn Iterator<Item = Result<ArrayRef, ArrowError>> + Send>,
}

impl Chunks {
    pub(crate) fn of(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = source.py();
        if let Some(export) = source.getattr_opt("__arrow_c_array__")? {
            let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) = export.call0()?.extract()?;
            let (schema, array) = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
            // SAFETY: capsules of these names hold these structs. Each is left marked as released.
            let (schema, array) = unsafe {
                (FFI_ArrowSchema::from_raw(schema.cast().as_ptr()), FFI_ArrowArray::from_raw(array.cast().as_ptr()))
            };
            if array.is_released() || schema.release().is_none() {
                return Err(InputError::new_err("cannot read the Arrow data: it was already consumed"));
            }
            let field = Field::try_from(&schema).map_err(unreadable).map_err(exception)?;
            // SAFETY: the producer answers for the array being what its schema says.
            let array = detached(py, move || unsafe { from_ffi(array, &schema) }.map(make_array).map_err(unreadable))?;
            return Ok(Self { field, rest: Box::new(std::iter::once(Ok(array))) });
        }
        let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        // SAFETY: a capsule of this name holds this struct. It is left marked as released.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(capsule.pointer_checked(Some(STREAM))?.cast().as_ptr()) };
        let reader = detached(py, || ArrayStreamReader::try_new(stream).map_err(unreadable))?;
        Ok(Self { field: Field::clone(reader.field()), rest: Box::new(reader) })
    }

    /// The next chunks that hold about this many bytes, or none at the end. The producer may need the GIL meanwhile.
    pub(crate) fn take(&mut self, bytes: usize) -> Result<Vec<ArrayRef>> {
        let (mut chunks, mut taken) = (Vec::new(), 0_usize);
        while taken < bytes
            && let Some(chunk) = self.rest.next().transpose().map_err(unreadable)?
        {
            taken = taken.saturating_add(chunk.get_array_memory_size());
            chunks.push(chunk);
        }
        if taken < bytes {
            // A stream need not answer again after its end.
            self.rest = Box::new(std::iter::empty());
        }
        Ok(chunks)
    }
}

fn unreadable(error: ArrowError) -> Error {
    invalid(format!("cannot read the Arrow data: {error}"))
}

/// A chunk of a result, for another library to take over.
#[pyclass(frozen, module = "twinpath._native")]
pub(crate) struct Chunk(ArrayRef);

#[pymethods]
impl Chunk {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        let field = Field::new("", self.0.data_type().clone(), true);
        let schema = FFI_ArrowSchema::try_from(field).map_err(unreadable).map_err(exception)?;
        let array = FFI_ArrowArray::new(&self.0.to_data());
        Ok((PyCapsule::new_with_value(py, schema, SCHEMA)?, PyCapsule::new_with_value(py, array, ARRAY)?))
    }
}

/// Gives a list of at least one chunk or, if no column stands outside a reduction, a number or `None`.
#[pyfunction]
pub(crate) fn eval_columns<'py>(
    py: Python<'py>,
    session: &Session,
    formula: &Formula,
    inputs: Vec<(String, Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (name, source) in inputs {
        let mut chunks = Chunks::of(&source)?;
        columns.push(detached(py, || chunks.take(usize::MAX))?);
        fields.push(chunks.field.with_name(name).with_nullable(true));
    }
    let schema = Arc::new(Schema::new(fields));
    let eval = |device: &_| twinpath::arrow::eval(device, &formula.0, &schema, &batches(&schema, &columns)?);
    match session.run(py, eval)? {
        Value::Column(data_type, chunks) if chunks.is_empty() => {
            vec![Chunk(new_empty_array(&data_type))].into_bound_py_any(py)
        }
        Value::Column(_, chunks) => chunks.into_iter().map(Chunk).collect::<Vec<_>>().into_bound_py_any(py),
        Value::Scalar(value) => value.map(|value| number(py, value)).transpose()?.into_bound_py_any(py),
    }
}

fn number(py: Python<'_>, value: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match value.dtype() {
        DType::Bool => value.cast::<bool>().into_bound_py_any(py),
        dtype if dtype.is_signed_integer() => value.cast::<i64>().into_bound_py_any(py),
        dtype if dtype.is_integer() => value.cast::<u64>().into_bound_py_any(py),
        dtype if dtype.is_float() => value.cast::<f64>().into_bound_py_any(py),
        _ => {
            let Complex { re, im } = value.cast::<Complex<f64>>();
            Ok(PyComplex::from_doubles(py, re, im).into_any())
        }
    }
}

/// Cuts the columns wherever a chunk of any of them ends, which copies nothing.
fn batches(schema: &SchemaRef, columns: &[Vec<ArrayRef>]) -> Result<Vec<RecordBatch>> {
    let rows: Vec<usize> = columns.iter().map(|chunks| chunks.iter().map(Array::len).sum()).collect();
    if let Some(odd) = rows.iter().position(|&len| len != rows[0]) {
        let [(first, own), (second, other)] = [0, odd].map(|index| (schema.field(index).name(), rows[index]));
        let message = format!("the columns must be equally long, but `{first}` has {own} rows and `{second}` {other}");
        return Err(Error::new(ErrorKind::Shape, message));
    }
    // For each column, the chunks still to come in reverse order.
    let pending = |chunks: &Vec<ArrayRef>| chunks.iter().rev().filter(|chunk| !chunk.is_empty()).cloned().collect();
    let mut pending: Vec<Vec<_>> = columns.iter().map(pending).collect();
    let mut batches = Vec::new();
    while let Some(len) = pending.iter().filter_map(|chunks| chunks.last()).map(Array::len).min() {
        let cut = |chunks: &mut Vec<ArrayRef>| {
            let chunk = chunks.pop().expect("the columns are equally long");
            chunks.extend((chunk.len() > len).then(|| chunk.slice(len, chunk.len() - len)));
            chunk.slice(0, len)
        };
        let arrays = pending.iter_mut().map(cut).collect();
        batches.push(RecordBatch::try_new(Arc::clone(schema), arrays).map_err(unreadable)?);
    }
    Ok(batches)
}
