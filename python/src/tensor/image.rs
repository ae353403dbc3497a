//! The work behind `twinpath.ndimage`.

use pyo3::prelude::*;
use twinpath::ndarray::{Array2, ArrayD};
use twinpath::tensor::Tensor;
use twinpath::{AnyArray, AnyView, Border, Interpolation, Result, SeparableFilter};

use super::arguments::{Lengths, choice, registers};
use super::array::{Array, run};
use crate::error::InputError;

registers!(affine_transform convolve_dense gaussian map_coordinates padded rank_filter);

/// SciPy's `mode` and `cval`.
struct Mode(Border);

impl<'py> FromPyObject<'_, 'py> for Mode {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (mode, value): (String, f64) = object.extract()?;
        let modes = [
            ("reflect", Border::Mirror),
            ("grid-mirror", Border::Mirror),
            ("constant", Border::Constant(value)),
            ("nearest", Border::Nearest),
            ("mirror", Border::MirrorAboutLast),
            ("grid-wrap", Border::Wrap),
        ];
        choice("mode", &mode, &modes).map(Self)
    }
}

fn interpolation(order: isize) -> PyResult<Interpolation> {
    match order {
        0 => Ok(Interpolation::Nearest),
        1 => Ok(Interpolation::Linear),
        _ => Err(InputError::new_err(format!("there are no splines of order {order}; give order=1 or order=0"))),
    }
}

fn of_view(py: Python<'_>, x: &Array, work: impl FnOnce(&AnyView<'_>) -> Result<AnyArray> + Send) -> PyResult<Array> {
    run(py, || Tensor::with_views(&[&x.0], |views| work(&views[0])).map(Tensor::from))
}

/// The values of an array, on the host.
pub(super) fn to_host<T: twinpath::Element>(x: &Array) -> Result<ArrayD<T>> {
    x.0.cast(T::DTYPE)?.to_array()?.into_typed::<T>()?.into_ndarray()
}

#[pyfunction]
fn padded(py: Python<'_>, x: Array, widths: Vec<usize>, mode: Mode) -> PyResult<Array> {
    of_view(py, &x, |x| x.padded(&Vec::from_iter(widths.iter().map(|&width| [width; 2])), mode.0))
}

#[pyfunction]
fn gaussian(py: Python<'_>, x: Array, sigma: [f64; 3], truncate: f64) -> PyResult<Array> {
    of_view(py, &x, |x| x.convolve(&SeparableFilter::gaussian_until(sigma, truncate)?))
}

#[pyfunction]
fn rank_filter(py: Python<'_>, kind: &str, x: Array, size: Lengths, mode: Mode) -> PyResult<Array> {
    type Filter = fn(&AnyView<'_>, &[usize], Border) -> Result<AnyArray>;
    let filters: [(_, Filter); 3] = [
        ("median", |x, size, border| x.median_filter(size, border)),
        ("erosion", |x, size, border| x.erode(size, border)),
        ("dilation", |x, size, border| x.dilate(size, border)),
    ];
    let filter = choice("kind", kind, &filters)?;
    of_view(py, &x, |x| filter(x, &size.0, mode.0))
}

#[pyfunction]
fn convolve_dense(py: Python<'_>, x: Array, weights: Array, mode: Mode) -> PyResult<Array> {
    let weights = crate::error::watched(py, || to_host(&weights))?;
    of_view(py, &x, |x| x.convolve_dense(&weights, mode.0))
}

#[pyfunction]
fn affine_transform(
    py: Python<'_>,
    x: Array,
    matrix: Vec<f64>,
    shape: Lengths,
    order: isize,
    mode: Mode,
) -> PyResult<Array> {
    let matrix = Array2::from_shape_vec((x.0.shape().len(), shape.0.len() + 1), matrix);
    let matrix =
        matrix.map_err(|_| InputError::new_err("the matrix does not fit the input's axes and the output's"))?;
    let interpolation = interpolation(order)?;
    of_view(py, &x, |x| x.affine_transform(&matrix, &shape.0[..], interpolation, mode.0))
}

#[pyfunction]
fn map_coordinates(py: Python<'_>, x: Array, coordinates: Array, order: isize, mode: Mode) -> PyResult<Array> {
    let interpolation = interpolation(order)?;
    let sample = |views: &[AnyView<'_>]| {
        let count = views[1].shape().first().copied().unwrap_or(0);
        let axes = (0..count).map(|axis| views[1].index_axis(0, axis)).collect::<Result<Vec<_>>>()?;
        views[0].map_coordinates(axes.iter().map(|axis| axis.cast::<f64>()), interpolation, mode.0)
    };
    run(py, || Tensor::with_views(&[&x.0, &coordinates.0], sample).map(Tensor::from))
}
