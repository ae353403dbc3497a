//! The standard's functions that move and pick elements.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use twinpath::tensor::{self, Number, Operand, Tensor};

use super::arguments::{Integers, Lengths, axes, count, registers};
use super::array::{Array, operand, run};
use crate::error::{InputError, exception, watched};

registers! {
    broadcast_arrays broadcast_shapes broadcast_to concat expand_dims flip matrix_transpose moveaxis nonzero permute_dims repeat
    reshape roll squeeze stack take take_along_axis tile unstack
}

/// Work that gives several arrays.
pub(super) fn several<T: IntoIterator<Item = Tensor, IntoIter: ExactSizeIterator> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> twinpath::Result<T> + Send,
) -> PyResult<Bound<'_, PyTuple>> {
    PyTuple::new(py, watched(py, work)?.into_iter().map(Array))
}

/// With no axis, the elements count as one vector.
pub(super) fn along(x: Array, axis: Option<isize>) -> twinpath::Result<(Tensor, isize)> {
    Ok(if let Some(axis) = axis { (x.0, axis) } else { (x.0.flattened()?, 0) })
}

#[pyfunction]
#[pyo3(signature = (*shapes))]
fn broadcast_shapes(py: Python<'_>, shapes: Vec<Lengths>) -> PyResult<Bound<'_, PyTuple>> {
    PyTuple::new(py, tensor::broadcast_shapes(shapes.iter().map(|shape| &shape.0[..])).map_err(exception)?)
}

#[pyfunction]
#[pyo3(signature = (*arrays))]
fn broadcast_arrays(py: Python<'_>, arrays: Vec<Array>) -> PyResult<Bound<'_, PyTuple>> {
    several(py, || {
        let shape = tensor::broadcast_shapes(arrays.iter().map(|array| array.0.shape()))?;
        arrays.iter().map(|array| array.0.broadcast_to(&shape)).collect::<twinpath::Result<Vec<_>>>()
    })
}

#[pyfunction]
#[pyo3(signature = (x, /, shape))]
fn broadcast_to(py: Python<'_>, x: Array, shape: Lengths) -> PyResult<Array> {
    run(py, || x.0.broadcast_to(&shape.0))
}

#[pyfunction]
#[pyo3(signature = (arrays, /, *, axis=Some(0)), text_signature = "(arrays, /, *, axis=0)")]
fn concat(py: Python<'_>, arrays: Vec<Array>, axis: Option<isize>) -> PyResult<Array> {
    run(py, || {
        let parts = arrays.into_iter().map(|part| Ok(along(part, axis)?.0)).collect::<twinpath::Result<Vec<_>>>()?;
        Tensor::concat(&parts, axis.unwrap_or(0))
    })
}

#[pyfunction]
#[pyo3(signature = (arrays, /, *, axis=0))]
fn stack(py: Python<'_>, arrays: Vec<Array>, axis: isize) -> PyResult<Array> {
    run(py, || Tensor::stack(&arrays.into_iter().map(|part| part.0).collect::<Vec<_>>(), axis))
}

#[pyfunction]
#[pyo3(signature = (x, /, *, axis=0))]
fn unstack(py: Python<'_>, x: Array, axis: isize) -> PyResult<Bound<'_, PyTuple>> {
    several(py, || x.0.unstack(axis))
}

#[pyfunction]
#[pyo3(signature = (x, /, axis=Integers(vec![0])), text_signature = "(x, /, axis=0)")]
fn expand_dims(py: Python<'_>, x: Array, axis: Integers) -> PyResult<Array> {
    run(py, || x.0.expand_dims(&axis.0))
}

#[pyfunction]
#[pyo3(signature = (x, /, axis=None))]
fn squeeze(py: Python<'_>, x: Array, axis: Option<Integers>) -> PyResult<Array> {
    let all = || (0..).zip(x.0.shape()).filter(|&(_, &len)| len == 1).map(|(axis, _)| axis).collect();
    run(py, || x.0.squeeze(&axis.map_or_else(all, |axis| axis.0)))
}

#[pyfunction]
#[pyo3(signature = (x, /, *, axis=None))]
fn flip(py: Python<'_>, x: Array, axis: Option<Integers>) -> PyResult<Array> {
    run(py, || x.0.flip(&axes(axis, false)))
}

#[pyfunction]
#[pyo3(signature = (x, source, destination, /))]
fn moveaxis(py: Python<'_>, x: Array, source: Integers, destination: Integers) -> PyResult<Array> {
    run(py, || x.0.move_axes(&source.0, &destination.0))
}

#[pyfunction]
#[pyo3(signature = (x, /, axes))]
fn permute_dims(py: Python<'_>, x: Array, axes: Integers) -> PyResult<Array> {
    run(py, || x.0.permute(&axes.0))
}

#[pyfunction]
#[pyo3(signature = (x, /))]
fn matrix_transpose(py: Python<'_>, x: Array) -> PyResult<Array> {
    x.matrix_transposed(py)
}

#[pyfunction]
#[pyo3(signature = (x, /, shape, *, copy=None))]
fn reshape(py: Python<'_>, x: Array, shape: Integers, copy: Option<bool>) -> PyResult<Array> {
    run(py, || x.0.reshape(&shape.0, copy))
}

#[pyfunction]
#[pyo3(signature = (x, repeats, /, *, axis=None))]
fn repeat(py: Python<'_>, x: Array, repeats: &Bound<'_, PyAny>, axis: Option<isize>) -> PyResult<Array> {
    match operand(repeats, Some(x.0.device()))? {
        Operand::Tensor(counts) => run(py, || along(x, axis).and_then(|(x, axis)| x.repeat_each(&counts, axis))),
        Operand::Number(Number::Integer(_)) => {
            let times = count(repeats.extract()?)?;
            run(py, || along(x, axis).and_then(|(x, axis)| x.repeat(times, axis)))
        }
        Operand::Number(_) => Err(InputError::new_err(format!("repeats must be integers, not {repeats}"))),
    }
}

#[pyfunction]
#[pyo3(signature = (x, /, shift, *, axis=None))]
fn roll(py: Python<'_>, x: Array, shift: Integers, axis: Option<Integers>) -> PyResult<Array> {
    let shape: Vec<_> = x.0.shape().iter().map(|&len| len as isize).collect();
    run(py, || match axis {
        Some(axes) => x.0.roll(&shift.0, &axes.0),
        None => x.0.flattened()?.roll(&shift.0, &[0])?.reshape(&shape, None),
    })
}

#[pyfunction]
#[pyo3(signature = (x, repetitions, /))]
fn tile(py: Python<'_>, x: Array, repetitions: Lengths) -> PyResult<Array> {
    run(py, || x.0.tile(&repetitions.0))
}

#[pyfunction]
#[pyo3(signature = (x, indices, /, *, axis=None))]
fn take(py: Python<'_>, x: Array, indices: Array, axis: Option<isize>) -> PyResult<Array> {
    run(py, || along(x, axis).and_then(|(x, axis)| x.take(&indices.0, axis)))
}

#[pyfunction]
#[pyo3(signature = (x, indices, /, *, axis=-1), text_signature = "(x, indices, /, *, axis=-1)")]
fn take_along_axis(py: Python<'_>, x: Array, indices: Array, axis: isize) -> PyResult<Array> {
    run(py, || x.0.take_along(&indices.0, axis))
}

#[pyfunction]
#[pyo3(signature = (x, /))]
fn nonzero(py: Python<'_>, x: Array) -> PyResult<Bound<'_, PyTuple>> {
    several(py, || x.0.nonzero())
}
