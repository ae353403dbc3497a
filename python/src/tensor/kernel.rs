//! A user's CUDA kernel.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use twinpath::backend::threads::lock;
use twinpath::cuda::{Argument, Grid, Kernel, Module, Program};
use twinpath::tensor::{Operand, Tensor};
use twinpath::{DType, Scalar};

use super::arguments::{Lengths, Value, number};
use super::array::Array;
use super::kinds::{self, Device};
use crate::error::{InputError, exception, watched};

/// CUDA C++ as in CuPy: `RawKernel(code, name)(grid, block, args)`, with x first in both.
///
/// An array is passed as a pointer, an `int` as a `long long`, a `float` as a `double`, and a NumPy scalar as its type.
#[pyclass(frozen, module = "twinpath")]
pub(super) struct RawKernel {
    program: Program,
    #[pyo3(get)]
    name: String,
    /// For each device on which it has run.
    loaded: Mutex<Vec<Arc<Kernel>>>,
}

enum Passed {
    Array(Tensor),
    Scalar(Scalar),
}

impl<'py> FromPyObject<'_, 'py> for Passed {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let dtype: DType = match number(&object)? {
            Some(number) => Operand::from(number).typing().0,
            None if object.is_instance(&object.py().import("numpy")?.getattr("generic")?)? => {
                object.getattr("dtype")?.extract::<kinds::DType>()?.0
            }
            None if object.hasattr("__dlpack__")? && !object.hasattr("__array_interface__")? => {
                return Ok(Self::Array(object.extract::<Array>()?.0));
            }
            None => {
                return Err(InputError::new_err(format!(
                    "a kernel takes numbers and GPU arrays, not {}",
                    object.get_type()
                )));
            }
        };
        object.extract::<Value>()?.0.to_scalar(dtype).map(Self::Scalar).map_err(exception)
    }
}

impl RawKernel {
    fn on(&self, device: &twinpath::Device) -> twinpath::Result<Arc<Kernel>> {
        let mut loaded = lock(&self.loaded);
        if let Some(kernel) = loaded.iter().find(|kernel| kernel.module().device() == device) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(Module::compile(device, &self.program)?.kernel(&self.name)?);
        loaded.push(Arc::clone(&kernel));
        Ok(kernel)
    }
}

#[pymethods]
impl RawKernel {
    #[new]
    #[pyo3(signature = (code, name, options=Vec::new()), text_signature = "(code, name, options=())")]
    fn new(code: &str, name: String, options: Vec<String>) -> Self {
        let program = options.iter().fold(Program::new(format!("{name}.cu"), code), Program::with_option);
        Self { program, name, loaded: Mutex::default() }
    }

    #[pyo3(signature = (grid, block, args, *, shared_mem=0))]
    fn __call__(
        &self,
        py: Python<'_>,
        grid: Lengths,
        block: Lengths,
        args: Vec<Passed>,
        shared_mem: usize,
    ) -> PyResult<()> {
        let arrays: Vec<_> =
            args.iter().filter_map(|own| if let Passed::Array(array) = own { Some(array) } else { None }).collect();
        let device = Device::or_default(py, arrays.first().map(|array| Device(array.device().clone())))?;
        let [blocks, threads] = [grid, block].map(|lens| lens.0.into_iter().rev().collect::<Vec<_>>());
        watched(py, || {
            let (kernel, grid) = (self.on(&device)?, Grid::blocks(blocks, threads).with_shared_bytes(shared_mem));
            Tensor::with_views_for_kernel(&arrays, |views| {
                let mut views = views.iter();
                let arguments = args.iter().filter_map(|passed| match passed {
                    Passed::Array(_) => views.next().map(Argument::from),
                    Passed::Scalar(value) => Some(Argument::scalar(*value)),
                });
                // SAFETY: as in CuPy, the kernel's author answers for what it touches. No other work has the arrays.
                unsafe { kernel.launch(grid, arguments) }
            })
        })
    }
}
