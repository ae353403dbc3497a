//! The array's operators, attributes and methods.

#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3's own slots trip it when their names come from a macro")]

use pyo3::basic::CompareOp as Relation;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use twinpath::Axes;
use twinpath::backend::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use twinpath::tensor::{Index, Number, Operand, Reduction, Tensor};

use super::arguments::{Integers, axes, number, to_python};
use super::array::{Array, as_tensor, entry, operand, run};
use super::dlpack;
use super::kinds::{DType, Device, helper};
use crate::error::{InputError, OutOfRangeError, watched};

/// The other side of an operator. What cannot be one is left to its own type's methods.
struct Other<'py>(Bound<'py, PyAny>);

impl<'py> FromPyObject<'_, 'py> for Other<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let is_known = object.is_exact_instance_of::<Array>()
            || number(&object).is_ok_and(|number| number.is_some())
            || object.is_instance_of::<PyList>()
            || object.is_instance_of::<PyTuple>()
            || object.hasattr("__array__")?;
        if is_known { Ok(Self(object.to_owned())) } else { Err(InputError::new_err("it is no array and no number")) }
    }
}

impl Array {
    fn index(&self, key: &Bound<'_, PyAny>) -> PyResult<Vec<Index>> {
        match key.cast::<PyTuple>() {
            Ok(entries) => entries.iter().map(|key| entry(&key, self.0.device())).collect(),
            Err(_) => Ok(vec![entry(key, self.0.device())?]),
        }
    }

    fn of_one(&self, py: Python<'_>, function: Function) -> PyResult<Self> {
        run(py, || Tensor::apply(function, &[Operand::from(&self.0)]))
    }

    fn with(&self, function: Function, Other(other): Other<'_>, is_reflected: bool) -> PyResult<Self> {
        let mut operands = [Operand::from(&self.0), operand(&other, Some(self.0.device()))?];
        operands.rotate_left(is_reflected.into());
        run(other.py(), || Tensor::apply(function, &operands))
    }

    fn update(&self, op: BinaryOp, Other(other): Other<'_>) -> PyResult<()> {
        let right = operand(&other, Some(self.0.device()))?;
        watched(other.py(), || self.0.update(op, right))
    }

    /// NumPy's functions call the methods of their names, with `dtype` and `out`.
    fn reduced(
        &self,
        py: Python<'_>,
        reduction: Reduction,
        axes: Axes,
        dtype: Option<DType>,
        _out: Option<Absent>,
    ) -> PyResult<Self> {
        run(py, || self.0.reduce_as(reduction, &axes, dtype.map(|dtype| dtype.0)))
    }

    /// It is a copy, so a write that NumPy would pass on to the array must not go unnoticed.
    fn part(&self, py: Python<'_>, part: Composite) -> PyResult<Self> {
        Ok(Self(self.of_one(py, Function::Composite(part))?.0.read_only()))
    }

    /// What one of Python's types makes of the one element.
    fn converted<'py>(&self, py: Python<'py>, kind: &str) -> PyResult<Bound<'py, PyAny>> {
        py.import("builtins")?.getattr(kind)?.call1((self.item(py)?,))
    }
}

/// PyO3 takes one block of methods, and sees no macro within it.
macro_rules! methods {
    (
        operators: $($op:ident $plain:ident $reflected:ident $in_place:ident,)+;
        reductions: $($reduction:ident $name:ident,)+;
        $($others:tt)+
    ) => {
        #[pymethods]
        impl Array {
            $(
                fn $plain(&self, other: Other<'_>) -> PyResult<Self> {
                    self.with(Function::Binary(BinaryOp::$op), other, false)
                }

                fn $reflected(&self, other: Other<'_>) -> PyResult<Self> {
                    self.with(Function::Binary(BinaryOp::$op), other, true)
                }

                fn $in_place(&self, other: Other<'_>) -> PyResult<()> {
                    self.update(BinaryOp::$op, other)
                }
            )+

            $(
                #[pyo3(signature = (axis=None, dtype=None, out=None, *, keepdims=false))]
                fn $name(
                    &self,
                    py: Python<'_>,
                    axis: Option<Integers>,
                    dtype: Option<DType>,
                    out: Option<Absent>,
                    keepdims: bool,
                ) -> PyResult<Self> {
                    self.reduced(py, Reduction::$reduction, axes(axis, keepdims), dtype, out)
                }
            )+

            $($others)+
        }
    };
}

methods! {
    operators:
        Add __add__ __radd__ __iadd__,
        Sub __sub__ __rsub__ __isub__,
        Mul __mul__ __rmul__ __imul__,
        Div __truediv__ __rtruediv__ __itruediv__,
        FloorDiv __floordiv__ __rfloordiv__ __ifloordiv__,
        Rem __mod__ __rmod__ __imod__,
        And __and__ __rand__ __iand__,
        Or __or__ __ror__ __ior__,
        Xor __xor__ __rxor__ __ixor__,
        Shl __lshift__ __rlshift__ __ilshift__,
        Shr __rshift__ __rrshift__ __irshift__,;
    reductions: Sum sum, Product prod, Mean mean, Max max, Min min, Any any, All all, ArgMax argmax, ArgMin argmin,;

    /// Has NumPy's operators leave the work to ours.
    #[classattr]
    #[pyo3(name = "__array_priority__")]
    const PRIORITY: f64 = 100.0;

    #[getter]
    fn dtype(&self) -> DType {
        DType(self.0.dtype())
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn ndim(&self) -> usize {
        self.0.ndim()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.len()
    }

    #[getter(T)]
    fn transposed(&self) -> Self {
        Self(self.0.transposed())
    }

    #[getter(mT)]
    pub(super) fn matrix_transposed(&self, py: Python<'_>) -> PyResult<Self> {
        run(py, || self.0.move_axes(&[-1], &[-2]))
    }

    #[getter]
    fn real(&self, py: Python<'_>) -> PyResult<Self> {
        self.part(py, Composite::Real)
    }

    #[getter]
    fn imag(&self, py: Python<'_>) -> PyResult<Self> {
        self.part(py, Composite::Imag)
    }

    fn __neg__(&self, py: Python<'_>) -> PyResult<Self> {
        self.of_one(py, Function::Unary(UnaryOp::Neg))
    }

    fn __pos__(&self, py: Python<'_>) -> PyResult<Self> {
        self.of_one(py, Function::Composite(Composite::Positive))
    }

    fn __abs__(&self, py: Python<'_>) -> PyResult<Self> {
        self.of_one(py, Function::Unary(UnaryOp::Abs))
    }

    fn __invert__(&self, py: Python<'_>) -> PyResult<Self> {
        self.of_one(py, Function::Unary(UnaryOp::Not))
    }

    fn __pow__(&self, other: Other<'_>, _modulus: Option<Absent>) -> PyResult<Self> {
        self.with(Function::Binary(BinaryOp::Pow), other, false)
    }

    fn __rpow__(&self, other: Other<'_>, _modulus: Option<Absent>) -> PyResult<Self> {
        self.with(Function::Binary(BinaryOp::Pow), other, true)
    }

    fn __ipow__(&self, other: Other<'_>, _modulus: Option<Absent>) -> PyResult<()> {
        self.update(BinaryOp::Pow, other)
    }

    fn __matmul__(&self, other: Other<'_>) -> PyResult<Self> {
        let right = as_tensor(&other.0, Some(self.0.device()))?;
        run(other.0.py(), || self.0.matmul(&right))
    }

    fn __rmatmul__(&self, other: Other<'_>) -> PyResult<Self> {
        let left = as_tensor(&other.0, Some(self.0.device()))?;
        run(other.0.py(), || left.matmul(&self.0))
    }

    fn __imatmul__(&self, other: Other<'_>) -> PyResult<()> {
        let right = as_tensor(&other.0, Some(self.0.device()))?;
        watched(other.0.py(), || self.0.update_by_matmul(&right))
    }

    fn __richcmp__(&self, other: Other<'_>, relation: Relation) -> PyResult<Self> {
        let op = match relation {
            Relation::Eq => CompareOp::Equal,
            Relation::Ne => CompareOp::NotEqual,
            Relation::Lt => CompareOp::Less,
            Relation::Le => CompareOp::LessEqual,
            Relation::Gt => CompareOp::Greater,
            Relation::Ge => CompareOp::GreaterEqual,
        };
        self.with(Function::Compare(op), other, false)
    }

    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let index = self.index(key)?;
        run(key.py(), || self.0.get(&index))
    }

    fn __setitem__(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (index, value) = (self.index(key)?, operand(value, Some(self.0.device()))?);
        watched(key.py(), || self.0.set(&index, value))
    }

    fn __len__(&self) -> PyResult<usize> {
        self.0.shape().first().copied().ok_or_else(|| InputError::new_err("an array with no axes has no length"))
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let builtins = this.py().import("builtins")?;
        let places = builtins.call_method1("range", (this.len()?,))?;
        builtins.call_method1("map", (this.getattr("__getitem__")?, places))
    }

    fn __contains__(&self, py: Python<'_>, value: Other<'_>) -> PyResult<bool> {
        self.__richcmp__(value, Relation::Eq)?.any(py, None, None, None, false)?.__bool__(py)
    }

    /// Computes it now if it is pending, without waiting for a GPU, and gives it back. Only a benchmark needs this.
    fn compute<'py>(this: Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let tensor = &this.get().0;
        watched(this.py(), || tensor.compute()).map(|()| this)
    }

    /// The one element, as a Python number.
    fn item<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, Number::from(watched(py, || self.0.item())?))
    }

    fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
        self.item(py)?.is_truthy()
    }

    fn __int__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.converted(py, "int")
    }

    fn __float__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.converted(py, "float")
    }

    fn __complex__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.converted(py, "complex")
    }

    #[pyo3(signature = (digits=None))]
    fn __round__<'py>(&self, py: Python<'py>, digits: Option<i64>) -> PyResult<Bound<'py, PyAny>> {
        self.item(py)?.call_method1("__round__", (digits,))
    }

    fn __index__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if !self.0.dtype().is_integer() || self.0.ndim() > 0 {
            return Err(OutOfRangeError::new_err(format!("only one integer can be an index, not {:?}", self.0)));
        }
        self.item(py)
    }

    fn __format__<'py>(this: &Bound<'py, Self>, spec: &str) -> PyResult<Bound<'py, PyAny>> {
        let value = if this.get().ndim() == 0 { this.get().item(this.py())? } else { this.call_method0("__array__")? };
        if spec.is_empty() { Ok(this.str()?.into_any()) } else { value.call_method1("__format__", (spec,)) }
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "shown")?.call1((this, true))
    }

    fn __str__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "shown")?.call1((this, false))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "pickled")?.call1((this,))
    }

    /// The elements as nested lists of Python's numbers.
    fn tolist<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "downloaded")?.call1((this,))?.call_method0("tolist")
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        helper(this.py(), "as_numpy")?.call1((this, dtype, copy))
    }

    #[pyo3(signature = (*, api_version=None))]
    fn __array_namespace__<'py>(&self, py: Python<'py>, api_version: Option<&str>) -> PyResult<Bound<'py, PyModule>> {
        match api_version {
            None | Some("2021.12" | "2022.12" | "2023.12" | "2024.12" | "2025.12") => py.import("twinpath"),
            Some(other) => Err(InputError::new_err(format!("the Array API's versions reach 2025.12, not {other:?}"))),
        }
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i64>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        dlpack::export(py, &self.0, stream, max_version.is_some_and(|version| version.0 >= 1), dl_device, copy)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::place_of(self.0.device())
    }

    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        dlpack::cuda_interface(py, &self.0)
    }

    /// This array if it is on that device, and else a copy there.
    #[pyo3(signature = (device, /, *, stream=None))]
    fn to_device(&self, py: Python<'_>, device: Device, stream: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        if stream.is_some() {
            return Err(InputError::new_err("to_device takes no stream; each GPU has one queue"));
        }
        run(py, || self.0.to_device(&device.0))
    }

    #[pyo3(signature = (*shape))]
    fn reshape(&self, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let lens: Integers = if shape.len() == 1 { shape.get_item(0)?.extract() } else { shape.extract() }?;
        run(shape.py(), || self.0.reshape(&lens.0, None))
    }

    fn ravel(&self, py: Python<'_>) -> PyResult<Self> {
        run(py, || self.0.flattened())
    }

    #[pyo3(signature = (dtype, *, copy=true))]
    pub(super) fn astype(&self, py: Python<'_>, dtype: DType, copy: bool) -> PyResult<Self> {
        run(py, || if copy { self.0.astype(dtype.0) } else { self.0.cast(dtype.0) })
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        self.astype(py, self.dtype(), true)
    }

    #[pyo3(signature = (axis=None, dtype=None, out=None, *, ddof=0.0, keepdims=false))]
    fn var(
        &self,
        py: Python<'_>,
        axis: Option<Integers>,
        dtype: Option<DType>,
        out: Option<Absent>,
        ddof: f64,
        keepdims: bool,
    ) -> PyResult<Self> {
        self.reduced(py, Reduction::Variance { ddof }, axes(axis, keepdims), dtype, out)
    }

    #[pyo3(name = "std", signature = (axis=None, dtype=None, out=None, *, ddof=0.0, keepdims=false))]
    fn deviation(
        &self,
        py: Python<'_>,
        axis: Option<Integers>,
        dtype: Option<DType>,
        out: Option<Absent>,
        ddof: f64,
        keepdims: bool,
    ) -> PyResult<Self> {
        self.reduced(py, Reduction::Std { ddof }, axes(axis, keepdims), dtype, out)
    }
}

/// An argument that must be None: the modulus of `pow`, and NumPy's `out`.
struct Absent;

impl<'py> FromPyObject<'_, 'py> for Absent {
    type Error = PyErr;

    fn extract(_: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Err(InputError::new_err("`out` and a modulus must be None; write into an array with `y[...] = …`"))
    }
}
