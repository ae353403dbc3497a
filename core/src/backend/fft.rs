//! Fourier transforms.

use super::buffer::{Place, StridedPlace};
use crate::DType;

/// The descriptor of [`ComputeBackend::fft`](crate::backend::ComputeBackend::fft): a batch of transforms along one axis,
/// each short enough for fast memory. The core builds all others from these.
///
/// A line of n complex numbers goes through these steps, whose arithmetic is that of
/// [`math::fourier`](crate::math::fourier):
/// 1. It is read, conjugated if `is_inverse`, multiplied by each of `before`, and filled up to n with +0.
/// 2. It passes a stage for each radix r, whose span s is the product of the radices before it. Butterfly j of n / r
///    takes the elements j + i·n / r, for i from 0 to r − 1. With k = j mod s, each but the first is multiplied by the
///    twiddle i·s + k, unless s is 1. Result i becomes element (j − k)·r + i·s + k.
/// 3. It is multiplied by each of `after`. Each part then becomes `fma(part, scale, +0)`, with the scale of an
///    imaginary part negated if `is_inverse`, and is written.
#[non_exhaustive]
pub struct Fft<'a> {
    /// The precision: f32 or f64.
    pub dtype: DType,
    /// Each is from 1 to 16. A line of their product holds at most [`LONGEST_BYTES`](Self::LONGEST_BYTES).
    pub radices: &'a [usize],
    /// As many contiguous complex numbers as a line has.
    pub twiddles: Place<'a>,
    /// The shape of the batch. Each array has these axes, and then that of the line.
    pub batch: &'a [usize],
    /// What to transform. A line is that of the destination itself, or overlaps none of them.
    pub source: Lines<'a>,
    /// Where the first elements of the result go.
    pub destination: Lines<'a>,
    /// Complex factors, for the `len` of the source.
    pub before: &'a [StridedPlace<'a>],
    /// Complex factors, for the `len` of the destination.
    pub after: &'a [StridedPlace<'a>],
    /// Whether the transform is by exp(2πi·jk/n), and the factors count as their conjugates.
    pub is_inverse: bool,
    /// It is rounded to the precision.
    pub scale: f64,
}

impl Fft<'_> {
    /// The most bytes in a line of complex numbers. Half of them fit in the shared memory of every GPU.
    pub const LONGEST_BYTES: usize = 128 << 10;

    /// The number of lines, and of elements in each.
    pub fn extent(&self) -> [usize; 2] {
        [self.batch, self.radices].map(|lens| lens.iter().product())
    }
}

/// One side of an [`Fft`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Lines<'a> {
    /// The stored elements.
    pub array: StridedPlace<'a>,
    /// The complex numbers that a line stands for, which are no more than the transform has.
    pub len: usize,
    /// How they are stored.
    pub form: Form,
}

impl Lines<'_> {
    /// The elements that a line has in memory.
    pub fn stored_len(&self) -> usize {
        if self.form == Form::Half { self.len / 2 + 1 } else { self.len }
    }
}

/// How a line of complex numbers is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// As they are.
    Complex,
    /// As their real parts. The imaginary ones read as +0.
    Real,
    /// Up to index len / 2, past which element len − k is the conjugate of k. Where the two are one, the imaginary part
    /// is read and written as +0.
    Half,
}
