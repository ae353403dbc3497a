//! The elementwise functions, by their names in the core's table.

use std::sync::LazyLock;

use pyo3::prelude::*;
use twinpath::backend::Function;
use twinpath::tensor::Tensor;

use super::arguments::registers;
use super::array::{Array, operand, pair, run};

macro_rules! elementwise {
    ([$($unary:ident)+] [$($binary:ident)+]) => {
        $(#[pyfunction]
        #[pyo3(signature = (x, /))]
        fn $unary(py: Python<'_>, x: Array) -> PyResult<Array> {
            run(py, || Tensor::apply(elementwise!($unary), &[x.0.into()]))
        })+

        $(#[pyfunction]
        #[pyo3(signature = (x1, x2, /))]
        fn $binary(x1: &Bound<'_, PyAny>, x2: &Bound<'_, PyAny>) -> PyResult<Array> {
            let operands = pair([x1, x2])?;
            run(x1.py(), || Tensor::apply(elementwise!($binary), &operands))
        })+

        registers!($($unary)+ $($binary)+ clip select);
    };
    ($name:ident) => {{
        static FUNCTION: LazyLock<Function> = LazyLock::new(|| Function::named(stringify!($name)).expect("it is listed"));
        *FUNCTION
    }};
}

elementwise! {
    [
        abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh erf erfc exp expm1 floor imag isfinite isinf
        isnan log log10 log1p log2 logical_not negative positive real reciprocal round sigmoid sign signbit sin sinh sqrt
        square tan tanh trunc
    ]
    [
        add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
        floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum
        minimum multiply nextafter not_equal pow remainder subtract
    ]
}

#[pyfunction]
#[pyo3(signature = (x, /, min=None, max=None))]
fn clip(py: Python<'_>, x: Array, min: Option<&Bound<'_, PyAny>>, max: Option<&Bound<'_, PyAny>>) -> PyResult<Array> {
    let [min, max] = [min, max].map(|bound| bound.map(|bound| operand(bound, Some(x.0.device()))).transpose());
    let (min, max) = (min?, max?);
    run(py, || x.0.clip(min, max))
}

#[pyfunction]
#[pyo3(name = "where", signature = (condition, x1, x2, /))]
fn select(condition: Array, x1: &Bound<'_, PyAny>, x2: &Bound<'_, PyAny>) -> PyResult<Array> {
    let device = Some(condition.0.device());
    let (if_true, if_false) = (operand(x1, device)?, operand(x2, device)?);
    run(x1.py(), || condition.0.select(if_true, if_false))
}
