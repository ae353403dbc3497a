//! What NumPy's transforms take beside their axes.

use crate::layout::Shape;

/// The kinds of transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// `fft`.
    Forward,
    /// `ifft`.
    Inverse,
    /// `rfft`.
    FromReal,
    /// `irfft`.
    ToReal,
}

/// Which direction of a transform divides by its number of elements, n.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Both divide by √n.
    Ortho,
    /// The forward one.
    Forward,
}

/// The lengths and the scale of a transform: `FftOptions::new().lengths(&[1024]).norm(Norm::Ortho)`.
#[derive(Clone, Debug, Default)]
pub struct FftOptions {
    pub(super) lengths: Option<Shape>,
    pub(super) norm: Norm,
}

impl FftOptions {
    /// The array's own lengths, and [`Norm::Backward`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The length of the signal along each transformed axis, in their order. The input is cut, or extended with zeros.
    #[must_use]
    #[doc(alias = "n", alias = "s")]
    pub fn lengths(self, lengths: &[usize]) -> Self {
        Self { lengths: Some(Shape::from_slice(lengths)), ..self }
    }

    /// Sets the scale.
    #[must_use]
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }
}

impl Norm {
    /// The factor for one axis.
    pub(super) fn scale(self, len: usize, is_inverse: bool) -> f64 {
        match (self, is_inverse) {
            (Self::Ortho, _) => 1.0 / (len as f64).sqrt(),
            (Self::Backward, true) | (Self::Forward, false) => 1.0 / len as f64,
            (Self::Backward, false) | (Self::Forward, true) => 1.0,
        }
    }
}
