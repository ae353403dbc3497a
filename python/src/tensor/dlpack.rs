//! DLPack 1 and the capsules before it, and the CUDA array interface.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use pyo3::exceptions::{PyAttributeError, PyBufferError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use twinpath::cuda::CudaBackend;
use twinpath::limits::MAX_RANK;
use twinpath::tensor::{Foreign, Loan, Tensor};
use twinpath::{Backend, DType};

use super::kinds::{self, Device};
use crate::error::{InputError, exception, watched};

const CPU: i32 = 1;
const CUDA: i32 = 2;
const PINNED: i32 = 3;
const MANAGED: i32 = 13;

const READ_ONLY: u64 = 1;
const COPIED: u64 = 2;

/// `DLTensor`.
#[repr(C)]
struct Described {
    data: *mut c_void,
    place: [i32; 2],
    ndim: i32,
    /// The kind and the bits.
    dtype: [u8; 2],
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Plain {
    tensor: Described,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Described,
}

/// What a capsule holds.
trait Managed: Sized + 'static {
    /// The capsule's, before and after a consumer has taken it.
    const NAMES: [&'static CStr; 2];

    fn new(tensor: Described, flags: u64) -> Self;
    /// The tensor and its flags, unless the version is a later one.
    fn content(&self) -> Option<(&Described, u64)>;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Plain {
    const NAMES: [&'static CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Described, _: u64) -> Self {
        Self { tensor, context: ptr::null_mut(), deleter: Some(end_loan) }
    }

    fn content(&self) -> Option<(&Described, u64)> {
        Some((&self.tensor, 0))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&'static CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Described, flags: u64) -> Self {
        Self { version: [1, 0], context: ptr::null_mut(), deleter: Some(end_loan), flags, tensor }
    }

    fn content(&self) -> Option<(&Described, u64)> {
        (self.version[0] == 1).then_some((&self.tensor, self.flags))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// A description, followed by what it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    _axes: Vec<i64>,
    _loan: Loan,
}

unsafe extern "C" fn end_loan<M>(managed: *mut M) {
    // SAFETY: it starts an `Export` that `capsule` gave up, and a consumer calls this once.
    drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
}

unsafe extern "C" fn end_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: Python passes a live capsule. One that still has its first name holds an export that nobody owns.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, name) == 1 {
            end_loan::<M>(ffi::PyCapsule_GetPointer(capsule, name).cast());
        }
    }
}

fn code_of(dtype: DType) -> [u8; 2] {
    let kind = match dtype {
        DType::Bool => 6,
        DType::BF16 => 4,
        _ if dtype.is_complex() => 5,
        _ if dtype.is_float() => 2,
        _ => u8::from(!dtype.is_signed_integer()),
    };
    [kind, 8 * dtype.size() as u8]
}

pub(super) fn place_of(device: &twinpath::Device) -> (i32, i32) {
    device.downcast::<CudaBackend>().map_or((CPU, 0), |backend| (CUDA, backend.index() as i32))
}

pub(super) fn device_at(py: Python<'_>, place: (i32, i32)) -> PyResult<twinpath::Device> {
    match place {
        (CPU | PINNED, _) => Device::open(py, Backend::Cpu),
        (CUDA | MANAGED, index) => Device::open(py, format!("cuda:{index}").parse().map_err(exception)?),
        (kind, _) => Err(PyBufferError::new_err(format!("DLPack's device type {kind} is neither a CPU nor CUDA"))),
    }
}

fn capsule<M: Managed>(py: Python<'_>, loan: Loan, flags: u64) -> PyResult<Bound<'_, PyAny>> {
    let tensor = loan.tensor();
    let lens = tensor.shape().iter().map(|&len| len as i64);
    let axes: Vec<_> = lens.chain(tensor.strides().iter().map(|&stride| stride as i64)).collect();
    let described = Described {
        data: ptr::with_exposed_provenance_mut(loan.address()),
        place: place_of(tensor.device()).into(),
        ndim: tensor.ndim() as i32,
        dtype: code_of(tensor.dtype()),
        lanes: 1,
        shape: axes.as_ptr(),
        strides: axes[tensor.ndim()..].as_ptr(),
        byte_offset: 0,
    };
    let export = Box::into_raw(Box::new(Export { managed: M::new(described, flags), _axes: axes, _loan: loan }));
    // SAFETY: the name is static, and the capsule owns the export until a consumer renames it.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(export.cast(), M::NAMES[0].as_ptr(), Some(end_unless_taken::<M>)),
        )
    }
}

pub(super) fn export<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    stream: Option<i64>,
    is_versioned: bool,
    place: Option<(i32, i32)>,
    copy: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    let device = place.map_or_else(|| Ok(tensor.device().clone()), |place| device_at(py, place))?;
    let (moves, gpu) = (device != *tensor.device(), device.downcast::<CudaBackend>());
    let is_copied = moves || copy == Some(true);
    if moves && copy == Some(false) {
        return Err(PyBufferError::new_err(format!("an array on {} reaches {device} only as a copy", tensor.device())));
    }
    if !(is_versioned || is_copied || tensor.is_writable()) {
        return Err(PyBufferError::new_err(
            "DLPack before version 1 cannot say that the array is read-only; pass a copy",
        ));
    }
    if let Some(stream) = stream.filter(|&stream| gpu.is_none() || stream == 0 || stream < -1) {
        return Err(InputError::new_err(format!("{stream} names no stream on {device}")));
    }
    let loan = watched(py, || {
        let lent = if is_copied && !moves { tensor.astype(tensor.dtype()) } else { tensor.to_device(&device) }?;
        let loan = lent.lend()?;
        if let Some((gpu, stream)) = gpu.zip(stream.filter(|&stream| stream > 1)) {
            // SAFETY: the consumer passes a stream of its own on this GPU.
            unsafe { gpu.hand_to_stream(ptr::with_exposed_provenance_mut(stream as usize)) }?;
        }
        Ok(loan)
    })?;
    let flags = if is_copied { COPIED } else { READ_ONLY * u64::from(!tensor.is_writable()) };
    if is_versioned { capsule::<Versioned>(py, loan, flags) } else { capsule::<Plain>(py, loan, flags) }
}

/// Another library's export, which ends when this is dropped.
struct Taken<M: Managed>(NonNull<M>);

// SAFETY: DLPack lets any thread call the deleter, and nothing else is done through a shared one.
unsafe impl<M: Managed> Send for Taken<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Taken<M> {}

impl<M: Managed> Drop for Taken<M> {
    fn drop(&mut self) {
        // SAFETY: this is the export's only owner. Deleters may touch Python, so none runs once that has ended.
        Python::try_attach(|_| unsafe { self.0.as_ref().deleter().map(|delete| delete(self.0.as_ptr())) });
    }
}

/// The capsule's array, if it is of this kind.
fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> PyResult<Option<Tensor>> {
    let [name, used] = M::NAMES.map(CStr::as_ptr);
    // SAFETY: a valid capsule of that name points to such a description, which is ours once the capsule is renamed.
    let taken = unsafe {
        if ffi::PyCapsule_IsValid(capsule.as_ptr(), name) != 1 {
            return Ok(None);
        }
        let managed = NonNull::new_unchecked(ffi::PyCapsule_GetPointer(capsule.as_ptr(), name).cast::<M>());
        ffi::PyCapsule_SetName(capsule.as_ptr(), used);
        Taken(managed)
    };
    let refusal = |what: String| PyBufferError::new_err(format!("the DLPack array has {what}"));
    // SAFETY: it lives until `taken` is dropped.
    let (described, flags) = unsafe { taken.0.as_ref() }.content().ok_or_else(|| refusal("a version past 1".into()))?;
    let dtype = DType::ALL.iter().copied().find(|&dtype| (code_of(dtype), 1) == (described.dtype, described.lanes));
    let dtype = dtype.ok_or_else(|| refusal(format!("the unknown type {:?}", described.dtype)))?;
    let rank = usize::try_from(described.ndim).ok().filter(|&rank| rank <= MAX_RANK);
    let rank = rank.ok_or_else(|| refusal(format!("{} axes", described.ndim)))?;
    // SAFETY: each is null, or has a number for each axis.
    let read = |numbers: *const i64| (!numbers.is_null()).then(|| unsafe { slice::from_raw_parts(numbers, rank) });
    let shape: Vec<_> = read(described.shape).unwrap_or_default().iter().map(|&len| len as usize).collect();
    let strides: Option<Vec<_>> =
        read(described.strides).map(|steps| steps.iter().map(|&step| step as isize).collect());
    let address = described.data.expose_provenance() + described.byte_offset as usize;
    let array =
        Foreign { address, dtype, shape: &shape, strides: strides.as_deref(), is_writable: flags & READ_ONLY == 0 };
    let device = device_at(capsule.py(), described.place.into())?;
    // SAFETY: the producer keeps this memory until the deleter is called.
    watched(capsule.py(), || unsafe { Tensor::from_foreign(&device, array, taken) }).map(Some)
}

pub(super) fn import(capsule: &Bound<'_, PyAny>) -> PyResult<Tensor> {
    let taken = take::<Versioned>(capsule).transpose().or_else(|| take::<Plain>(capsule).transpose());
    taken.unwrap_or_else(|| Err(PyBufferError::new_err("`__dlpack__` gave no capsule that is still unused")))
}

pub(super) fn cuda_interface<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyDict>> {
    let Some(gpu) = tensor.device().downcast::<CudaBackend>().filter(|_| tensor.dtype() != DType::BF16) else {
        return Err(PyAttributeError::new_err(
            "only an array on a GPU, and not of bfloat16, has a CUDA array interface",
        ));
    };
    let loan = watched(py, || tensor.lend())?;
    let (interface, size) = (PyDict::new(py), tensor.dtype().size() as isize);
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, tensor.shape())?)?;
    interface.set_item("strides", PyTuple::new(py, tensor.strides().iter().map(|stride| stride * size))?)?;
    interface.set_item("typestr", Bound::new(py, kinds::DType(tensor.dtype()))?.getattr("dtype")?.getattr("str")?)?;
    interface.set_item("data", (if tensor.is_empty() { 0 } else { loan.address() }, !tensor.is_writable()))?;
    interface.set_item("stream", gpu.stream_handle().addr())?;
    loan.for_life();
    Ok(interface)
}
