//! Fourier transforms with NumPy's conventions, and what is built on them.

mod axes;
pub(crate) mod filter;
mod shift;

use ndarray::{Dimension, IntoDimension};
use num_complex::Complex;

use self::axes::Axes;
use crate::access::Access;
use crate::backend::{BinaryOp, Fft, FftKind, Place};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, Component};

impl<S: Access, F: Component, D: Dimension> ArrayBase<S, Complex<F>, D> {
    /// The discrete Fourier transform over 1 to 3 `axes`, of any lengths. It is not scaled.
    pub fn fft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        let axes = Axes::new("fft", self.shape(), axes, false)?;
        axes.restore(forward(axes.moved_last(self)?, &axes)?)
    }

    /// The inverse of [`fft`](Self::fft), which divides by the number of elements in one transform.
    pub fn ifft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        self.inverse(&Axes::new("ifft", self.shape(), axes, false)?)
    }

    /// The inverse of [`rfft`](ArrayBase::rfft). `len` is the real length of the last of `axes`, since an even
    /// length and the next odd one have spectra of one shape. The spectrum is left as it is.
    pub fn irfft(&self, axes: &[usize], len: usize) -> Result<Array<F, D>> {
        let mut shape = Shape::from_slice(self.shape());
        if let Some(halved) = axes.last().and_then(|&axis| shape.get_mut(axis)) {
            *halved = len;
        }
        self.inverse(&Axes::new("irfft", &shape, axes, true)?)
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
        self.inverse(&Axes::new("irfft", shape.slice(), &(0..shape.ndim()).collect::<Shape>(), true)?)
    }

    fn inverse<T>(&self, axes: &Axes) -> Result<Array<T, D>> {
        let wanted = axes.spectrum_shape();
        if self.shape() != &wanted[..] {
            let [real, wanted, own] = [axes.shape(), &wanted, self.shape()].map(ShapeText);
            bail!(Shape, "irfft: a real array of shape {real} has a spectrum of shape {wanted}, not {own}");
        }
        // One pass scales, and makes the copy that the backend overwrites.
        let scale = axes.inverse_scale(F::DTYPE).cast(self.dtype())?;
        axes.restore(inverse(Graph::view(axes.moved_last(self)?).binary(BinaryOp::Mul, scale)?.eval()?, axes)?)
    }
}

impl<S: Access, F: Component, D: Dimension> ArrayBase<S, F, D> {
    /// The discrete Fourier transform over 1 to 3 `axes`, without its redundant half: of the n elements along the
    /// last of `axes`, n / 2 + 1 are left. It is not scaled.
    pub fn rfft(&self, axes: &[usize]) -> Result<Array<Complex<F>, D>> {
        let axes = Axes::new("rfft", self.shape(), axes, true)?;
        axes.restore(forward(axes.moved_last(self)?, &axes)?)
    }

    /// [`rfft`](Self::rfft) over all axes.
    pub fn rfftn(&self) -> Result<Array<Complex<F>, D>> {
        self.rfft(&self.all_axes())
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    fn all_axes(&self) -> Shape {
        (0..self.ndim()).collect()
    }
}

/// The transformed axes are last, in the source and in the result.
fn forward(source: AnyView<'_>, axes: &Axes) -> Result<AnyArray> {
    let is_ready = source.is_contiguous() && (!axes.is_real || source.layout.offset % 2 == 0);
    let copy = if is_ready { None } else { Some(source.to_array()?) };
    let kind = if axes.is_real { FftKind::RealToComplex } else { FftKind::Forward };
    match copy {
        Some(copy) if !axes.is_real => run(kind, axes, copy.place(), &copy).map(|()| copy),
        copy => {
            let spectrum =
                source.device().uninit(source.dtype().complex_type(), &axes.ordered(&axes.spectrum_shape()))?;
            run(kind, axes, copy.as_ref().map_or(source.place(), AnyArray::place), &spectrum).map(|()| spectrum)
        }
    }
}

/// The same the other way, from a spectrum in C order that is scaled already.
fn inverse(spectrum: AnyArray, axes: &Axes) -> Result<AnyArray> {
    if !axes.is_real {
        return run(FftKind::Inverse, axes, spectrum.place(), &spectrum).map(|()| spectrum);
    }
    let real = spectrum.device().uninit(spectrum.dtype().part_type(), &axes.ordered(axes.shape()))?;
    run(FftKind::ComplexToReal, axes, spectrum.place(), &real).map(|()| real)
}

/// Nobody else can see `result` yet.
fn run(kind: FftKind, axes: &Axes, source: Place<'_>, result: &AnyArray) -> Result<()> {
    if result.is_empty() {
        return Ok(());
    }
    let (dtype, (batch, shape)) = (result.dtype().part_type(), axes.blocks());
    result.device().backend().fft(&Fft { kind, dtype, shape: &shape, batch, source, destination: result.place() })
}
