//! Expressions in kernels: what is compiled in, and what is passed at launch. `evaluate.cuh` is the other half.

mod function;
mod source;
mod trace;

use smallvec::SmallVec;
use twinpath_core::backend::{Evaluation, Op, Source};
use twinpath_core::{DType, Error, ErrorKind, Result, Scalar};

use crate::kernel::Words;

/// A launch takes 4 KiB of arguments.
const MOST_WORDS: usize = 512;

/// Past this many steps a kernel is bound by arithmetic, and unrolling it would only slow the compiler.
const LONG_PROGRAM: usize = 48;

/// Everything about an expression that is compiled in. Sizes, strides, addresses and scalar values are not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    steps: SmallVec<[(Op, DType); 8]>,
    /// In the order of the words: the destination if there is one, then the inputs.
    operands: SmallVec<[(Role, Access); 8]>,
    rank: usize,
    words: usize,
    /// Whether positions or offsets need 64 bits.
    wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Role {
    Written,
    Read,
    ReadOnce,
    Overwritten,
    Counted,
}

/// How an operand changes along the last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Access {
    Dense,
    Constant,
    Strided,
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    role: Role,
    address: usize,
    dtype: DType,
    strides: &'a [isize],
}

impl Operand<'_> {
    /// How packs of `width` reach this operand, if they can at full speed.
    fn access(&self, width: usize) -> Option<Access> {
        let (&inner, outer) = self.strides.split_last()?;
        // Widths and sizes are powers of two, and a division would show in the time of a launch.
        let aligned = || {
            self.address & (width * self.dtype.size() - 1) == 0
                && outer.iter().all(|stride| stride.unsigned_abs() & (width - 1) == 0)
        };
        match inner {
            // Single elements all go one way, so that fewer kernels are compiled.
            _ if width == 1 || self.role == Role::Counted => Some(Access::Strided),
            0 => Some(Access::Constant),
            1 if aligned() => Some(Access::Dense),
            _ => None,
        }
    }
}

/// An expression and the memory that it touches.
pub(crate) struct Expression<'a> {
    shape: &'a [usize],
    steps: SmallVec<[(Op, DType); 8]>,
    operands: SmallVec<[Operand<'a>; 4]>,
    scalars: &'a [Scalar],
    destination: usize,
}

impl<'a> Expression<'a> {
    /// `strides` are the destination's, if it has an element for each position.
    pub(crate) fn new(evaluation: &Evaluation<'a>, destination: usize, strides: Option<&'a [isize]>) -> Result<Self> {
        let mut operands = SmallVec::new();
        if let Some(strides) = strides {
            operands.push(Operand { role: Role::Written, address: destination, dtype: evaluation.dtype(), strides });
        }
        for input in evaluation.inputs {
            let read = match (strides, input.strides) {
                // A map may start while the kernel before it is still writing.
                (Some(_), _) => Role::Overwritten,
                (None, [1]) => Role::ReadOnce,
                (None, _) => Role::Read,
            };
            let (role, address) = match input.source {
                Source::Array(place) => (read, place.address()),
                Source::Destination(place) => (Role::Overwritten, place.address()),
                Source::Offset => (Role::Counted, 0),
                _ => return Err(unsupported("this kind of input")),
            };
            operands.push(Operand { role, address, dtype: input.dtype, strides: input.strides });
        }
        let mut steps = SmallVec::new();
        evaluation.steps.iter().for_each(|step| steps.push((step.op, step.dtype)));
        Ok(Self { shape: evaluation.shape, steps, operands, scalars: evaluation.scalars, destination })
    }

    /// The elements of a contiguous array, to be reduced.
    pub(crate) fn row(address: usize, dtype: DType, len: &'a usize, destination: usize) -> Self {
        Self {
            shape: std::slice::from_ref(len),
            steps: SmallVec::from_slice(&[(Op::Input(0), dtype)]),
            operands: SmallVec::from_slice(&[Operand { role: Role::ReadOnce, address, dtype, strides: &[1] }]),
            scalars: &[],
            destination,
        }
    }

    pub(crate) fn positions(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn is_long(&self) -> bool {
        let cost = |&(op, dtype): &(Op, DType)| match op {
            Op::Unary(op, _) => op.cost(dtype),
            Op::Binary(op, ..) => op.cost(dtype),
            _ => 1,
        };
        self.steps.iter().map(cost).sum::<usize>() > LONG_PROGRAM
    }

    /// The sizes of the elements that a step along the last axis reads or writes.
    fn moving_sizes(&self) -> impl Iterator<Item = usize> {
        let moves = |operand: &&Operand<'_>| operand.role != Role::Counted && operand.strides.last() != Some(&0);
        self.operands.iter().filter(moves).map(|operand| operand.dtype.size())
    }

    /// The bytes of memory that a position touches, and at least 1.
    pub(crate) fn bytes_per_position(&self) -> usize {
        self.moving_sizes().sum::<usize>().max(1)
    }

    /// How many neighbouring positions a thread should take as a pack: up to `most`, or 1 if alignment forbids it.
    pub(crate) fn width(&self, most: usize) -> usize {
        let width = most.min(crate::kernel::WIDEST_ACCESS / self.moving_sizes().max().unwrap_or(1));
        let rows_divide = self.shape.len() == 1 || self.shape[self.shape.len() - 1].is_multiple_of(width);
        if rows_divide && self.operands.iter().all(|operand| operand.access(width).is_some()) { width } else { 1 }
    }

    /// Splits this into what is compiled and what is passed. `width` comes from [`width`](Self::width).
    pub(crate) fn split(self, width: usize) -> (Signature, Words) {
        // Leaves room for a grid to overshoot the last position.
        const NARROW: usize = (1 << 31) - (1 << 20);
        let reach = |operand: &Operand<'_>| -> usize {
            operand.strides.iter().zip(self.shape).map(|(stride, len)| stride.unsigned_abs() * (len - 1)).sum()
        };
        let wide = self.positions() > NARROW || self.operands.iter().any(|operand| reach(operand) > NARROW);

        let mut words = Words::from_slice(&[self.positions() as u64, self.destination as u64]);
        for &len in &self.shape[1..] {
            words.extend_from_slice(&divider(len as u64, if wide { 64 } else { 32 }));
        }
        // `push` is several times quicker than `extend` for so few items.
        let mut operands = SmallVec::new();
        for operand in &self.operands {
            operands.push((operand.role, operand.access(width).unwrap_or(Access::Strided)));
            words.push(operand.address as u64);
            operand.strides.iter().for_each(|&stride| words.push(stride as u64));
        }
        self.scalars.iter().for_each(|&scalar| words.push(word_of(scalar)));
        (Signature { steps: self.steps, operands, rank: self.shape.len(), words: words.len(), wide }, words)
    }
}

impl Signature {
    pub(crate) fn words_in_memory(&self) -> bool {
        self.words > MOST_WORDS
    }
}

/// The divisor, a multiplier and a shift, such that `n / divisor == (high_half(n * multiplier) + n) >> shift`.
pub(crate) fn divider(divisor: u64, bits: u32) -> [u64; 3] {
    let shift = divisor.next_power_of_two().ilog2();
    let excess = u128::from((1 << shift) - divisor);
    [divisor, ((excess << bits) / u128::from(divisor) + 1) as u64, shift.into()]
}

fn word_of(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16(value) => value.to_bits().into(),
        Scalar::BF16(value) => value.to_bits().into(),
        Scalar::F32(value) => value.to_bits().into(),
        Scalar::F64(value) => value.to_bits(),
        integer => integer.cast(),
    }
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the CUDA backend has no kernel for {what}"))
}

#[cfg(test)]
mod tests {
    use super::divider;

    #[test]
    fn the_divider_is_exact_up_to_the_top_bit() {
        for bits in [32, 64] {
            let top = u64::MAX >> (65 - bits);
            for divisor in [2, 3, 7, 641, 4096, 16381, top / 3, top - 1, top] {
                let [_, multiplier, shift] = divider(divisor, bits);
                for n in [0, 1, divisor - 1, divisor, top / divisor * divisor - 1, top / divisor * divisor, top] {
                    let high = ((u128::from(n) * u128::from(multiplier)) >> bits) as u64;
                    assert_eq!((high + n) >> shift, n / divisor, "{n} / {divisor} in {bits} bits");
                }
            }
        }
    }
}
