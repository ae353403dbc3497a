//! Evaluating an expression a block of positions at a time.
//!
//! Each step is one tight loop over a block that stays in the L1 cache, so the cost of interpreting is shared by
//! hundreds of elements. A [`BlockPlan`] is made once for an operation, and each task runs it with its own [`Evaluator`].

mod casts;
mod each;
mod halves;
mod lookup;
mod loops;
mod plan;
mod space;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use smallvec::{SmallVec, smallvec};
use twinpath_core::with_element;

pub(crate) use self::casts::cast_loop;
pub(crate) use self::each::Loop;
use self::plan::Action;
pub(crate) use self::plan::{BlockPlan, Blocking, Part};
pub(crate) use self::space::{InputKind, Space};
use crate::memory::{Scratch, prefetch};
use crate::strided::{Strided, Tile};

/// One thread's registers for a plan.
pub(crate) struct Evaluator<'a> {
    plan: &'a BlockPlan<'a>,
    positions: usize,
    registers: *mut u8,
    /// Where each step's values for the current block are: in a register, or in place in an input.
    values: SmallVec<[*const u8; 16]>,
    /// The place in its line, the length and the lines of the tile that the held inputs are loaded for.
    held: [usize; 3],
    row: Scratch,
    _register_memory: Scratch,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(plan: &'a BlockPlan<'a>) -> Self {
        let mut memory = Scratch::default();
        let (registers, positions) = (memory.room(plan.register_bytes), plan.space.positions());
        let mut values: SmallVec<_> = smallvec![ptr::null(); plan.root + 1];
        for instruction in &plan.once {
            let register = registers.wrapping_add(instruction.register);
            // SAFETY: the plan gave the instruction a register of the length that is filled here.
            unsafe {
                match instruction.action {
                    Action::Fill(scalar) => with_element!(scalar.dtype(), T => {
                        let value = MaybeUninit::new(scalar.cast::<T>());
                        std::slice::from_raw_parts_mut(register.cast(), plan.block).fill(value);
                    }),
                    Action::Load(input) => _ = load(plan, input, &(0..plan.block).into(), register),
                    Action::Repeat { input, period } => {
                        load(plan, input, &(0..positions.min(plan.block + period)).into(), register);
                    }
                    Action::Apply(apply, operands) => {
                        apply(plan.simd, plan.block, register, &operands.map(|step| values[usize::from(step)]));
                    }
                    Action::Packed { .. } | Action::Read(_) | Action::Hold(_) | Action::Lookup(..) => {
                        unreachable!("these change from block to block")
                    }
                }
            }
            values[instruction.step] = register.cast_const();
        }
        Self { plan, positions, registers, values, held: [0; 3], row: Scratch::default(), _register_memory: memory }
    }

    /// Says where the values of one of a [`Part`]'s given steps are, for the next block.
    pub(crate) fn give(&mut self, step: usize, values: *const u8) {
        self.values[step] = values;
    }

    /// The same for the totals that the finish of a reduction reads.
    pub(crate) fn give_totals(&mut self, totals: *const u8) {
        self.plan.totals.into_iter().for_each(|step| self.values[step] = totals);
    }

    /// The values at some positions, which should be few enough to stay in the cache.
    ///
    /// # Safety
    ///
    /// The plan's values are valid as `T`, and it has no given steps.
    pub(crate) unsafe fn values<T>(&mut self, range: Range<usize>) -> &[T] {
        assert!(size_of::<T>() == self.plan.dtype.size() && range.end <= self.positions);
        if let Some(all) = self.plan.as_slice() {
            return &all[range];
        }
        let row = self.row.room(range.len() * size_of::<T>());
        // SAFETY: the row has room for the whole range, which the blocks fill with values of the plan's type.
        unsafe {
            for block in self.plan.blocks(range.clone()) {
                if self.plan.jumps && block.end + 2 * block.len() <= self.positions {
                    self.plan.space.prefetch(&(block.end + block.len()..block.end + 2 * block.len()).into());
                }
                self.write(block.clone().into(), row.add((block.start - range.start) * size_of::<T>()));
            }
            std::slice::from_raw_parts(row.cast(), range.len())
        }
    }

    /// Stores the values of a block.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute). `out` is aligned and has room for them. It overlaps no input, unless it is these very positions of the
    /// destination, and the expression does more than read them.
    pub(crate) unsafe fn write(&mut self, block: Tile, out: *mut u8) {
        let bytes = block.positions() * self.plan.dtype.size();
        // SAFETY: the caller's promise. Values that are not in `out` are in a register or another array.
        unsafe {
            let values = self.run(block, Some(out));
            if values != out {
                values.copy_to_nonoverlapping(out, bytes);
            }
        }
    }

    /// Stores the values of a block at its positions in an array.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute). Those elements can be written, and nothing else touches them meanwhile.
    pub(crate) unsafe fn store(&mut self, block: Tile, destination: &Strided) {
        let (simd, shape) = (self.plan.simd, &self.plan.space.shape);
        // SAFETY: the caller's promise.
        unsafe {
            match destination.packed(shape, &block) {
                Some(out) => self.write(block, out),
                None => destination.scatter(simd, shape, &block, self.compute(block)),
            }
        }
    }

    /// Computes a block, whose values stay at the address until the next call.
    ///
    /// # Safety
    ///
    /// The block is one of the plan's [`Blocking`], and its given steps have been given as many values.
    pub(crate) unsafe fn compute(&mut self, block: Tile) -> *const u8 {
        // SAFETY: the caller's promise, and only registers are written.
        unsafe { self.run(block, None) }
    }

    /// # Safety
    ///
    /// As for [`write`](Self::write) if there is an `out`, else as for [`compute`](Self::compute).
    unsafe fn run(&mut self, block: Tile, out: Option<*mut u8>) -> *const u8 {
        let (plan, len) = (self.plan, block.positions());
        assert!(len <= plan.block && block.end() <= self.positions);
        let (values, streams) = (&mut self.values[..], &plan.streams[..]);
        let (last, mut held) = (plan.root, self.held);
        let mut ahead = block.start + plan.block..block.start + plan.block + len;
        for instruction in &plan.each_block[..] {
            let register = self.registers.wrapping_add(instruction.register);
            let target = out.filter(|_| instruction.step == last).unwrap_or(register);
            // SAFETY: the target has room for the block. No step shares a register with its operands, the last
            // reads no destination in place, and each loop was chosen for its operands' types.
            values[instruction.step] = unsafe {
                match instruction.action {
                    Action::Packed { address, size } => (address + block.start * size) as *const u8,
                    Action::Apply(apply, [a, b, c]) => {
                        let share = plan.prefetch_share.min(ahead.len());
                        for &(address, size) in streams {
                            prefetch(address + ahead.start * size, share * size);
                        }
                        ahead.start += share;
                        let operands = [values[usize::from(a)], values[usize::from(b)], values[usize::from(c)]];
                        apply(plan.simd, len, target, &operands);
                        target
                    }
                    Action::Repeat { input, period } => {
                        register.add(block.start % period * plan.space.inputs[input].layout.size)
                    }
                    Action::Read(input) => match plan.space.inputs[input].layout.packed(&plan.space.shape, &block) {
                        Some(in_place) => in_place,
                        None => load(plan, input, &block, target),
                    },
                    Action::Load(input) => load(plan, input, &block, target),
                    Action::Hold(input) => {
                        held = [block.start % block.pitch, block.len, block.lines];
                        if held == self.held { register } else { load(plan, input, &block, register) }
                    }
                    Action::Lookup(lookup, offsets) => {
                        lookup.run(plan.simd, len, target, values[usize::from(offsets)]);
                        target
                    }
                    Action::Fill(_) => unreachable!("scalars are filled once"),
                }
            };
        }
        self.held = held;
        values[last]
    }
}

/// Copies an input's values into `target`, and gives that back.
///
/// # Safety
///
/// The tile lies within the plan's positions, and `target` is aligned and has room for its values.
unsafe fn load(plan: &BlockPlan<'_>, input: usize, tile: &Tile, target: *mut u8) -> *const u8 {
    // SAFETY: the positions are the space's, and the caller gives room for them.
    unsafe { plan.space.inputs[input].load(plan.simd, &plan.space.shape, tile, target) };
    target
}
