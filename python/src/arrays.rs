//! `eval` and `matvec`, on arrays from the host or on those of a device.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use twinpath::columns::indexed_in;
use twinpath::tensor::Tensor;
use twinpath::{AnyArray, AnySlice, AnyView, Device, Result, with_element};

use crate::formula::Formula;
use crate::host::{Elements, HostArray};
use crate::session::Session;
use crate::tensor::Array;

/// The result is of the inputs' kind.
#[derive(FromPyObject)]
pub(crate) enum Inputs {
    Host(Vec<HostArray>),
    Device(Vec<Array>),
}

impl Inputs {
    fn compute<'py>(
        &self,
        py: Python<'py>,
        session: &Session,
        work: impl FnOnce(&Device, &[AnyView<'_>]) -> Result<AnyArray> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Host(arrays) => {
                let result = session.run(py, |device| {
                    let distinct = arrays.iter().map(|array| array.on(device)).collect::<Result<Vec<_>>>()?;
                    let views =
                        distinct.iter().zip(arrays).map(|(distinct, array)| distinct.broadcast(&array.shape[..]));
                    Elements::of(work(device, &views.collect::<Result<Vec<_>>>()?)?)
                });
                result?.into_bound_py_any(py)
            }
            Self::Device(arrays) => {
                let tensors: Vec<_> = arrays.iter().map(|array| &array.0).collect();
                let result = session.run(py, |device| Tensor::with_views(&tensors, |views| work(device, views)));
                Array(result?.into()).into_bound_py_any(py)
            }
        }
    }

    /// The elements and their shape, if all are in host memory, of one shape and in C order.
    fn alike_slices(&self) -> Option<(Vec<AnySlice<'_>>, &[usize])> {
        let Self::Host(arrays) = self else { return None };
        let shape = &arrays.first()?.shape;
        Some((
            arrays.iter().map(|array| array.as_slice().filter(|_| array.shape == *shape)).collect::<Option<_>>()?,
            shape,
        ))
    }
}

#[pyfunction]
pub(crate) fn eval_arrays<'py>(
    py: Python<'py>,
    session: &Session,
    formula: &Formula,
    names: Vec<String>,
    inputs: Inputs,
) -> PyResult<Bound<'py, PyAny>> {
    let Formula(formula) = formula;
    let Some((slices, shape)) = inputs.alike_slices().filter(|_| !formula.has_reductions()) else {
        return inputs
            .compute(py, session, |device, views| formula.eval(device, names.iter().zip(views.iter().cloned())));
    };
    // Overlaps upload, compute and download, and takes more data than the device holds.
    let result = session.run(py, |device| {
        let result = formula.eval_slices(device, names.iter().zip(slices)).map_err(|error| indexed_in(error, shape))?;
        with_element!(result.dtype(), T => Ok(Elements::new(result.into_vec::<T>()?, shape.to_vec())))
    });
    result?.into_bound_py_any(py)
}

#[pyfunction]
pub(crate) fn matvec<'py>(
    py: Python<'py>,
    session: &Session,
    factors: Inputs,
    transpose: bool,
) -> PyResult<Bound<'py, PyAny>> {
    factors.compute(py, session, |_, factors| match transpose {
        true => factors[0].t().matvec(&factors[1]).map_err(|error| error.context("after transposing")),
        false => factors[0].matvec(&factors[1]),
    })
}
