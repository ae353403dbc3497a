//! An expression as a backend receives it: a list of steps, run at every position of a shape.

use super::buffer::Place;
use crate::ir::Step;
use crate::{DType, Scalar};

/// An expression, with everything that it reads.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The positions, in C order. There is at least one axis, and none is empty. Axes that could be merged have
    /// been, so work on contiguous arrays has a single axis.
    pub shape: &'a [usize],
    /// The program. A step reads earlier steps only, every step is used, and the last gives the value.
    /// Each input and each scalar is read by exactly one step.
    pub steps: &'a [Step],
    /// What [`Op::Input`](crate::backend::Op::Input) refers to.
    pub inputs: &'a [Input<'a>],
    /// What [`Op::Scalar`](crate::backend::Op::Scalar) refers to. They are parameters: the steps do not depend on their values.
    pub scalars: &'a [Scalar],
    /// What [`Op::Load`](crate::backend::Op::Load) refers to.
    pub tables: &'a [Table<'a>],
}

impl Evaluation<'_> {
    /// The number of positions.
    pub fn positions(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of positions of the first `kept` axes, and that of the others.
    pub fn extent(&self, kept: usize) -> [usize; 2] {
        [self.shape[..kept].iter().product(), self.shape[kept..].iter().product()]
    }

    /// The type of the expression's value.
    pub fn dtype(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }
}

/// A value that changes with the position.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Input<'a> {
    /// Where it comes from.
    pub source: Source<'a>,
    /// Its type.
    pub dtype: DType,
    /// For each axis of the evaluation, the elements from one position to the next. They may be 0 or negative.
    pub strides: &'a [isize],
}

/// Where an input comes from. A position's offset is the sum of its coordinates times the strides.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Source<'a> {
    /// The element at that offset from this place. Nothing writes to it during the work.
    Array(Place<'a>),
    /// The same, but it is the very element that the map is about to overwrite.
    Destination(Place<'a>),
    /// The offset itself, as an i64. No memory is read.
    Offset,
    /// In the finish of a [`Reduce`](crate::backend::Reduce), the total of the position's row. Its strides mean nothing.
    Total,
}

/// An array that is read at computed offsets. Nothing writes to it during the work.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Table<'a> {
    /// The element at offset 0.
    pub place: Place<'a>,
    /// The elements' type.
    pub dtype: DType,
    /// The offsets from 0 to below this are inside. It may be 0.
    pub len: usize,
}
