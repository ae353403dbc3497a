//! Element types and devices as Python's objects.

use std::hash::{DefaultHasher, Hash, Hasher};

use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use twinpath::Backend;

use crate::devices;
use crate::error::{detached, exception};

/// A function of the package's own Python.
pub(super) fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("twinpath._host")?.getattr(name)
}

/// The type of an array's elements. It equals NumPy's of that name, and whatever stands for that.
#[pyclass(frozen, module = "twinpath")]
#[derive(Clone, Copy)]
pub(crate) struct DType(pub(crate) twinpath::DType);

impl<'py> FromPyObject<'_, 'py> for DType {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(own) = object.cast::<Self>() {
            return Ok(*own.get());
        }
        let name: String = helper(object.py(), "own_name")?.call1((object,))?.extract()?;
        name.parse().map(Self).map_err(exception)
    }
}

#[pymethods]
impl DType {
    #[new]
    fn new(like: Self) -> Self {
        like
    }

    #[getter]
    fn name(&self) -> String {
        let family = match self.kind() {
            'b' => return "bool".to_owned(),
            'f' if self.0 == twinpath::DType::BF16 => "bfloat",
            'f' => "float",
            'c' => "complex",
            'i' => "int",
            _ => "uint",
        };
        format!("{family}{}", 8 * self.itemsize())
    }

    #[getter]
    fn kind(&self) -> char {
        match self.0 {
            twinpath::DType::Bool => 'b',
            dtype if dtype.is_float() => 'f',
            dtype if dtype.is_complex() => 'c',
            dtype if dtype.is_signed_integer() => 'i',
            _ => 'u',
        }
    }

    #[getter]
    fn itemsize(&self) -> usize {
        self.0.size()
    }

    /// NumPy's, which it finds here.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        helper(py, "numpy_type")?.call1((self.0.name(),))
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> bool {
        other.extract::<Self>().is_ok_and(|other| other.0 == self.0)
    }

    fn __hash__(&self) -> u64 {
        self.0 as u64
    }

    fn __str__(&self) -> String {
        self.name()
    }

    fn __repr__(&self) -> String {
        format!("twinpath.{}", self.name())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.name(),))
    }
}

/// Where arrays live: `Device("cpu")`, `Device("cuda:1")`, or `Device()` for the default.
#[pyclass(frozen, module = "twinpath")]
#[derive(Clone)]
pub(crate) struct Device(pub(crate) twinpath::Device);

impl Device {
    pub(super) fn open(py: Python<'_>, backend: Backend) -> PyResult<twinpath::Device> {
        Ok(detached(py, || devices::open(backend, None))?.0.device.clone())
    }

    pub(super) fn or_default(py: Python<'_>, device: Option<Self>) -> PyResult<twinpath::Device> {
        // The environment is read while the GIL keeps Python from changing it.
        device.map_or_else(|| Self::open(py, Backend::from_env().map_err(exception)?), |device| Ok(device.0))
    }
}

impl<'py> FromPyObject<'_, 'py> for Device {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<PyString>() {
            Ok(name) => Self::open(object.py(), name.to_str()?.parse().map_err(exception)?).map(Self),
            Err(_) => Ok(object.cast::<Self>()?.get().clone()),
        }
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (backend=None))]
    fn new(py: Python<'_>, backend: Option<Self>) -> PyResult<Self> {
        Self::or_default(py, backend).map(Self)
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> bool {
        match other.cast::<Self>() {
            Ok(other) => other.get().0 == self.0,
            Err(_) => other.extract::<&str>().is_ok_and(|name| name == self.__str__()),
        }
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.__str__().hash(&mut hasher);
        hasher.finish()
    }

    fn __str__(&self) -> String {
        self.0.info().id
    }

    fn __repr__(&self) -> String {
        format!("twinpath.Device('{}')", self.__str__())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.__str__(),))
    }
}
