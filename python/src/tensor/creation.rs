//! The standard's functions that make arrays, and those on types.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use twinpath::DType::F64;
use twinpath::tensor::{self, Number, Tensor};

use super::arguments::{Lengths, Value, choice, count, number, registers};
use super::array::{Array, run};
use super::kinds::{DType, Device};
use crate::error::{InputError, watched};

registers! {
    arange astype empty empty_like eye frequencies full full_like linspace meshgrid ones ones_like result_type tril triu zeros
    zeros_like
}

#[pyfunction]
#[pyo3(signature = (shape, fill_value, *, dtype=None, device=None))]
fn full(
    py: Python<'_>,
    shape: Lengths,
    fill_value: Value,
    dtype: Option<DType>,
    device: Option<Device>,
) -> PyResult<Array> {
    let (device, dtype) = (Device::or_default(py, device)?, dtype.map_or(fill_value.0.dtype(), |dtype| dtype.0));
    run(py, || Tensor::full(&device, &shape.0, fill_value.0, dtype))
}

#[pyfunction]
#[pyo3(signature = (x, /, fill_value, *, dtype=None, device=None))]
fn full_like(
    py: Python<'_>,
    x: Array,
    fill_value: Value,
    dtype: Option<DType>,
    device: Option<Device>,
) -> PyResult<Array> {
    let (dtype, device) = (dtype.or(Some(DType(x.0.dtype()))), device.or_else(|| Some(Device(x.0.device().clone()))));
    full(py, Lengths(x.0.shape().to_vec()), fill_value, dtype, device)
}

macro_rules! filled {
    ($($name:ident $like:ident $value:literal,)+) => {$(
        #[pyfunction]
        #[pyo3(signature = (shape, *, dtype=None, device=None))]
        fn $name(py: Python<'_>, shape: Lengths, dtype: Option<DType>, device: Option<Device>) -> PyResult<Array> {
            full(py, shape, Value(Number::Float($value)), dtype, device)
        }

        #[pyfunction]
        #[pyo3(signature = (x, /, *, dtype=None, device=None))]
        fn $like(py: Python<'_>, x: Array, dtype: Option<DType>, device: Option<Device>) -> PyResult<Array> {
            full_like(py, x, Value(Number::Float($value)), dtype, device)
        }
    )+};
}

// Zeros, so that no program's bits depend on what the memory held.
filled!(empty empty_like 0.0, zeros zeros_like 0.0, ones ones_like 1.0,);

#[pyfunction]
#[pyo3(
    signature = (start, /, stop=None, step=Value(Number::Integer(1)), *, dtype=None, device=None),
    text_signature = "(start, /, stop=None, step=1, *, dtype=None, device=None)"
)]
fn arange(
    py: Python<'_>,
    start: Value,
    stop: Option<Value>,
    step: Value,
    dtype: Option<DType>,
    device: Option<Device>,
) -> PyResult<Array> {
    let device = Device::or_default(py, device)?;
    let range = stop.map_or([Number::Integer(0), start.0, step.0], |stop| [start.0, stop.0, step.0]);
    run(py, || Tensor::arange(&device, range, dtype.map(|dtype| dtype.0)))
}

#[pyfunction]
#[pyo3(signature = (start, stop, /, num, *, dtype=None, device=None, endpoint=true))]
fn linspace(
    py: Python<'_>,
    start: Value,
    stop: Value,
    num: isize,
    dtype: Option<DType>,
    device: Option<Device>,
    endpoint: bool,
) -> PyResult<Array> {
    let (device, len) = (Device::or_default(py, device)?, count(num)?);
    run(py, || Tensor::linspace(&device, [start.0, stop.0], len, endpoint, dtype.map(|dtype| dtype.0)))
}

#[pyfunction]
#[pyo3(signature = (n_rows, n_cols=None, /, *, k=0, dtype=None, device=None))]
fn eye(
    py: Python<'_>,
    n_rows: isize,
    n_cols: Option<isize>,
    k: i64,
    dtype: Option<DType>,
    device: Option<Device>,
) -> PyResult<Array> {
    let (device, shape) = (Device::or_default(py, device)?, [count(n_rows)?, count(n_cols.unwrap_or(n_rows))?]);
    run(py, || Tensor::eye(&device, shape, k, dtype.map_or(F64, |dtype| dtype.0)))
}

#[pyfunction]
fn frequencies(
    py: Python<'_>,
    n: isize,
    d: f64,
    half: bool,
    dtype: Option<DType>,
    device: Option<Device>,
) -> PyResult<Array> {
    let (device, len) = (Device::or_default(py, device)?, count(n)?);
    run(py, || Tensor::frequencies(&device, len, d, half, dtype.map_or(F64, |dtype| dtype.0)))
}

#[pyfunction]
#[pyo3(signature = (x, /, *, k=0))]
fn tril(py: Python<'_>, x: Array, k: i64) -> PyResult<Array> {
    run(py, || x.0.triangle(k, false))
}

#[pyfunction]
#[pyo3(signature = (x, /, *, k=0))]
fn triu(py: Python<'_>, x: Array, k: i64) -> PyResult<Array> {
    run(py, || x.0.triangle(k, true))
}

#[pyfunction]
#[pyo3(signature = (*arrays, indexing="xy"))]
fn meshgrid<'py>(py: Python<'py>, arrays: Vec<Array>, indexing: &str) -> PyResult<Bound<'py, PyTuple>> {
    let is_cartesian = choice("indexing", indexing, &[("xy", true), ("ij", false)])?;
    let vectors: Vec<_> = arrays.into_iter().map(|array| array.0).collect();
    PyTuple::new(py, watched(py, || Tensor::meshgrid(&vectors, is_cartesian))?.into_iter().map(Array))
}

#[pyfunction]
#[pyo3(signature = (x, dtype, /, *, copy=true, device=None))]
fn astype(py: Python<'_>, x: Array, dtype: DType, copy: bool, device: Option<Device>) -> PyResult<Array> {
    let cast = x.astype(py, dtype, copy)?;
    device.map_or(Ok(cast.clone()), |device| run(py, || cast.0.to_device(&device.0)))
}

#[pyfunction]
#[pyo3(signature = (*arrays_and_dtypes))]
fn result_type(arrays_and_dtypes: Vec<Bound<'_, PyAny>>) -> PyResult<DType> {
    if arrays_and_dtypes.is_empty() {
        return Err(InputError::new_err("result_type takes at least one array or type"));
    }
    let typing = |given: &Bound<'_, PyAny>| match (number(given)?, given.cast::<Array>()) {
        (Some(number), _) => Ok((number.dtype(), true)),
        (_, Ok(array)) => Ok((array.get().0.dtype(), false)),
        _ => given.extract::<DType>().map(|dtype| (dtype.0, false)),
    };
    Ok(DType(tensor::result_type(arrays_and_dtypes.iter().map(typing).collect::<PyResult<Vec<_>>>()?)))
}
