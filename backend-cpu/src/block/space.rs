//! The positions that an expression runs over, and where its inputs are at each.

use smallvec::SmallVec;
use twinpath_core::Result;
use twinpath_core::backend::{Evaluation, Source};

use crate::memory::Ahead;
use crate::simd::{Simd, vectorized};
use crate::strided::{Shape, Strided, Tile};
use crate::unsupported;

/// A shape, with the inputs of an evaluation laid over it.
#[derive(Clone)]
pub(crate) struct Space {
    pub(crate) shape: Shape,
    pub(crate) inputs: SmallVec<[Input; 4]>,
}

#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) kind: InputKind,
    pub(crate) layout: Strided,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputKind {
    Array,
    Destination,
    /// The value is the address itself, in a layout of one-byte elements that starts at 0.
    Offset,
    /// The totals of a reduction, which are given with each block.
    Total,
}

impl Space {
    pub(crate) fn new(evaluation: &Evaluation<'_>) -> Result<Self> {
        let mut space = Self { shape: Shape::from_slice(evaluation.shape), inputs: SmallVec::new() };
        for input in evaluation.inputs {
            let (kind, address, size) = match input.source {
                Source::Array(place) => (InputKind::Array, place.address(), input.dtype.size()),
                Source::Destination(place) => (InputKind::Destination, place.address(), input.dtype.size()),
                Source::Offset => (InputKind::Offset, 0, 1),
                Source::Total => (InputKind::Total, 0, input.dtype.size()),
                _ => return Err(unsupported(format_args!("such input"), input.dtype)),
            };
            space.inputs.push(Input { kind, layout: Strided { address, size, strides: input.strides.into() } });
        }
        Ok(space)
    }

    pub(crate) fn positions(&self) -> usize {
        self.shape.iter().product()
    }

    /// The same positions with the first `count` axes moved behind the others.
    pub(crate) fn rotated(mut self, count: usize) -> Self {
        self.shape.rotate_left(count);
        self.inputs.iter_mut().for_each(|input| input.layout.strides.rotate_left(count));
        self
    }

    /// The layout of the array that has the most elements.
    pub(crate) fn largest(&self) -> Option<&Strided> {
        let elements = |layout: &&Strided| {
            self.shape
                .iter()
                .zip(&layout.strides)
                .filter(|&(_, &stride)| stride != 0)
                .map(|(len, _)| len)
                .product::<usize>()
        };
        self.arrays().rev().max_by_key(elements)
    }

    fn arrays(&self) -> impl DoubleEndedIterator<Item = &Strided> {
        let is_array = |input: &&Input| matches!(input.kind, InputKind::Array | InputKind::Destination);
        self.inputs.iter().filter(is_array).map(|input| &input.layout)
    }

    /// Asks for the memory of a tile, in the arrays that no two positions share.
    pub(crate) fn prefetch(&self, tile: &Tile) {
        self.begin_prefetch(tile).fetch(usize::MAX);
    }

    /// The same, but the last run of that memory is left to the caller.
    pub(crate) fn begin_prefetch(&self, tile: &Tile) -> Ahead {
        let is_shared =
            |layout: &Strided| self.shape.iter().zip(&layout.strides).any(|(&len, &stride)| len > 1 && stride == 0);
        let mut last = Ahead::default();
        for layout in self.arrays().filter(|layout| !is_shared(layout)) {
            layout.for_each_run(&self.shape, tile, |run| std::mem::replace(&mut last, run).fetch(usize::MAX));
        }
        last
    }

    /// An axis other than the last along which some array's memory runs.
    pub(crate) fn transposed_axis(&self) -> Option<usize> {
        self.inputs.iter().filter(|input| input.kind == InputKind::Array).find_map(|input| {
            let (last, others) = input.layout.strides.split_last()?;
            let is_finer = |&axis: &usize| (1..last.unsigned_abs()).contains(&others[axis].unsigned_abs());
            (0..others.len()).filter(is_finer).min_by_key(|&axis| others[axis].unsigned_abs())
        })
    }
}

impl Input {
    /// The number of positions after which the values repeat.
    pub(super) fn period(&self, shape: &[usize]) -> usize {
        shape.iter().zip(&self.layout.strides).skip_while(|&(_, &stride)| stride == 0).map(|(len, _)| len).product()
    }

    /// Copies the values at some positions into a block.
    ///
    /// # Safety
    ///
    /// The positions are within the input's shape. The block is aligned, has room for them, and overlaps none.
    pub(super) unsafe fn load(&self, simd: Simd, shape: &[usize], tile: &Tile, block: *mut u8) {
        if self.kind != InputKind::Offset {
            // SAFETY: the caller's promise, and the core's that the input is in bounds.
            return unsafe { self.layout.gather(simd, shape, tile, block) };
        }
        self.layout.for_each_patch(shape, tile, |patch| {
            let ([rows, columns], origin) = (patch.shape, self.layout.address as isize + patch.offset);
            vectorized!(
                simd,
                for row in 0..rows {
                    let mut value = (origin + row as isize * patch.strides[0]) as i64;
                    for column in 0..columns {
                        // SAFETY: a patch is a part of the tile.
                        unsafe { block.cast::<i64>().add(patch.skipped + row * patch.pitch + column).write(value) };
                        value = value.wrapping_add(patch.strides[1] as i64);
                    }
                }
            );
        });
    }
}
