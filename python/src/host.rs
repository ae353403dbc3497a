//! NumPy's arrays, read and given back in place through the buffer protocol.

use std::any::Any;
use std::ffi::c_int;
use std::ptr;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use twinpath::ndarray::{ArrayViewD, Axis, IxDyn, ShapeBuilder};
use twinpath::tensor::{Foreign, Loan, Tensor};
use twinpath::{AnyArray, AnySlice, AnyView, CowArray, DType, Device, Element, Result, Untyped, with_element};

use crate::error::{exception, invalid};

/// An array's memory, which the buffer keeps alive and in place.
pub(crate) struct HostArray {
    buffer: PyUntypedBuffer,
    dtype: DType,
    pub(crate) shape: Vec<usize>,
}

/// From an array with at least one axis, the name of its type, and its shape, which for one element may be empty.
/// The package has seen to it that each byte of a bool is 0 or 1.
impl<'py> FromPyObject<'_, 'py> for HostArray {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (array, dtype, shape): (Bound<'py, PyAny>, String, Vec<usize>) = object.extract()?;
        let (buffer, dtype) = (PyUntypedBuffer::get(&array)?, dtype.parse::<DType>().map_err(exception)?);
        let has_shape = buffer.shape() == shape || (shape.is_empty() && buffer.item_count() == 1);
        let mut axes = buffer.shape().iter().zip(buffer.strides());
        let is_aligned = buffer.buf_ptr().addr().is_multiple_of(dtype.part_type().size())
            && axes.all(|(&len, stride)| len < 2 || stride.unsigned_abs().is_multiple_of(dtype.size()));
        let is_plain = buffer.item_size() == dtype.size() && buffer.suboffsets().is_none();
        if !(has_shape && is_plain && (is_aligned || buffer.item_count() == 0)) {
            return Err(exception(invalid(format!(
                "the buffer is not an aligned array of {dtype} of shape {shape:?}"
            ))));
        }
        Ok(Self { buffer, dtype, shape })
    }
}

impl HostArray {
    /// An axis along which NumPy repeats one element has a length of 1 here, so that only the one is uploaded.
    fn distinct<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        assert_eq!(T::DTYPE, self.dtype);
        if self.shape.contains(&0) {
            return ArrayViewD::from_shape(IxDyn(&self.shape), &[]).map_err(|error| invalid(error.to_string()));
        }
        let axes = || self.shape.iter().zip(self.buffer.strides());
        let lens: Vec<_> = axes().map(|(&len, &stride)| if stride == 0 { 1 } else { len }).collect();
        let steps: Vec<_> = axes().map(|(_, stride)| stride.unsigned_abs() / size_of::<T>()).collect();
        let lowest: isize = axes().map(|(&len, &stride)| (len as isize - 1) * stride.min(0)).sum();
        let start = self.buffer.buf_ptr().cast::<T>().wrapping_byte_offset(lowest);
        // SAFETY: these are the buffer's elements, which are aligned, seen from the lowest address. As with NumPy's
        // own functions, other threads must not write to them meanwhile.
        let mut view = unsafe { ArrayViewD::from_shape_ptr(IxDyn(&lens).strides(IxDyn(&steps)), start) };
        axes().enumerate().filter(|&(_, (_, &stride))| stride < 0).for_each(|(axis, _)| view.invert_axis(Axis(axis)));
        Ok(view)
    }

    /// The elements in C order, if they lie so.
    pub(crate) fn as_slice(&self) -> Option<AnySlice<'_>> {
        with_element!(self.dtype, T => {
            let view = self.distinct::<T>().ok().filter(|view| view.shape() == self.shape)?;
            view.to_slice().map(AnySlice::from)
        })
    }

    /// It is in place on the CPU, and a copy on a GPU.
    pub(crate) fn on(&self, device: &Device) -> Result<CowArray<'_, Untyped>> {
        with_element!(self.dtype, T => Ok(device.borrow(self.distinct::<T>()?)?.into_any()))
    }

    pub(crate) fn into_tensor(self, cpu: &Device) -> Result<Tensor> {
        let Self { buffer, dtype, shape } = self;
        let strides: Vec<_> = buffer.strides().iter().map(|stride| stride / dtype.size() as isize).collect();
        let (address, is_writable) = (buffer.buf_ptr().expose_provenance(), !buffer.readonly());
        let array = Foreign { address, dtype, shape: &shape, strides: Some(&strides), is_writable };
        // SAFETY: the buffer keeps these elements in host memory. Other threads must not write to them during a call.
        unsafe { Tensor::from_foreign(cpu, array, buffer) }
    }
}

/// Elements in host memory, as bytes that NumPy takes over.
#[pyclass(frozen, module = "twinpath._native")]
pub(crate) struct Elements {
    _owner: Box<dyn Any + Send + Sync>,
    /// That of the lowest byte.
    address: usize,
    bytes: usize,
    is_writable: bool,
    #[pyo3(get)]
    dtype: &'static str,
    #[pyo3(get)]
    shape: Vec<usize>,
    /// In bytes, as is the first element's offset. None stands for C order.
    #[pyo3(get)]
    strides: Option<Vec<isize>>,
    #[pyo3(get)]
    offset: usize,
}

impl Elements {
    pub(crate) fn new<T: Element>(mut elements: Vec<T>, shape: Vec<usize>) -> Self {
        let (address, bytes) = (elements.as_mut_ptr().expose_provenance(), elements.len() * size_of::<T>());
        let (_owner, dtype) = (Box::new(elements), T::DTYPE.name());
        Self { _owner, address, bytes, is_writable: true, dtype, shape, strides: None, offset: 0 }
    }

    pub(crate) fn of(array: AnyArray) -> Result<Self> {
        let shape = array.shape().to_vec();
        with_element!(array.dtype(), T => Ok(Self::new(array.into_typed::<T>()?.into_vec()?, shape)))
    }

    pub(crate) fn copied(view: &AnyView<'_>) -> Result<Self> {
        with_element!(view.dtype(), T => Ok(Self::new(view.clone().into_typed::<T>()?.to_vec()?, view.shape().to_vec())))
    }

    /// The tensor is in host memory, and has elements.
    pub(crate) fn lent(loan: Loan) -> Self {
        let (tensor, size) = (loan.tensor(), loan.tensor().dtype().size());
        let strides: Vec<_> = tensor.strides().iter().map(|stride| stride * size as isize).collect();
        let reaches = || tensor.shape().iter().zip(&strides).map(|(&len, stride)| (len as isize - 1) * stride);
        let offset = reaches().map(|reach| reach.min(0).unsigned_abs()).sum();
        let (address, bytes) = (loan.address() - offset, reaches().map(isize::unsigned_abs).sum::<usize>() + size);
        let (is_writable, dtype, shape) = (tensor.is_writable(), tensor.dtype().name(), tensor.shape().to_vec());
        Self { _owner: Box::new(loan), address, bytes, is_writable, dtype, shape, strides: Some(strides), offset }
    }
}

#[pymethods]
impl Elements {
    /// # Safety
    ///
    /// `view` is valid for the write, as the buffer protocol demands.
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let (start, bytes) = (ptr::with_exposed_provenance_mut(this.get().address), this.get().bytes as isize);
        // SAFETY: Python passes a view to fill, which then keeps this object alive.
        match unsafe {
            ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, bytes, (!this.get().is_writable).into(), flags)
        } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
