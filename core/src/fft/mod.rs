//! Fourier transforms with NumPy's conventions, and what is built on them.

mod axes;
pub(crate) mod filter;
mod lengths;
mod lines;
pub(crate) mod options;
mod pass;
mod shift;
mod tables;

use ndarray::{Dimension, IntoDimension};
use num_complex::Complex;

use self::axes::{Axes, check_axes};
use self::options::{FftOptions, Norm, Transform};
use crate::access::Access;
use crate::error::{Result, bail};
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, Component};

impl<S: Access, F: Component, D: Dimension> ArrayBase<S, Complex<F>, D> {
    /// The discrete Fourier transform over some `axes`, of any lengths. It is not scaled.
    pub fn fft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        self.fft_with(axes, &FftOptions::new())
    }

    /// The inverse of [`fft`](Self::fft), which divides by the number of elements in one transform.
    pub fn ifft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        self.ifft_with(axes, &FftOptions::new())
    }

    /// The inverse of [`rfft`](ArrayBase::rfft). `len` is the real length of the last of `axes`, since an even
    /// length and the next odd one have spectra of one shape. The spectrum is left as it is.
    pub fn irfft(&self, axes: &[usize], len: usize) -> Result<Array<F, D>> {
        let mut shape = Shape::from_slice(self.shape());
        if let Some(halved) = axes.last().and_then(|&axis| shape.get_mut(axis)) {
            *halved = len;
        }
        to_real(&self.view().into_any(), axes, &shape).map(Array::retyped)
    }

    /// [`fft`](Self::fft) over all axes.
    pub fn fftn(&self) -> Result<Array<Complex<F>, D>> {
        self.fft(&self.all_axes())
    }

    /// [`ifft`](Self::ifft) over all axes.
    pub fn ifftn(&self) -> Result<Array<Complex<F>, D>> {
        self.ifft(&self.all_axes())
    }

    /// [`irfft`](Self::irfft) over all axes, to a real array of this `shape`.
    pub fn irfftn(&self, shape: impl IntoDimension) -> Result<Array<F, D>> {
        let shape = shape.into_dimension();
        to_real(&self.view().into_any(), &(0..shape.ndim()).collect::<Shape>(), shape.slice()).map(Array::retyped)
    }

    /// [`fft`](Self::fft) with other lengths or another scale.
    pub fn fft_with(&self, axes: &[usize], options: &FftOptions) -> Result<Array<Complex<F>, D>> {
        transform(Transform::Forward, self.view().into_any(), axes, options).map(Array::retyped)
    }

    /// [`ifft`](Self::ifft) with other lengths or another scale.
    pub fn ifft_with(&self, axes: &[usize], options: &FftOptions) -> Result<Array<Complex<F>, D>> {
        transform(Transform::Inverse, self.view().into_any(), axes, options).map(Array::retyped)
    }

    /// [`irfft`](Self::irfft) with other lengths or another scale. With no lengths, the last of `axes` gets an even one.
    pub fn irfft_with(&self, axes: &[usize], options: &FftOptions) -> Result<Array<F, D>> {
        transform(Transform::ToReal, self.view().into_any(), axes, options).map(Array::retyped)
    }
}

impl<S: Access, F: Component, D: Dimension> ArrayBase<S, F, D> {
    /// The discrete Fourier transform over some `axes`, without its redundant half: of the n elements along the
    /// last of `axes`, n / 2 + 1 are left. It is not scaled.
    pub fn rfft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        self.rfft_with(axes, &FftOptions::new())
    }

    /// [`rfft`](Self::rfft) over all axes.
    pub fn rfftn(&self) -> Result<Array<Complex<F>, D>> {
        self.rfft(&self.all_axes())
    }

    /// [`rfft`](Self::rfft) with other lengths or another scale.
    pub fn rfft_with(&self, axes: &[usize], options: &FftOptions) -> Result<Array<Complex<F>, D>> {
        transform(Transform::FromReal, self.view().into_any(), axes, options).map(Array::retyped)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    fn all_axes(&self) -> Shape {
        (0..self.ndim()).collect()
    }
}

pub(crate) fn transform(
    way: Transform,
    mut input: AnyView<'_>,
    axes: &[usize],
    options: &FftOptions,
) -> Result<AnyArray> {
    let name = match way {
        Transform::Forward => "fft",
        Transform::Inverse => "ifft",
        Transform::FromReal => "rfft",
        Transform::ToReal => "irfft",
    };
    let mut shape = Shape::from_slice(input.shape());
    check_axes(name, &shape, axes)?;
    match (&options.lengths, axes.last()) {
        (Some(lengths), _) if lengths.len() != axes.len() => {
            bail!(InvalidArgument, "{name}: the axes {axes:?} need a length each, but the lengths are {lengths:?}")
        }
        (Some(lengths), _) => axes.iter().zip(lengths).for_each(|(&axis, &len)| shape[axis] = len),
        (None, Some(&halved)) if way == Transform::ToReal => shape[halved] = 2 * shape[halved].saturating_sub(1),
        (None, _) => {}
    }
    let axes = Axes::new(name, &shape, axes, matches!(way, Transform::FromReal | Transform::ToReal))?;
    let wanted = if way == Transform::ToReal { axes.spectrum_shape() } else { shape };
    input.layout.shape.iter_mut().zip(&wanted).for_each(|(len, &wanted)| *len = wanted.min(*len));
    let padded = (input.shape() != &wanted[..]).then(|| input.resized(&wanted)).transpose()?;
    let input = padded.as_ref().map_or_else(|| input.view(), AnyArray::view);
    match way {
        Transform::Forward | Transform::FromReal => axes.forward(&input, options.norm),
        Transform::Inverse | Transform::ToReal => axes.inverse(&input, options.norm),
    }
}

/// It neither cuts nor pads the spectrum.
fn to_real(spectrum: &AnyView<'_>, axes: &[usize], shape: &[usize]) -> Result<AnyArray> {
    let axes = Axes::new("irfft", shape, axes, true)?;
    let wanted = axes.spectrum_shape();
    if spectrum.shape() != &wanted[..] {
        let [real, wanted, own] = [shape, &wanted, spectrum.shape()].map(ShapeText);
        bail!(Shape, "irfft: a real array of shape {real} has a spectrum of shape {wanted}, not {own}");
    }
    axes.inverse(spectrum, Norm::Backward)
}
