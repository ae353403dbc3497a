//! Choosing a loop and a register for each step.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use twinpath_core::backend::{Evaluation, Op, Step};
use twinpath_core::{DType, Result, Scalar};

use super::each::Loop;
use super::lookup::Lookup;
use super::loops;
use super::space::{InputKind, Space};
use crate::memory::{CACHE_LINE, STREAMING_BYTES};
use crate::simd::Simd;
use crate::strided::Strided;

/// Rows at least this long are not shared between blocks, so that they can be read in place.
const LONG_ROW: usize = 128;

/// The bytes in a register.
const REGISTER_BYTES: usize = 4096;

/// The same for a single loop, which has no values to pass on through the cache.
const SINGLE_LOOP_REGISTER_BYTES: usize = 32 << 10;

/// The same for several loops over main memory. Each loop reads only some of the arrays, so short blocks and
/// prefetching between the loops are what keeps them all moving.
const STREAMING_REGISTER_BYTES: usize = 1536;

/// An expression, ready to run over the blocks of a space.
pub(crate) struct BlockPlan<'a> {
    pub(super) space: &'a Space,
    pub(super) simd: Simd,
    pub(super) dtype: DType,
    /// The step whose values are wanted.
    pub(super) root: usize,
    /// The step that reads the totals of a reduction.
    pub(super) totals: Option<usize>,
    /// The most positions in a block.
    pub(super) block: usize,
    /// The size of all registers together.
    pub(super) register_bytes: usize,
    /// Fills the registers that all blocks share.
    pub(super) once: SmallVec<[Instruction; 4]>,
    pub(super) each_block: SmallVec<[Instruction; 12]>,
    /// The address and the element size of each array to prefetch.
    pub(super) streams: SmallVec<[(usize, usize); 4]>,
    /// Whether a large input lies in runs that are too far apart for the processor to foresee.
    pub(super) jumps: bool,
    /// The number of positions to prefetch before each loop.
    pub(super) prefetch_share: usize,
    /// The length of the rows, if blocks end where they do.
    row: Option<usize>,
    cost: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) action: Action,
    pub(super) step: usize,
    /// An offset in bytes.
    pub(super) register: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Fill(Scalar),
    /// An input that is packed throughout, and is used in place.
    Packed {
        address: usize,
        size: usize,
    },
    /// Uses an input in place where it is packed, else loads it.
    Read(usize),
    /// Copies an input into the register.
    Load(usize),
    /// An input with a short period. A block and one period more are loaded once, and each block starts within that.
    Repeat {
        input: usize,
        period: usize,
    },
    /// An input that is the same in every line. It stays loaded while tiles differ only in their lines.
    Hold(usize),
    Apply(Loop, [u16; 3]),
    Lookup(Lookup, u16),
}

/// How the positions will be cut up.
#[derive(Clone, Copy)]
pub(crate) enum Blocking<'a> {
    /// Into the plan's own [`blocks`](Plan::blocks), whose values are stored.
    Stored {
        /// Where they go, if that is to be prefetched.
        destination: Option<&'a Strided>,
    },
    /// The same, but another loop then reads the values.
    Folded,
    /// Into ranges of just this many positions.
    Fixed(usize),
    /// Into tiles of up to `most` positions, whose lines differ in the first `line_axes` axes.
    Tiles { most: usize, line_axes: usize },
}

/// Some of an evaluation's steps: those that `root` needs, back to the ones whose values are given with each block.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub(crate) root: usize,
    pub(crate) is_given: &'a [bool],
}

impl<'a> BlockPlan<'a> {
    pub(crate) fn new(
        simd: Simd,
        evaluation: &Evaluation<'_>,
        space: &'a Space,
        blocking: Blocking<'_>,
    ) -> Result<Self> {
        Self::of_part(simd, evaluation, space, blocking, Part { root: evaluation.steps.len() - 1, is_given: &[] })
    }

    pub(crate) fn of_part(
        simd: Simd,
        evaluation: &Evaluation<'_>,
        space: &'a Space,
        blocking: Blocking<'_>,
        Part { root, is_given }: Part<'_>,
    ) -> Result<Self> {
        let (steps, positions) = (&evaluation.steps[..=root], space.positions());
        let (destination, tile) = match blocking {
            Blocking::Stored { destination } => (destination, None),
            Blocking::Folded => (None, None),
            Blocking::Fixed(most) | Blocking::Tiles { most, .. } => (None, Some(most)),
        };
        let widest = steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let copies =
            space.inputs.iter().filter(|input| input.kind != InputKind::Array || !input.layout.is_packed(&space.shape));
        let loops = copies.count()
            + steps.iter().filter(|step| step.op.operands().next().is_some()).count()
            + usize::from(matches!(blocking, Blocking::Folded));
        let arrays = space.inputs.iter().filter(|input| input.kind == InputKind::Array).map(|input| &input.layout);
        let mut streams = SmallVec::new();
        if loops > 1 && tile.is_none() && positions.saturating_mul(widest * (space.inputs.len() + 1)) >= STREAMING_BYTES
        {
            let packed = arrays.chain(destination).filter(|array| array.is_packed(&space.shape));
            streams.extend(packed.map(|array| (array.address, array.size)));
        }
        let register_bytes = match loops {
            0 | 1 if evaluation.scalars.is_empty() => SINGLE_LOOP_REGISTER_BYTES,
            _ if streams.is_empty() => REGISTER_BYTES,
            _ => STREAMING_REGISTER_BYTES,
        };
        let block = tile.unwrap_or(register_bytes / widest).min(positions);
        // Values that are folded are copied into one run anyway, so only long rows are worth a block each.
        let long_row = if matches!(blocking, Blocking::Folded) { 4 * LONG_ROW } else { LONG_ROW };
        let jumps = positions >= STREAMING_BYTES / widest
            && space
                .largest()
                .is_some_and(|layout| layout.strides.last() == Some(&1) && !layout.is_packed(&space.shape));
        let mut plan = Self {
            space,
            simd,
            dtype: steps[root].dtype,
            root,
            totals: None,
            block,
            register_bytes: 0,
            once: SmallVec::new(),
            each_block: SmallVec::new(),
            streams,
            jumps,
            prefetch_share: block,
            row: space.shape[1..].last().copied().filter(|&columns| columns >= long_row && tile.is_none()),
            cost: steps.iter().map(cost).sum(),
        };

        let is_given = |index: usize| index < root && is_given.get(index) == Some(&true);
        // 0 for a step that is not needed.
        let mut last_reader: SmallVec<[usize; 16]> = smallvec![0; steps.len()];
        for (index, step) in steps.iter().enumerate().rev() {
            if (index == root || last_reader[index] > 0) && !is_given(index) {
                step.op.operands().for_each(|operand| last_reader[operand] = last_reader[operand].max(index));
            }
        }
        let register_size = (block * widest).next_multiple_of(CACHE_LINE);
        let mut is_uniform = SmallVec::<[bool; 16]>::new();
        // The register that each step gives back after its last reader.
        let mut borrowed: SmallVec<[Option<usize>; 16]> = smallvec![None; steps.len()];
        let mut free = SmallVec::<[usize; 16]>::new();
        for (index, step) in steps.iter().enumerate() {
            if matches!(step.op, Op::Input(input) if space.inputs[usize::from(input)].kind == InputKind::Total) {
                plan.totals = Some(index);
            }
            if plan.totals == Some(index) || is_given(index) || (index < root && last_reader[index] == 0) {
                is_uniform.push(false);
                continue;
            }
            let (action, uniform) = match step.op {
                Op::Load(table, offsets) => {
                    let lookup = Lookup::new(&evaluation.tables[usize::from(table)], steps[usize::from(offsets)].dtype);
                    (Action::Lookup(lookup, offsets), false)
                }
                Op::Scalar(scalar) => (Action::Fill(evaluation.scalars[usize::from(scalar)]), true),
                Op::Input(input) => plan.reading(input.into(), last_reader[index] == root, blocking),
                op => {
                    let (apply, operands) = loops::for_step(steps, index)?;
                    (Action::Apply(apply, operands), op.operands().all(|operand| is_uniform[operand]))
                }
            };
            is_uniform.push(uniform);
            let mut instruction = Instruction { action, step: index, register: plan.register_bytes };
            if uniform {
                plan.register_bytes += register_size;
                plan.once.push(instruction);
                continue;
            }
            if let Action::Repeat { .. } = action {
                plan.register_bytes += 2 * register_size;
                plan.once.push(instruction);
            } else if let Action::Hold(_) = action {
                plan.register_bytes += register_size;
            } else if !matches!(action, Action::Packed { .. }) {
                match free.pop() {
                    Some(register) => instruction.register = register,
                    None => plan.register_bytes += register_size,
                }
                borrowed[index] = Some(instruction.register);
            }
            plan.each_block.push(instruction);
            let finished = step.op.operands().filter(|&operand| last_reader[operand] == index);
            free.extend(finished.filter_map(|operand| borrowed[operand].take()));
        }
        let loops = plan.each_block.iter().filter(|instruction| matches!(instruction.action, Action::Apply(..)));
        plan.prefetch_share = block.div_ceil(loops.count().max(1)).next_multiple_of(CACHE_LINE / widest);
        Ok(plan)
    }

    /// How to get an input's values, and whether they are the same at every position.
    fn reading(&self, index: usize, feeds_last_step: bool, blocking: Blocking<'_>) -> (Action, bool) {
        let input = &self.space.inputs[index];
        let period = input.period(&self.space.shape);
        match input.kind {
            _ if period == 1 => (Action::Load(index), true),
            kind if matches!(blocking, Blocking::Tiles { .. }) => {
                let is_held = matches!(blocking, Blocking::Tiles { line_axes, .. }
                    if input.layout.strides[..line_axes].iter().all(|&stride| stride == 0));
                match kind {
                    _ if is_held => (Action::Hold(index), false),
                    InputKind::Array => (Action::Read(index), false),
                    InputKind::Destination | InputKind::Offset | InputKind::Total => (Action::Load(index), false),
                }
            }
            InputKind::Offset => (Action::Load(index), false),
            // A loop's output must not overlap its operands, and the last step may write to the destination.
            InputKind::Destination if feeds_last_step => (Action::Load(index), false),
            _ if period <= self.block && period < self.space.positions() => {
                (Action::Repeat { input: index, period }, false)
            }
            _ if input.layout.is_packed(&self.space.shape) => {
                (Action::Packed { address: input.layout.address, size: input.layout.size }, false)
            }
            _ => (Action::Read(index), false),
        }
    }

    /// Roughly the time that a position takes, in bytes of memory traffic.
    pub(crate) fn cost(&self) -> usize {
        self.cost
    }

    /// Cuts a range of positions into blocks.
    pub(crate) fn blocks(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let (block, row) = (self.block, self.row);
        let next = move |start: usize| {
            let len = row.map_or(block, |row| block.min(row - start % row));
            (start < range.end).then(|| start..range.end.min(start + len))
        };
        std::iter::successors(next(range.start), move |last| next(last.end))
    }

    /// The values at all positions, if the expression only reads a packed array.
    pub(super) fn as_slice<T>(&self) -> Option<&'a [T]> {
        match self.each_block[..] {
            [Instruction { action: Action::Packed { address, .. }, .. }] if size_of::<T>() == self.dtype.size() => {
                // SAFETY: the input has an element of this type for each position, and outlives the space.
                Some(unsafe { std::slice::from_raw_parts(address as *const T, self.space.positions()) })
            }
            _ => None,
        }
    }
}

fn cost(step: &Step) -> usize {
    match step.op {
        Op::Scalar(_) => 1,
        Op::Input(_) => step.dtype.size(),
        Op::Unary(op, _) => op.cost(step.dtype) * step.dtype.size().div_ceil(2),
        Op::Binary(op, ..) => op.cost(step.dtype) * step.dtype.size().div_ceil(2),
        _ => step.dtype.size().div_ceil(2),
    }
}
