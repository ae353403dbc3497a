//! Fourier transforms.

use super::buffer::Place;
use crate::DType;

/// The descriptor of [`ComputeBackend::fft`](crate::backend::ComputeBackend::fft). No kind of transform scales.
///
/// Both sides are `batch` blocks in C order with no gaps, aligned in their buffers for a complex element.
#[non_exhaustive]
pub struct Fft<'a> {
    /// Which transform.
    pub kind: FftKind,
    /// The precision: f32 or f64.
    pub dtype: DType,
    /// The 1 to 3 lengths of a block. Of the last one, n, the spectrum of a real block has n / 2 + 1.
    pub shape: &'a [usize],
    /// The number of blocks.
    pub batch: usize,
    /// What to transform. Between complex blocks it may be the destination itself; otherwise they do not overlap.
    pub source: Place<'a>,
    /// Where the result goes.
    pub destination: Place<'a>,
}

/// A kind of Fourier transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FftKind {
    /// Complex to complex, by exp(-2πi·jk/n).
    Forward,
    /// Complex to complex, by exp(2πi·jk/n).
    Inverse,
    /// Forward, to the first half of the spectrum.
    RealToComplex,
    /// Inverse, from the first half of the spectrum, which the backend may overwrite. Once the other axes are
    /// done, the imaginary parts at the last axis's frequencies 0 and n / 2 count as zero.
    ComplexToReal,
}
