//! Expressions in kernels: what is compiled in, and what is passed at launch. `evaluate.cuh` is the other half.

mod function;
mod shifts;
mod source;
mod trace;

use smallvec::SmallVec;
use twinpath_core::backend::{Evaluation, Fold, Op, Source, Table};
use twinpath_core::{DType, Result, Scalar};

pub(crate) use self::function::{butterflies, unsupported};
use self::shifts::{FEWEST_SHIFTED, MOST_STEPS, Shift, View};

/// A kernel's one argument: a struct of 64-bit fields.
pub type Words = SmallVec<[u64; 16]>;

/// The bytes that one instruction can load or store.
pub(crate) const WIDEST_ACCESS: usize = 16;

/// Past this many steps a kernel is bound by arithmetic, and unrolling it would only slow the compiler.
const LONG_PROGRAM: usize = 48;

/// The most that 32 bits count. It leaves room for a grid to overshoot the last position.
const NARROW: usize = (1 << 31) - (1 << 20);

/// Everything about an expression that is compiled in. Sizes, strides, addresses and scalar values are not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    steps: SmallVec<[(Op, DType); 8]>,
    /// In the order of the words: the destination if there is one, then the inputs.
    operands: SmallVec<[Reach; 4]>,
    axes: Axes,
    first_word: usize,
    /// The words of the tables follow those of the operands, and then come the scalars.
    tables: usize,
    /// Whether positions or offsets need 64 bits.
    wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Axes {
    rank: u8,
    /// How many of them a row counts over.
    kept: u8,
    /// The one that packs run along.
    packed: u8,
}

/// How a kernel gets at an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Reach {
    role: Role,
    access: Access,
    /// The first operand that has the same strides. Only that one has words for them.
    strides_of: u16,
    /// A bit for each axis whose stride is 0.
    idle: u64,
    shift: Option<Shift>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Role {
    Written,
    Read,
    /// Its packs are read once each, by a kernel that writes little.
    Streamed,
    Counted,
    Total,
}

/// How an operand changes along the axis of the packs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Access {
    Dense,
    Constant,
    Strided,
}

#[derive(Clone, Copy)]
struct Accessed<'a> {
    role: Role,
    address: usize,
    dtype: DType,
    strides: &'a [isize],
}

impl Accessed<'_> {
    fn is_memory(&self) -> bool {
        !matches!(self.role, Role::Counted | Role::Total)
    }

    fn span(&self, shape: &[usize]) -> usize {
        self.strides.iter().zip(shape).map(|(stride, len)| stride.unsigned_abs() * (len - 1)).sum()
    }

    /// How packs of `width` along an axis reach this operand, if they can at full speed.
    fn access(&self, axis: usize, width: usize) -> Option<Access> {
        // Widths and sizes are powers of two, and a division would show in the time of a launch.
        let aligned = || {
            let is_aligned =
                |(other, stride): (usize, &isize)| other == axis || stride.unsigned_abs() & (width - 1) == 0;
            self.address & (width * self.dtype.size() - 1) == 0 && self.strides.iter().enumerate().all(is_aligned)
        };
        match self.strides[axis] {
            0 => Some(Access::Constant),
            1 if !self.is_memory() || aligned() => Some(Access::Dense),
            _ => (width == 1 || !self.is_memory()).then_some(Access::Strided),
        }
    }
}

/// An expression and the memory that it touches.
pub(crate) struct Expression<'a> {
    shape: &'a [usize],
    steps: SmallVec<[(Op, DType); 8]>,
    operands: SmallVec<[Accessed<'a>; 4]>,
    scalars: &'a [Scalar],
    tables: &'a [Table<'a>],
    axes: Axes,
    /// Whether the kernel writes about as much as it reads.
    has_output: bool,
    /// For each operand, or for none.
    shifts: Vec<Option<Shift>>,
}

impl<'a> Expression<'a> {
    /// A destination is an address and its strides.
    pub(crate) fn new(evaluation: &Evaluation<'a>, destination: Option<(usize, &'a [isize])>) -> Result<Self> {
        let mut operands = SmallVec::new();
        if let Some((address, strides)) = destination {
            operands.push(Accessed { role: Role::Written, address, dtype: evaluation.dtype(), strides });
        }
        for input in evaluation.inputs {
            let (role, address) = match input.source {
                Source::Array(place) | Source::Destination(place) => (Role::Read, place.address()),
                Source::Offset => (Role::Counted, 0),
                Source::Total => (Role::Total, 0),
                _ => return Err(unsupported("this kind of input")),
            };
            operands.push(Accessed { role, address, dtype: input.dtype, strides: input.strides });
        }
        let mut steps = SmallVec::new();
        evaluation.steps.iter().for_each(|step| steps.push((step.op, step.dtype)));
        let Evaluation { shape, scalars, tables, .. } = *evaluation;
        let axes = Axes { rank: shape.len() as u8, kept: 0, packed: shape.len() as u8 - 1 };
        Ok(Self {
            shape,
            steps,
            operands,
            scalars,
            tables,
            axes,
            has_output: destination.is_some(),
            shifts: Vec::new(),
        })
    }

    /// Has positions found by a row, over the first `kept` axes, and a column. Packs run along one or the other.
    pub(crate) fn in_rows(mut self, kept: usize, packs_are_of_rows: bool) -> Self {
        self.axes.kept = kept as u8;
        if packs_are_of_rows {
            self.axes.packed = kept as u8 - 1;
        }
        self
    }

    /// For a kernel that stores a value for each position by its own means.
    pub(crate) fn with_output(self) -> Self {
        Self { has_output: true, ..self }
    }

    /// Has packs run along the second-last axis, and share their loads, if the operands allow it and it is worth it.
    pub(crate) fn share_shifted_loads(&mut self) -> bool {
        let reach = |operand: &Accessed<'_>| {
            let beyond: usize = operand.strides.iter().rev().take(3).map(|stride| stride.unsigned_abs()).sum();
            operand.span(self.shape) + 2 * MOST_STEPS * beyond
        };
        if self.operands.len() <= FEWEST_SHIFTED || self.operands.iter().any(|operand| reach(operand) > NARROW) {
            return false;
        }
        let view = |&Accessed { role, address, dtype, strides }: &Accessed<'a>| {
            (role == Role::Read).then_some(View { address, dtype, strides })
        };
        let Some(shifts) = shifts::find(self.operands.iter().map(view)) else { return false };
        (self.shifts, self.axes.packed) = (shifts, self.axes.rank - 2);
        true
    }

    pub(crate) fn positions(&self) -> usize {
        self.shape.iter().product()
    }

    /// About the instructions that a position takes.
    pub(crate) fn cost(&self) -> usize {
        let cost = |&(op, dtype): &(Op, DType)| match op {
            Op::Unary(op, _) => op.cost(dtype),
            Op::Binary(op, ..) => op.cost(dtype),
            _ => 1,
        };
        self.steps.iter().map(cost).sum()
    }

    pub(crate) fn look_ups(&self) -> usize {
        self.steps.iter().filter(|(op, _)| matches!(op, Op::Load(..))).count()
    }

    pub(crate) fn is_long(&self) -> bool {
        self.cost() > LONG_PROGRAM
    }

    fn is_shared(&self, operand: &Accessed<'_>) -> bool {
        operand.strides.iter().zip(self.shape).any(|(&stride, &len)| stride == 0 && len > 1)
    }

    /// The operands that a step along the axis of the packs reads or writes.
    fn moving(&self) -> impl Iterator<Item = &Accessed<'a>> + Clone {
        self.operands
            .iter()
            .filter(|operand| operand.is_memory() && operand.strides[usize::from(self.axes.packed)] != 0)
    }

    /// The bytes that a position moves between the memory and the caches, and at least 1. Shifted views of one array,
    /// as in a stencil, count once.
    pub(crate) fn bytes_per_position(&self) -> usize {
        let is_near = |own: &Accessed<'_>, other: &Accessed<'_>| {
            let line = own.strides[0].unsigned_abs() * own.dtype.size();
            own.role == other.role && own.strides == other.strides && own.address.abs_diff(other.address) <= 4 * line
        };
        let is_new =
            |&(index, own): &(usize, &Accessed<'_>)| !self.moving().take(index).any(|other| is_near(own, other));
        self.moving().enumerate().filter(is_new).map(|(_, operand)| operand.dtype.size()).sum::<usize>().max(1)
    }

    /// How many neighbouring positions a thread should take as a pack: up to `most`, or 1 if alignment forbids it.
    /// `may_end_early` allows a last pack that is not whole, where there is only one.
    pub(crate) fn width(&self, most: usize, may_end_early: bool) -> usize {
        let axis = usize::from(self.axes.packed);
        let width = most.min(WIDEST_ACCESS / self.moving().map(|operand| operand.dtype.size()).max().unwrap_or(1));
        let divides = self.shape[axis].is_multiple_of(width) || (may_end_early && self.shape[axis] == self.positions());
        if divides && self.operands.iter().all(|operand| operand.access(axis, width).is_some()) { width } else { 1 }
    }

    /// Appends what is passed, and gives what is compiled. `width` comes from [`width`](Self::width).
    pub(crate) fn pass(self, width: usize, words: &mut Words) -> Signature {
        let wide = self.positions() > NARROW || self.operands.iter().any(|operand| operand.span(self.shape) > NARROW);

        // `push` is several times quicker than `extend` for so few items.
        let first_word = words.len();
        words.push(self.positions() as u64);
        for &len in &self.shape[1..] {
            words.extend_from_slice(&divider(len as u64, if wide { 64 } else { 32 }));
        }
        let (mut operands, streams) = (SmallVec::new(), width > 1 && !self.has_output);
        for (index, operand) in self.operands.iter().enumerate() {
            let strides_of = self.operands.iter().position(|other| other.strides == operand.strides).unwrap_or(index);
            let idle = operand.strides.iter().rev().fold(0, |idle, &stride| idle << 1 | u64::from(stride == 0));
            let is_streamed = streams && operand.role == Role::Read && !self.is_shared(operand);
            // Packs across rows were not checked for alignment.
            let is_sound = |access: &Access| self.shifts.is_empty() || *access == Access::Constant;
            let access = operand.access(self.axes.packed.into(), width).filter(is_sound).unwrap_or(Access::Strided);
            let role = if is_streamed { Role::Streamed } else { operand.role };
            let shift = self.shifts.get(index).copied().flatten();
            operands.push(Reach { role, access, strides_of: strides_of as u16, idle, shift });
            words.push(operand.address as u64);
            if strides_of == index {
                operand.strides.iter().for_each(|&stride| words.push(stride as u64));
            }
        }
        self.tables.iter().for_each(|table| words.extend_from_slice(&[table.place.address() as u64, table.len as u64]));
        self.scalars.iter().for_each(|&scalar| words.push(word_of(scalar)));
        Signature { steps: self.steps, operands, axes: self.axes, first_word, tables: self.tables.len(), wide }
    }
}

/// The divisor, a multiplier and a shift, such that `n / divisor == (high_half(n * multiplier) + n) >> shift`.
pub(crate) fn divider(divisor: u64, bits: u32) -> [u64; 3] {
    let shift = divisor.next_power_of_two().ilog2();
    let excess = u128::from((1 << shift) - divisor);
    [divisor, ((excess << bits) / u128::from(divisor) + 1) as u64, shift.into()]
}

pub(crate) fn word_of(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16(value) => value.to_bits().into(),
        Scalar::BF16(value) => value.to_bits().into(),
        Scalar::F32(value) => value.to_bits().into(),
        Scalar::F64(value) => value.to_bits(),
        integer => integer.cast(),
    }
}

pub(crate) fn fold_name(fold: Fold) -> &'static str {
    match fold {
        Fold::Sum => "Fold::SUM",
        Fold::Product => "Fold::PRODUCT",
        Fold::Min => "Fold::MIN",
        Fold::Max => "Fold::MAX",
        Fold::ArgMin => "Fold::ARG_MIN",
        Fold::ArgMax => "Fold::ARG_MAX",
        Fold::Squares => "Fold::SQUARES",
        Fold::Moments => "Fold::MOMENTS",
    }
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
