//! Arrays on their way from and to other libraries.

use std::ptr;

use pyo3::prelude::*;
use twinpath::Backend;
use twinpath::cuda::{self, CudaBackend};
use twinpath::tensor::{Foreign, Tensor};

use super::arguments::registers;
use super::array::{Array, run};
use super::dlpack;
use super::kinds::{DType, Device};
use crate::error::{exception, watched};
use crate::host::{Elements, HostArray};

registers!(elements from_capsule from_cuda_memory from_host stream_at);

/// The elements in host memory: the array's own if it may be shared and is there, and else a copy.
#[pyfunction]
fn elements(py: Python<'_>, x: Array, may_share: bool) -> PyResult<Elements> {
    watched(py, || match may_share && x.0.device().backend().shares_host_memory() && !x.0.is_empty() {
        true => x.0.lend().map(Elements::lent),
        false => Tensor::with_views(&[&x.0], |views| Elements::copied(&views[0])),
    })
}

#[pyfunction]
fn from_host(py: Python<'_>, array: HostArray) -> PyResult<Array> {
    let cpu = Device::open(py, Backend::Cpu)?;
    run(py, || array.into_tensor(&cpu))
}

/// The stream that a producer on this DLPack device must hand its array to.
#[pyfunction]
fn stream_at(py: Python<'_>, place: (i32, i32)) -> PyResult<Option<usize>> {
    Ok(dlpack::device_at(py, place)?.downcast::<CudaBackend>().map(|gpu| gpu.stream_handle().addr()))
}

#[pyfunction]
fn from_capsule(capsule: &Bound<'_, PyAny>) -> PyResult<Array> {
    dlpack::import(capsule).map(Array)
}

/// `data` is the address, and whether it is read-only. The strides count elements.
#[pyfunction]
fn from_cuda_memory(
    owner: Bound<'_, PyAny>,
    data: (usize, bool),
    dtype: DType,
    shape: Vec<usize>,
    strides: Option<Vec<isize>>,
    stream: Option<usize>,
) -> PyResult<Array> {
    let (py, owner, (address, is_read_only)) = (owner.py(), owner.unbind(), data);
    let index = if shape.contains(&0) { 0 } else { watched(py, || cuda::gpu_at(address))? };
    let device = Device::open(py, format!("cuda:{index}").parse().map_err(exception)?)?;
    let array =
        Foreign { address, dtype: dtype.0, shape: &shape, strides: strides.as_deref(), is_writable: !is_read_only };
    // SAFETY: by the interface, the owner keeps this memory, and the stream is one of this GPU's.
    run(py, || unsafe {
        if let Some((gpu, stream)) = device.downcast::<CudaBackend>().zip(stream) {
            gpu.take_from_stream(ptr::with_exposed_provenance_mut(stream))?;
        }
        Tensor::from_foreign(&device, array, owner)
    })
}
