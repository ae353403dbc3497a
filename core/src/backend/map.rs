//! The descriptors of work that stores an expression.

use super::buffer::Place;
use super::evaluation::{Evaluation, Input};
use crate::ir::Op;

/// The descriptor of [`ComputeBackend::map`](crate::backend::ComputeBackend::map). The order of the work is free.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Map<'a> {
    /// What to compute. Its type is the destination's.
    pub evaluation: Evaluation<'a>,
    /// Where the first position's value goes.
    pub destination: Place<'a>,
    /// The destination's strides, in elements. No two positions share an element. Unless the map is a part of other
    /// work, they fall in magnitude.
    pub strides: &'a [isize],
    /// Whether the destination has just been allocated. It is only a hint.
    pub is_fresh: bool,
}

/// The descriptor of [`ComputeBackend::map_rows`](crate::backend::ComputeBackend::map_rows): a map some of whose
/// steps [fold](Op::Fold) the row that their position is in. No step is complex.
#[non_exhaustive]
pub struct MapRows<'a> {
    /// The map. A row has at least two positions.
    pub map: Map<'a>,
    /// The number of leading axes that tell the rows apart: at least one, and not all.
    pub kept: usize,
}

impl MapRows<'_> {
    /// The number of rows, and of positions in each.
    pub fn extent(&self) -> [usize; 2] {
        self.map.evaluation.extent(self.kept)
    }

    /// For each step, whether its value changes along a row. That of a fold's operand does. If that of the last step
    /// does not, a row has one element of the destination, whose strides along it are 0.
    pub fn varying_steps(&self) -> Vec<bool> {
        let Evaluation { steps, inputs, .. } = self.map.evaluation;
        let moves = |input: &Input<'_>| input.strides[self.kept..].iter().any(|&stride| stride != 0);
        let mut varies = Vec::with_capacity(steps.len());
        for step in steps {
            varies.push(match step.op {
                Op::Input(input) => moves(&inputs[usize::from(input)]),
                Op::Fold(..) => false,
                op => op.operands().any(|operand| varies[operand]),
            });
        }
        varies
    }
}
