//! NumPy's `fft` module.

use super::node::Tensor;
use super::views::resolved;
use crate::error::{Result, bail};
use crate::fft::options::Transform;
use crate::fft::transform;
use crate::ir::{BinaryOp, CompareOp, Composite};
use crate::{DType, Device, FftOptions, Norm};

impl Tensor {
    /// A transform over some axes, each cut or padded to its length if there are lengths.
    pub fn fft(&self, kind: Transform, axes: &[isize], lengths: Option<&[usize]>, norm: Norm) -> Result<Self> {
        let (axes, complex) = (resolved("fft", axes, self.shape())?, self.dtype().complex_type());
        let input = self.cast(if kind == Transform::FromReal { complex.part_type() } else { complex })?;
        if axes.is_empty() && matches!(kind, Transform::Forward | Transform::Inverse) {
            return input.astype(complex);
        }
        let options = lengths.into_iter().fold(FftOptions::new().norm(norm), FftOptions::lengths);
        Self::with_views(&[&input], |views| transform(kind, views[0].clone(), &axes, &options)).map(Self::from)
    }

    /// `hfft`, the real spectrum of a Hermitian signal, or its inverse.
    pub fn hermitian_fft(&self, is_inverse: bool, axis: isize, length: Option<usize>, norm: Norm) -> Result<Self> {
        let norm = match norm {
            Norm::Backward => Norm::Forward,
            Norm::Ortho => Norm::Ortho,
            Norm::Forward => Norm::Backward,
        };
        let lengths = length.as_ref().map(std::slice::from_ref);
        match is_inverse {
            true => self.fft(Transform::FromReal, &[axis], lengths, norm)?.composite(Composite::Conj),
            false => self.composite(Composite::Conj)?.fft(Transform::ToReal, &[axis], lengths, norm),
        }
    }

    /// Moves frequency 0 to the middle of some axes, or back.
    pub fn fftshift(&self, axes: &[isize], is_inverse: bool) -> Result<Self> {
        let half = |&axis: &usize| (self.shape()[axis] / 2) as isize * if is_inverse { -1 } else { 1 };
        self.roll(&resolved("fftshift", axes, self.shape())?.iter().map(half).collect::<Vec<_>>(), axes)
    }

    /// The frequencies of a transform of `len` samples that lie `spacing` apart, or of its half for a real signal.
    pub fn frequencies(device: &Device, len: usize, spacing: f64, is_half: bool, dtype: DType) -> Result<Self> {
        if len == 0 || !dtype.is_float() {
            bail!(InvalidArgument, "frequencies take a length above 0 and a float type, not {len} and {dtype}");
        }
        let mut cycles = Self::offsets(device, &[if is_half { len / 2 + 1 } else { len }])?;
        if !is_half {
            let is_positive = cycles.compare(CompareOp::Less, len.div_ceil(2) as i64)?;
            cycles = is_positive.select(&cycles, cycles.binary(BinaryOp::Sub, len as i64)?)?;
        }
        cycles.binary(BinaryOp::Mul, 1.0 / (len as f64 * spacing))?.cast(dtype)
    }
}
