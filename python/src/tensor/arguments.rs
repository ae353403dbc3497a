//! Numbers, axes and shapes as Python gives them.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple};
use twinpath::tensor::Number;
use twinpath::{Axes, Complex};

use crate::error::InputError;

/// Adds a module's functions to Python's.
macro_rules! registers {
    ($($function:ident)+) => {
        pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($function, module)?)?;)+
            Ok(())
        }
    };
}
pub(super) use registers;

/// One of Python's own numbers. NumPy's have a type, though some derive from those.
pub(super) fn number(object: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(Some(if let Ok(float) = object.cast_exact::<PyFloat>() {
        Number::Float(float.value())
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Number::Bool(flag.is_true())
    } else if object.is_instance_of::<PyInt>() {
        let whole = object.extract::<i64>().map(i128::from).or_else(|_| object.extract());
        whole.map(Number::Integer).or_else(|_| object.extract().map(Number::Float))?
    } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
        Number::Complex(Complex::new(complex.real(), complex.imag()))
    } else {
        return Ok(None);
    }))
}

pub(super) fn to_python(py: Python<'_>, number: Number) -> PyResult<Bound<'_, PyAny>> {
    match number {
        Number::Bool(value) => value.into_bound_py_any(py),
        Number::Integer(value) => value.into_bound_py_any(py),
        Number::Float(value) => value.into_bound_py_any(py),
        Number::Complex(value) => Ok(PyComplex::from_doubles(py, value.re, value.im).into_any()),
    }
}

/// A number, or the value of an array with one element.
pub(super) struct Value(pub(super) Number);

impl<'py> FromPyObject<'_, 'py> for Value {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let value = match number(&object)? {
            None if object.hasattr("item")? => number(&object.call_method0("item")?)?,
            value => value,
        };
        value.map(Self).ok_or_else(|| InputError::new_err(format!("a number is needed, not {:?}", &*object)))
    }
}

/// An integer, or several.
pub(super) struct Integers(pub(super) Vec<isize>);

impl<'py> FromPyObject<'_, 'py> for Integers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyTuple>() || object.is_instance_of::<PyList>() {
            true => object.extract().map(Self),
            false => Ok(Self(vec![object.extract()?])),
        }
    }
}

pub(super) fn count(value: isize) -> PyResult<usize> {
    usize::try_from(value).map_err(|_| InputError::new_err(format!("a length or a count cannot be {value}")))
}

/// The same, none of which is negative.
pub(super) struct Lengths(pub(super) Vec<usize>);

impl<'py> FromPyObject<'_, 'py> for Lengths {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object.extract::<Integers>()?.0.into_iter().map(count).collect::<PyResult<_>>().map(Self)
    }
}

/// None stands for all.
pub(super) fn axes(listed: Option<Integers>, are_kept: bool) -> Axes {
    listed.map_or_else(|| Axes::from(..), |listed| listed.0[..].into()).kept(are_kept)
}

/// The value that goes with one of some words.
pub(super) fn choice<T: Copy>(argument: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        InputError::new_err(format!("{argument} must be one of {words:?}, not {word:?}"))
    })
}
