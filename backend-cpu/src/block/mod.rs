//! Evaluating an expression a block of positions at a time.
//!
//! Each step is one tight loop over a block that stays in the L1 cache, so the cost of interpreting is shared by
//! hundreds of elements. A [`Plan`] is made once for an operation, and each task runs it with its own [`Evaluator`].

mod casts;
mod halves;
mod loops;
mod plan;
mod space;

use std::ops::Range;
use std::ptr;

use smallvec::{SmallVec, smallvec};
use twinpath_core::{Element, with_element};

pub(crate) use self::casts::cast_loop;
pub(crate) use self::loops::Loop;
pub(crate) use self::plan::Plan;
use self::plan::{Action, Instruction};
pub(crate) use self::space::Space;
use crate::strided::Scratch;

/// Rows at least this long are not shared between blocks, so that they can be read in place.
const LONG_ROW: usize = 128;

/// One thread's registers for a plan.
pub(crate) struct Evaluator<'a> {
    plan: &'a Plan<'a>,
    registers: *mut u8,
    /// Where each step's values for the current block are: in a register, or in place in an input.
    values: SmallVec<[*const u8; 16]>,
    row: Scratch,
    _register_memory: Scratch,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(plan: &'a Plan<'a>) -> Self {
        let mut memory = Scratch::default();
        let (registers, values) = (memory.room(plan.register_bytes), smallvec![ptr::null(); plan.steps]);
        let mut evaluator = Self { plan, registers, values, row: Scratch::default(), _register_memory: memory };
        for instruction in &plan.once {
            let register = registers.wrapping_add(instruction.register);
            let len = match instruction.action {
                Action::Repeat { period, .. } => plan.space.positions().min(plan.block + period),
                _ => plan.block,
            };
            // SAFETY: the plan gave the instruction a register of this length.
            evaluator.values[instruction.step] = unsafe {
                match instruction.action {
                    Action::Repeat { input, .. } => evaluator.load(input, 0..len, register),
                    _ => evaluator.execute(instruction, 0..len, register),
                }
            };
        }
        evaluator
    }

    /// The values at some positions, which should be few enough to stay in the cache.
    pub(crate) fn values<T: Element>(&mut self, range: Range<usize>) -> &[T] {
        assert!(T::DTYPE == self.plan.dtype && range.end <= self.plan.space.positions());
        let values = self.plan.as_array().and_then(|array| array.packed(&self.plan.space.shape, &range));
        let values = values.unwrap_or_else(|| {
            let row = self.row.room(range.len() * size_of::<T>());
            for block in self.plan.blocks(range.clone()) {
                // SAFETY: the row has room for the whole range.
                unsafe { self.write(block.clone(), row.add((block.start - range.start) * size_of::<T>())) };
            }
            row
        });
        // SAFETY: these are initialised values of the plan's type, in an input or in `self`.
        unsafe { std::slice::from_raw_parts(values.cast(), range.len()) }
    }

    /// Stores the values of one of the plan's [`blocks`](Plan::blocks).
    ///
    /// # Safety
    ///
    /// `out` is aligned and has room for them. It overlaps no input, unless it is these very positions of the
    /// destination, and the expression does more than read them.
    pub(crate) unsafe fn write(&mut self, block: Range<usize>, out: *mut u8) {
        let bytes = block.len() * self.plan.dtype.size();
        // SAFETY: the caller's promise. Values that are not in `out` are in a register or another array.
        unsafe {
            let values = self.run(block, Some(out));
            if values != out {
                values.copy_to_nonoverlapping(out, bytes);
            }
        }
    }

    /// Computes one of the plan's [`blocks`](Plan::blocks), whose values stay at the address until the next call.
    pub(crate) fn compute(&mut self, block: Range<usize>) -> *const u8 {
        // SAFETY: only registers are written.
        unsafe { self.run(block, None) }
    }

    unsafe fn run(&mut self, block: Range<usize>, out: Option<*mut u8>) -> *const u8 {
        assert!(block.len() <= self.plan.block && block.end <= self.plan.space.positions());
        let last = self.plan.steps - 1;
        for instruction in &self.plan.each_block {
            let register = self.registers.wrapping_add(instruction.register);
            let target = match instruction.action {
                Action::Repeat { .. } => register,
                _ => out.filter(|_| instruction.step == last).unwrap_or(register),
            };
            // SAFETY: no step shares a register with its operands, and the last reads no destination in place.
            self.values[instruction.step] = unsafe { self.execute(instruction, block.clone(), target) };
        }
        self.values[last]
    }

    /// Gives the address of the step's values, which is `target` unless they can be read where they are.
    #[inline(always)]
    unsafe fn execute(&self, instruction: &Instruction, block: Range<usize>, target: *mut u8) -> *const u8 {
        let Plan { space, simd, .. } = self.plan;
        // SAFETY: the caller gives room for the block, and the operands' values are of the types that the loop takes.
        unsafe {
            match instruction.action {
                Action::Fill(scalar) => with_element!(scalar.dtype(), T => {
                    let value = std::mem::MaybeUninit::new(scalar.cast::<T>());
                    std::slice::from_raw_parts_mut(target.cast(), block.len()).fill(value);
                }),
                Action::Read(input) => match space.inputs[input].layout.packed(&space.shape, &block) {
                    Some(in_place) => return in_place,
                    None => return self.load(input, block, target),
                },
                Action::Load(input) => return self.load(input, block, target),
                Action::Repeat { input, period } => {
                    return target.add(block.start % period * space.inputs[input].layout.size);
                }
                Action::Apply(apply, operands) => {
                    apply(*simd, block.len(), target, &operands.map(|step| self.values[usize::from(step)]));
                }
            }
        }
        target
    }

    unsafe fn load(&self, input: usize, block: Range<usize>, target: *mut u8) -> *const u8 {
        let Plan { space, simd, .. } = self.plan;
        // SAFETY: the positions are the space's, and the caller gives room for them.
        unsafe { space.inputs[input].load(*simd, &space.shape, block, target) };
        target
    }
}
