//! What keeps a state from call to call: pending work, random streams and replays.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use twinpath::backend::threads::lock;
use twinpath::tensor::{self, Operand, Recording};

use super::arguments::{Lengths, count, registers};
use super::array::{Array, operand, run};
use super::kinds::{DType, Device};
use crate::devices;
use crate::error::{InputError, exception, invalid, watched};

registers!(record synchronize);

/// Computes all that is pending, and waits for every device.
#[pyfunction]
fn synchronize(py: Python<'_>) -> PyResult<()> {
    watched(py, || tensor::synchronize().and_then(|()| devices::on_each(twinpath::Device::synchronize)))
}

#[pyclass(frozen, module = "twinpath._native")]
pub(super) struct Generator(Mutex<tensor::Generator>);

#[pymethods]
impl Generator {
    #[new]
    fn new(seed: u64, device: Device) -> Self {
        Self(Mutex::new(tensor::Generator::new(&device.0, seed)))
    }

    fn random(&self, py: Python<'_>, shape: Lengths, dtype: DType) -> PyResult<Array> {
        run(py, || lock(&self.0).random(&shape.0, dtype.0))
    }

    fn normal(&self, py: Python<'_>, shape: Lengths, dtype: DType) -> PyResult<Array> {
        run(py, || lock(&self.0).normal(&shape.0, dtype.0))
    }

    fn integers(&self, py: Python<'_>, shape: Lengths, bounds: [i128; 2], dtype: DType) -> PyResult<Array> {
        run(py, || lock(&self.0).integers(&shape.0, bounds, dtype.0))
    }

    fn permutation(&self, py: Python<'_>, length: isize) -> PyResult<Array> {
        let len = count(length)?;
        run(py, || lock(&self.0).permutation(len))
    }
}

/// What `record` gives. Call it with the very arrays that were recorded, and any numbers of the same kinds.
#[pyclass(frozen, module = "twinpath")]
pub(super) struct Replay(Mutex<Recording>);

fn operands(arguments: &Bound<'_, PyTuple>) -> PyResult<Vec<Operand>> {
    arguments.iter().map(|argument| operand(&argument, None)).collect()
}

#[pymethods]
impl Replay {
    #[pyo3(signature = (*arguments))]
    fn __call__(&self, arguments: &Bound<'_, PyTuple>) -> PyResult<()> {
        let operands = operands(arguments)?;
        watched(arguments.py(), || lock(&self.0).run(&operands))
    }
}

/// Notes what `function(*arguments)` writes into its arrays, without doing it, to run that many times at little cost.
#[pyfunction]
#[pyo3(signature = (function, /, *arguments))]
fn record(function: Py<PyAny>, arguments: &Bound<'_, PyTuple>) -> PyResult<Replay> {
    let (operands, raised) = (operands(arguments)?, Mutex::new(None));
    let call = |py: Python<'_>, stand_ins: Vec<tensor::Tensor>| match function
        .call1(py, PyTuple::new(py, stand_ins.into_iter().map(Array))?)?
        .is_none(py)
    {
        true => Ok(()),
        false => Err(InputError::new_err(
            "a recorded function returns nothing; write results into an argument, as `y[...] = …`",
        )),
    };
    let recording = watched(arguments.py(), || {
        Ok(Recording::new(&operands, |stand_ins| {
            Python::attach(|py| call(py, stand_ins)).map_err(|error| {
                *lock(&raised) = Some(error);
                invalid("the recorded function failed")
            })
        }))
    })?;
    recording
        .map(|recording| Replay(Mutex::new(recording)))
        .map_err(|error| lock(&raised).take().unwrap_or_else(|| exception(error)))
}
