//! Frequency filters: a transform, one pass that multiplies by a gain, and the inverse.

use std::f64::consts::PI;
use std::fmt;

use ndarray::Dimension;
use num_complex::Complex;

use super::axes::Axes;
use super::options::Norm;
use crate::access::Access;
use crate::backend::BinaryOp;
use crate::error::{Result, bail};
use crate::graph::{Graph, Identity, Origin};
use crate::layout::{Shape, ShapeText, broadcasts_to};
use crate::{
    AnyView, Array, ArrayBase, Component, DType, Device, Error, ErrorKind, Expr, IntoExpr, Untyped, coordinate,
};

/// A gain for each frequency. Below, |f| is the distance from frequency 0, in cycles a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Filter {
    /// Keeps what has |f| up to the cutoff, and removes the rest. An axis reaches 0.5.
    LowPass {
        /// In cycles a sample.
        cutoff: f64,
    },
    /// Keeps what the low-pass removes.
    HighPass {
        /// In cycles a sample.
        cutoff: f64,
    },
    /// exp(-2π²σ²|f|²): smoothing by a Gaussian that wraps round at the edges.
    Gaussian {
        /// In samples.
        sigma: f64,
    },
    /// |f|. Along the detector's axis, this is the filter of filtered back-projection.
    Ramp,
}

/// The frequencies of a spectrum's elements, in cycles a sample, for a gain of your own.
///
/// They broadcast to the spectrum, whose shape is the array's, except that a real array's is halved as by
/// [`rfft`](ArrayBase::rfft).
pub struct Frequencies<F> {
    axes: Vec<(usize, Expr<'static, F>)>,
}

impl<F: Component> Frequencies<F> {
    fn new(device: &Device, axes: &Axes) -> Result<Self> {
        let spectrum_shape = axes.spectrum_shape();
        let along = |axis: usize| {
            let mut shape = Shape::from_elem(1, spectrum_shape.len());
            shape[axis] = spectrum_shape[axis];
            let len = axes.shape()[axis] as i64;
            let (index, last_positive) =
                (coordinate(&shape[..], axis), if axes.is_halved(axis) { len } else { (len - 1) / 2 });
            let cycles = index.clone().greater(last_positive).select(&index - len, &index);
            Ok((axis, device.eval((cycles.cast::<f64>() / len as f64).cast::<F>())?.into_expr()))
        };
        Ok(Self { axes: axes.transformed().map(along).collect::<Result<_>>()? })
    }

    /// The frequency along one of the filtered axes: NumPy's `fftfreq`, or `rfftfreq` on the halved axis.
    pub fn along(&self, axis: usize) -> Expr<'static, F> {
        match self.axes.iter().find(|(own, _)| *own == axis) {
            Some((_, frequencies)) => frequencies.clone(),
            None => Expr::new(Err(Error::new(ErrorKind::OutOfRange, format!("filter: axis {axis} is not filtered")))),
        }
    }

    /// |f|: the distance from frequency 0, over all the filtered axes.
    pub fn radius(&self) -> Expr<'static, F> {
        self.squared_radius().sqrt()
    }

    fn squared_radius(&self) -> Expr<'static, F> {
        self.axes.iter().map(|(_, f)| f * f).reduce(|sum, square| sum + square).expect("a transform has an axis")
    }
}

impl<F> fmt::Debug for Frequencies<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.axes.iter().map(|(axis, frequencies)| (axis, frequencies))).finish()
    }
}

impl Filter {
    fn gain<F: Component>(self, device: &Device, axes: &Axes) -> Result<Graph<'static>> {
        /// A frequency that equals the cutoff but for rounding is kept.
        const SLACK: f64 = 1.0 + 1e-14;
        let checked = |name: &str, value: f64| match value >= 0.0 && value.is_finite() {
            true => Ok(value),
            false => bail!(InvalidArgument, "filter: the {name} must be a finite number of 0 or more, not {value}"),
        };
        match self {
            Self::LowPass { cutoff } | Self::HighPass { cutoff } => {
                let bound = checked("cutoff", cutoff)?.powi(2) * SLACK;
                // In f64, so that the precision of the data does not change which frequencies pass.
                let passes = Frequencies::<f64>::new(device, axes)?.squared_radius().less_equal(bound);
                if matches!(self, Self::LowPass { .. }) { passes } else { !passes }.into_graph()
            }
            Self::Gaussian { sigma } => {
                // Kept finite, or frequency 0 would give NaN.
                let rate = (-2.0 * (PI * checked("sigma", sigma)?).powi(2)).max(f32::MIN.into());
                (Frequencies::<F>::new(device, axes)?.squared_radius() * crate::cast::<f64, F>(rate)).exp().into_graph()
            }
            Self::Ramp => Frequencies::<F>::new(device, axes)?.radius().into_graph(),
        }
    }
}

macro_rules! filters {
    ($($T:ty),+) => {$(
        impl<S: Access, F: Component, D: Dimension> ArrayBase<S, $T, D> {
            /// Multiplies the spectrum over `axes` by a filter's gain. The array is taken to repeat, so
            /// pad it first to keep opposite edges apart.
            pub fn filter(&self, axes: &[usize], filter: Filter) -> Result<Array<$T, D>> {
                apply(self.view().into_any(), axes, |axes| filter.gain::<F>(self.device(), axes))
            }

            /// The same with any expression as the gain, which may be real, complex or a mask:
            /// `a.filter_with(&[0, 1], |f| (f.radius() * -4.0).exp())`.
            pub fn filter_with<'a, G, E: IntoExpr<'a, G>>(
                &self,
                axes: &[usize],
                gain: impl FnOnce(&Frequencies<F>) -> E,
            ) -> Result<Array<$T, D>> {
                let gain = |axes: &Axes| gain(&Frequencies::new(self.device(), axes)?).into_expr().into_graph();
                apply(self.view().into_any(), axes, gain)
            }
        }
    )+};
}

filters!(F, Complex<F>);

impl<S: Access, D: Dimension> ArrayBase<S, Untyped, D> {
    /// Multiplies the spectrum over `axes` by a filter's gain. Integers and halves give f32.
    pub fn filter(&self, axes: &[usize], filter: Filter) -> Result<Array<Untyped, D>> {
        let source = self.view().into_any();
        match self.dtype().part_type() {
            DType::F64 => apply(source, axes, |axes| filter.gain::<f64>(self.device(), axes)),
            DType::F32 => apply(source, axes, |axes| filter.gain::<f32>(self.device(), axes)),
            _ => source.cast::<f32>().eval()?.filter(axes, filter).map(Array::retyped),
        }
    }
}

fn apply<'a, T, D>(
    source: AnyView<'_>,
    axes: &[usize],
    gain: impl FnOnce(&Axes) -> Result<Graph<'a>>,
) -> Result<Array<T, D>> {
    let axes = Axes::new("filter", source.shape(), axes, !source.dtype().is_complex())?;
    let (gain, shape, dtype) = (gain(&axes)?, axes.spectrum_shape(), source.dtype().complex_type());
    if !broadcasts_to(gain.shape(), &shape) {
        let (gain, shape) = (ShapeText(gain.shape()), ShapeText(&shape));
        bail!(Shape, "filter: a gain of shape {gain} does not fit a spectrum of shape {shape}");
    }
    let (gain, mut spectrum, identity) = (gain.cast(dtype)?, axes.forward(&source, Norm::Backward)?, Identity::new());
    let old = Graph::leaf(Origin::Destination(identity), spectrum.layout.clone(), dtype);
    spectrum.store(old.binary(BinaryOp::Mul, gain)?, Some(identity))?;
    axes.inverse_of_own(spectrum).map(Array::retyped)
}
