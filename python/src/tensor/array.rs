//! The array object, and how Python's objects become operands and indices.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PySlice};
use twinpath::tensor::{Index, Operand, Tensor};

use super::arguments::number;
use super::kinds::{Device, helper};
use crate::error::watched;

/// An array on a device. `asarray` and its kin make one.
#[pyclass(frozen, weakref, mapping, module = "twinpath")]
#[derive(Clone)]
pub(crate) struct Array(pub(crate) Tensor);

/// Work that gives an array.
pub(crate) fn run(py: Python<'_>, work: impl FnOnce() -> twinpath::Result<Tensor> + Send) -> PyResult<Array> {
    watched(py, work).map(Array)
}

/// Anything else goes through `asarray`.
impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        as_tensor(&object, None).map(Self)
    }
}

/// An array of ours stays where it is. Anything else is brought to the device.
pub(super) fn as_tensor(object: &Bound<'_, PyAny>, device: Option<&twinpath::Device>) -> PyResult<Tensor> {
    if let Ok(array) = object.cast_exact::<Array>() {
        return Ok(array.get().0.clone());
    }
    let array = helper(object.py(), "operand")?.call1((object, device.cloned().map(Device)))?;
    Ok(array.cast::<Array>()?.get().0.clone())
}

pub(super) fn operand(object: &Bound<'_, PyAny>, device: Option<&twinpath::Device>) -> PyResult<Operand> {
    match object.cast_exact::<Array>() {
        Ok(array) => Ok(Operand::from(&array.get().0)),
        Err(_) => number(object)?.map_or_else(|| as_tensor(object, device).map(Operand::from), |own| Ok(own.into())),
    }
}

/// Two operands, of which one that is no array of ours goes to the other's device.
pub(super) fn pair(objects: [&Bound<'_, PyAny>; 2]) -> PyResult<[Operand; 2]> {
    let device = objects.iter().find_map(|object| Some(object.cast_exact::<Array>().ok()?.get().0.device()));
    Ok([operand(objects[0], device)?, operand(objects[1], device)?])
}

pub(super) fn entry(key: &Bound<'_, PyAny>, device: &twinpath::Device) -> PyResult<Index> {
    // Python's integers have no end, and neither does a slice.
    let bound = |bound: Bound<'_, PyAny>| match bound.extract::<Option<isize>>() {
        Err(_) if bound.hasattr("__index__")? && bound.call_method0("__index__").is_ok() => {
            Ok(Some(if bound.lt(0)? { -isize::MAX } else { isize::MAX }))
        }
        bound => bound,
    };
    Ok(if key.is_none() {
        Index::NewAxis
    } else if key.is_instance_of::<PyEllipsis>() {
        Index::Ellipsis
    } else if key.is_instance_of::<PySlice>() {
        Index::Slice([bound(key.getattr("start")?)?, bound(key.getattr("stop")?)?, bound(key.getattr("step")?)?])
    } else if let Ok(array) = key.cast_exact::<Array>() {
        Index::Tensor(array.get().0.clone())
    } else if let Some(place) = (!key.is_instance_of::<PyBool>()).then(|| key.extract().ok()).flatten() {
        Index::At(place)
    } else {
        let places = helper(key.py(), "places")?.call1((key,))?;
        Index::Tensor(as_tensor(&places, Some(device))?)
    })
}
