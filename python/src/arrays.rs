//! NumPy's arrays, read and given back in place through the buffer protocol.

use std::any::Any;
use std::ffi::c_int;
use std::ptr;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use twinpath::columns::indexed_in;
use twinpath::ndarray::{ArrayViewD, Axis, IxDyn, ShapeBuilder};
use twinpath::{AnyArray, AnySlice, AnyView, CowArray, DType, Device, Element, Result, Untyped, with_element};

use crate::error::{exception, invalid};
use crate::formula::Formula;
use crate::session::Session;

/// An array's memory, which the buffer keeps alive and in place.
pub(crate) struct HostArray {
    buffer: PyUntypedBuffer,
    dtype: DType,
    shape: Vec<usize>,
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
    fn as_slice(&self) -> Option<AnySlice<'_>> {
        with_element!(self.dtype, T => {
            let view = self.distinct::<T>().ok().filter(|view| view.shape() == self.shape)?;
            view.to_slice().map(AnySlice::from)
        })
    }

    fn on(&self, device: &Device) -> Result<OnDevice<'_>> {
        let distinct = with_element!(self.dtype, T => device.borrow(self.distinct::<T>()?)?.into_any());
        Ok(OnDevice { distinct, shape: &self.shape })
    }
}

struct OnDevice<'a> {
    distinct: CowArray<'a, Untyped>,
    shape: &'a [usize],
}

impl OnDevice<'_> {
    fn view(&self) -> Result<AnyView<'_>> {
        self.distinct.broadcast(self.shape)
    }
}

/// A result's elements in C order, as writable bytes that NumPy takes over.
#[pyclass(frozen, module = "twinpath._native")]
pub(crate) struct Elements {
    _owner: Box<dyn Any + Send + Sync>,
    address: usize,
    bytes: usize,
    #[pyo3(get)]
    dtype: &'static str,
    #[pyo3(get)]
    shape: Vec<usize>,
}

impl Elements {
    fn new<T: Element>(mut elements: Vec<T>, shape: Vec<usize>) -> Self {
        let (address, bytes) = (elements.as_mut_ptr().expose_provenance(), elements.len() * size_of::<T>());
        Self { _owner: Box::new(elements), address, bytes, dtype: T::DTYPE.name(), shape }
    }

    fn of(array: AnyArray) -> Result<Self> {
        let shape = array.shape().to_vec();
        with_element!(array.dtype(), T => Ok(Self::new(array.into_typed::<T>()?.into_vec()?, shape)))
    }
}

#[pymethods]
impl Elements {
    /// # Safety
    ///
    /// `view` is valid for the write, as the buffer protocol demands.
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let (start, bytes) = (ptr::with_exposed_provenance_mut(this.get().address), this.get().bytes as isize);
        // SAFETY: Python passes a view to fill, which then keeps this object alive. Rust never reads the memory again.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, bytes, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

#[pyfunction]
pub(crate) fn eval_arrays(
    py: Python<'_>,
    session: &Session,
    formula: &Formula,
    inputs: Vec<(String, HostArray)>,
) -> PyResult<Elements> {
    let (Formula(formula), inputs) = (formula, &inputs);
    session.run(py, |device| {
        if let Some(slices) = alike_slices(inputs).filter(|_| !formula.has_reductions()) {
            // Overlaps upload, compute and download, and takes more data than the device holds.
            let shape = inputs[0].1.shape.clone();
            let result = formula.eval_slices(device, slices).map_err(|error| indexed_in(error, &shape))?;
            return with_element!(result.dtype(), T => Ok(Elements::new(result.into_vec::<T>()?, shape)));
        }
        let arrays = inputs.iter().map(|(_, array)| array.on(device)).collect::<Result<Vec<_>>>()?;
        let views = arrays.iter().map(OnDevice::view).collect::<Result<Vec<_>>>()?;
        Elements::of(formula.eval(device, inputs.iter().map(|(name, _)| name).zip(views))?)
    })
}

/// The inputs' elements, if there are any inputs, and all have one shape and are in C order.
fn alike_slices(inputs: &[(String, HostArray)]) -> Option<Vec<(&String, AnySlice<'_>)>> {
    let shape = &inputs.first()?.1.shape;
    inputs.iter().map(|(name, array)| Some((name, array.as_slice().filter(|_| array.shape == *shape)?))).collect()
}

#[pyfunction]
pub(crate) fn matvec(
    py: Python<'_>,
    session: &Session,
    matrix: HostArray,
    vector: HostArray,
    transpose: bool,
) -> PyResult<Elements> {
    session.run(py, |device| {
        let (matrix, vector) = (matrix.on(device)?, vector.on(device)?);
        let (matrix, vector) = (matrix.view()?, vector.view()?);
        Elements::of(match transpose {
            true => matrix.t().matvec(&vector).map_err(|error| error.context("after transposing")),
            false => matrix.matvec(&vector),
        }?)
    })
}
