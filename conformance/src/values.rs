//! Test data. It is held as [`Scalar`]s, so that one body serves every element type.

use twinpath_core::{AnyArray, AnyView, DType, Device, Result, Scalar, bf16, f16, with_element};

/// Lengths on both sides of a vector load, a warp, the lanes of a leaf, a leaf and a block of work.
pub(crate) const LENGTHS: &[usize] = &[
    1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 257, 1023, 1025, 4095, 4096, 4097, 8191, 8192,
    8193, 12_289, 70_001,
];

/// Enough terms for three levels of leaves, with a ragged end on each.
pub(crate) const THREE_LEVELS: usize = 4096 * 4096 + 2 * 4096 + 5;

#[inline(always)]
pub(crate) fn bits_of(value: Scalar) -> u64 {
    match value {
        Scalar::F16(value) => value.to_bits().into(),
        Scalar::BF16(value) => value.to_bits().into(),
        Scalar::F32(value) => value.to_bits().into(),
        Scalar::F64(value) => value.to_bits(),
        integer => integer.cast::<u64>() & u64::MAX >> (64 - 8 * integer.dtype().size()),
    }
}

/// The value that the low bits spell.
pub(crate) fn from_bits(dtype: DType, bits: u64) -> Scalar {
    match dtype {
        DType::Bool => Scalar::Bool(bits & 1 == 1),
        DType::F16 => f16::from_bits(bits as u16).into(),
        DType::BF16 => bf16::from_bits(bits as u16).into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        DType::F64 => f64::from_bits(bits).into(),
        integer => Scalar::U64(bits).cast_to(integer),
    }
}

/// The values at which operations have their special cases.
pub(crate) fn awkward(dtype: DType) -> Vec<Scalar> {
    let width = 8 * dtype.size() as u64;
    let sign = 1 << (width - 1);
    let magnitudes = if dtype.is_float() {
        let bits = |value: f64| bits_of(Scalar::F64(value).cast_to(dtype));
        let (one, infinity) = (bits(1.0), bits(f64::INFINITY));
        let least_normal = bits(2.0) - one;
        let mut list = vec![0, 1, 3, least_normal - 1, least_normal, one - 1, one, one + 1];
        list.extend([infinity - 1, infinity, infinity + 1, sign - 1]);
        list.extend([0.1, 0.5, 1.5, 2.0, 2.5, 3.0, 255.5, 1e4].map(bits));
        list
    } else {
        vec![0, 1, 2, 3, 7, 10, width - 1, width, width + 1, 32, 64, 100, 1 << (width / 2), sign - 1, sign]
    };
    let negated = |bits: u64| if dtype.is_float() { bits | sign } else { bits.wrapping_neg() };
    magnitudes.into_iter().flat_map(|bits| [bits, negated(bits)]).map(|bits| from_bits(dtype, bits)).collect()
}

/// What fills a destination beforehand: NaN for a float, so that it spoils any sum that reads it.
pub(crate) fn poison(dtype: DType) -> Scalar {
    if dtype.is_float() { Scalar::F32(f32::NAN).cast_to(dtype) } else { from_bits(dtype, 0xA5A5_A5A5_A5A5_A5A5) }
}

/// SplitMix64: quick enough for millions of elements, and the same in every version.
pub(crate) struct Noise(u64);

impl Noise {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub(crate) fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    /// Uniform from 0 to 1.
    pub(crate) fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Of either sign and of many sizes below 128, so that a sum in any other order has other bits.
    pub(crate) fn term(&mut self) -> f64 {
        (self.unit() - 0.5) * f64::from(2 << self.below(8))
    }

    /// Finite floats whose sums stay finite, or integers of any size.
    pub(crate) fn terms(&mut self, dtype: DType, len: usize) -> Vec<Scalar> {
        (0..len).map(|_| self.tame(dtype)).collect()
    }

    /// Ordinary values, with awkward ones and arbitrary bits among them.
    pub(crate) fn mixed(&mut self, dtype: DType, len: usize) -> Vec<Scalar> {
        let awkward = awkward(dtype);
        let value = |_| match self.below(8) {
            0 => awkward[self.below(awkward.len())],
            1 => from_bits(dtype, self.bits()),
            2 | 3 => Scalar::F64(self.term()).cast_to(dtype),
            _ => self.tame(dtype),
        };
        (0..len).map(value).collect()
    }

    fn tame(&mut self, dtype: DType) -> Scalar {
        if dtype.is_float() { Scalar::F64(self.term()).cast_to(dtype) } else { from_bits(dtype, self.bits()) }
    }
}

/// Makes a vector of values that are all of `dtype`.
pub(crate) fn upload(device: &Device, dtype: DType, values: &[Scalar]) -> Result<AnyArray> {
    with_element!(dtype, T => Ok(device.upload(&typed::<T>(values))?.into_any()))
}

pub(crate) fn download(array: AnyView<'_>) -> Result<Vec<Scalar>> {
    with_element!(array.dtype(), T => Ok(array.into_typed::<T>()?.to_vec()?.into_iter().map(Scalar::from).collect()))
}

pub(crate) fn typed<T: twinpath_core::Element>(values: &[Scalar]) -> Vec<T> {
    values.iter().map(|value| value.cast()).collect()
}
