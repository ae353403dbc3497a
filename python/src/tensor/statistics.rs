//! The functions that reduce, order, count, multiply and transform.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use twinpath::backend::UnaryOp;
use twinpath::tensor::{Reduction, Tensor, Transform};
use twinpath::{Norm, Order, Side};

use super::arguments::{Integers, Lengths, axes, choice, count, registers};
use super::array::{Array, operand, pair, run};
use super::kinds::DType;
use super::manipulation::{along, several};

registers! {
    all any argmax argmin argsort bincount count_nonzero cumulative_prod cumulative_sum deviation differences distinct
    equal_bins fftshift given_bins hermitian_transform isin log_softmax logsumexp matmul max mean min normalized prod quantiles
    searchsorted softmax sort sum summed_product top_k transform unique_values var vecdot
}

/// Functions of some axes, which may be kept.
macro_rules! over_axes {
    ($($name:ident: $work:expr;)+) => {$(
        #[pyfunction]
        #[pyo3(signature = (x, /, *, axis=None, keepdims=false))]
        fn $name(py: Python<'_>, x: Array, axis: Option<Integers>, keepdims: bool) -> PyResult<Array> {
            run(py, || ($work)(&x.0, &axes(axis, keepdims)))
        }
    )+};
}

fn by(reduction: Reduction) -> impl Fn(&Tensor, &twinpath::Axes) -> twinpath::Result<Tensor> {
    move |x, axes| x.reduce(reduction, axes)
}

over_axes! {
    all: by(Reduction::All);
    any: by(Reduction::Any);
    argmax: by(Reduction::ArgMax);
    argmin: by(Reduction::ArgMin);
    max: by(Reduction::Max);
    mean: by(Reduction::Mean);
    min: by(Reduction::Min);
    count_nonzero: Tensor::count_nonzero;
    logsumexp: Tensor::logsumexp;
}

/// The functions that come in pairs.
macro_rules! pairs {
    ($($total:ident $running:ident $Total:ident, $spread:ident $python:literal $Spread:ident, $soft:ident, $sort:ident;)+) => {$(
        #[pyfunction]
        #[pyo3(signature = (x, /, *, axis=None, dtype=None, keepdims=false))]
        fn $total(py: Python<'_>, x: Array, axis: Option<Integers>, dtype: Option<DType>, keepdims: bool) -> PyResult<Array> {
            run(py, || x.0.reduce_as(Reduction::$Total, &axes(axis, keepdims), dtype.map(|dtype| dtype.0)))
        }

        #[pyfunction]
        #[pyo3(signature = (x, /, *, axis=None, dtype=None, include_initial=false))]
        fn $running(py: Python<'_>, x: Array, axis: Option<isize>, dtype: Option<DType>, include_initial: bool) -> PyResult<Array> {
            let (is_sum, dtype) = (Reduction::$Total == Reduction::Sum, dtype.map(|dtype| dtype.0));
            run(py, || along(x, axis).and_then(|(x, axis)| x.cumulative(is_sum, axis, dtype, include_initial)))
        }

        #[pyfunction]
        #[pyo3(name = $python, signature = (x, /, *, axis=None, correction=0.0, keepdims=false))]
        fn $spread(py: Python<'_>, x: Array, axis: Option<Integers>, correction: f64, keepdims: bool) -> PyResult<Array> {
            run(py, || x.0.reduce(Reduction::$Spread { ddof: correction }, &axes(axis, keepdims)))
        }

        #[pyfunction]
        #[pyo3(signature = (x, /, axis=Some(Integers(vec![-1]))), text_signature = "(x, /, axis=-1)")]
        fn $soft(py: Python<'_>, x: Array, axis: Option<Integers>) -> PyResult<Array> {
            run(py, || x.0.$soft(&axes(axis, false)))
        }

        /// It is always stable.
        #[pyfunction]
        #[pyo3(
            signature = (x, /, *, axis=-1, descending=false, stable=true),
            text_signature = "(x, /, *, axis=-1, descending=False, stable=True)"
        )]
        fn $sort(py: Python<'_>, x: Array, axis: isize, descending: bool, stable: bool) -> PyResult<Array> {
            let _ = stable;
            run(py, || x.0.$sort(axis, order(descending)))
        }
    )+};
}

pairs! {
    sum cumulative_sum Sum, var "var" Variance, softmax, sort;
    prod cumulative_prod Product, deviation "std" Std, log_softmax, argsort;
}

fn order(is_falling: bool) -> Order {
    if is_falling { Order::Falling } else { Order::Rising }
}

#[pyfunction]
fn differences(py: Python<'_>, x: Array, axis: isize, n: isize) -> PyResult<Array> {
    let times = count(n)?;
    run(py, || x.0.diff(axis, times))
}

#[pyfunction]
fn normalized(py: Python<'_>, x: Array, axis: Integers, eps: f64) -> PyResult<Array> {
    run(py, || x.0.layer_norm(&axes(Some(axis), false), eps))
}

/// The `k` greatest values along an axis, or the least, in order, and their indices.
#[pyfunction]
#[pyo3(signature = (x, k, /, *, axis=-1, largest=true), text_signature = "(x, k, /, *, axis=-1, largest=True)")]
fn top_k(py: Python<'_>, x: Array, k: isize, axis: isize, largest: bool) -> PyResult<Bound<'_, PyTuple>> {
    let k = count(k)?;
    several(py, || x.0.top_k(k, axis, order(largest)))
}

#[pyfunction]
fn quantiles(py: Python<'_>, x: Array, qs: Vec<f64>, axis: Option<Integers>, keepdims: bool) -> PyResult<Array> {
    run(py, || x.0.quantiles(&qs, &axes(axis, keepdims)))
}

#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, side="left", sorter=None))]
fn searchsorted(x1: Array, x2: &Bound<'_, PyAny>, side: &str, sorter: Option<Array>) -> PyResult<Array> {
    let (side, values) =
        (choice("side", side, &[("left", Side::Left), ("right", Side::Right)])?, operand(x2, Some(x1.0.device()))?);
    run(x2.py(), || sorter.map_or(Ok(x1.0.clone()), |sorter| x1.0.take(&sorter.0, 0))?.searchsorted(values, side))
}

#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, invert=false))]
fn isin(x1: &Bound<'_, PyAny>, x2: &Bound<'_, PyAny>, invert: bool) -> PyResult<Array> {
    let [values, candidates] = pair([x1, x2])?;
    run(x1.py(), || {
        Tensor::isin(values, candidates).and_then(|is_in| if invert { is_in.unary(UnaryOp::Not) } else { Ok(is_in) })
    })
}

#[pyfunction]
#[pyo3(signature = (x, /))]
fn unique_values(py: Python<'_>, x: Array) -> PyResult<Array> {
    run(py, || x.0.unique())
}

#[pyfunction]
fn distinct(py: Python<'_>, x: Array, with_indices: bool) -> PyResult<Bound<'_, PyTuple>> {
    if with_indices { several(py, || x.0.unique_all()) } else { several(py, || x.0.unique_counts()) }
}

/// How often each number from 0 occurs, or the sum of its weights, with the same bits on every run.
#[pyfunction]
#[pyo3(signature = (x, /, weights=None, minlength=0))]
fn bincount(py: Python<'_>, x: Array, weights: Option<Array>, minlength: isize) -> PyResult<Array> {
    let min_len = count(minlength)?;
    run(py, || x.0.bincount(weights.as_ref().map(|weights| &weights.0), min_len))
}

#[pyfunction]
fn equal_bins(py: Python<'_>, x: Array, bins: isize, range: Option<[f64; 2]>) -> PyResult<Bound<'_, PyTuple>> {
    let bins = count(bins)?;
    several(py, || x.0.histogram(bins, range))
}

#[pyfunction]
fn given_bins(py: Python<'_>, x: Array, edges: Vec<f64>) -> PyResult<Array> {
    run(py, || x.0.histogram_between(&edges))
}

#[pyfunction]
#[pyo3(signature = (x1, x2, /))]
fn matmul(py: Python<'_>, x1: Array, x2: Array) -> PyResult<Array> {
    run(py, || x1.0.matmul(&x2.0))
}

#[pyfunction]
fn summed_product(py: Python<'_>, x1: Array, x2: Array, axes1: Integers, axes2: Integers) -> PyResult<Array> {
    run(py, || x1.0.tensordot(&x2.0, [&axes1.0, &axes2.0]))
}

#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, axis=-1), text_signature = "(x1, x2, /, *, axis=-1)")]
fn vecdot(py: Python<'_>, x1: Array, x2: Array, axis: isize) -> PyResult<Array> {
    run(py, || x1.0.vecdot(&x2.0, axis))
}

fn scaling(norm: Option<&str>) -> PyResult<Norm> {
    let norms = [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];
    choice("norm", norm.unwrap_or("backward"), &norms)
}

#[pyfunction]
fn transform(
    py: Python<'_>,
    kind: &str,
    x: Array,
    axes: Integers,
    s: Option<Lengths>,
    norm: Option<&str>,
) -> PyResult<Array> {
    use Transform::*;
    let kind = choice("kind", kind, &[("fft", Forward), ("ifft", Inverse), ("rfft", FromReal), ("irfft", ToReal)])?;
    let norm = scaling(norm)?;
    run(py, || x.0.fft(kind, &axes.0, s.as_ref().map(|lengths| &lengths.0[..]), norm))
}

#[pyfunction]
fn hermitian_transform(
    py: Python<'_>,
    inverse: bool,
    x: Array,
    axis: isize,
    n: Option<isize>,
    norm: Option<&str>,
) -> PyResult<Array> {
    let (length, norm) = (n.map(count).transpose()?, scaling(norm)?);
    run(py, || x.0.hermitian_fft(inverse, axis, length, norm))
}

#[pyfunction]
fn fftshift(py: Python<'_>, x: Array, axes: Option<Integers>, inverse: bool) -> PyResult<Array> {
    run(py, || x.0.fftshift(&axes.map_or_else(|| (0..x.0.ndim() as isize).collect(), |axes| axes.0), inverse))
}
