//! Turns a graph into the [`Evaluation`] that a backend runs: broadcast, with as few axes as possible.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::split::Split;
use super::{Graph, Identity, Origin};
use crate::backend::{Evaluation, Input, Place, Source};
use crate::layout::{Layout, Shape};
use crate::{Device, Result};

/// Where a map writes.
pub(crate) struct Target<'a> {
    pub(crate) place: Place<'a>,
    pub(crate) layout: &'a Layout,
    /// Set by an in-place update, whose graph may read the destination.
    pub(crate) identity: Option<Identity>,
}

impl Graph<'_> {
    /// Checks the leaves, then calls `run` with the evaluation and the target's strides, unless there are no positions.
    ///
    /// With a target, the positions are the target's, in the order of its memory. Without one they keep C order,
    /// which a reduction's result depends on.
    pub(crate) fn lower(
        &self,
        device: &Device,
        target: Option<&Target<'_>>,
        run: impl FnOnce(Evaluation<'_>, &[isize]) -> Result<()>,
    ) -> Result<()> {
        self.lower_in_order(device, target, target.map(|target| target.layout), run)
    }

    /// The same with no target, for work whose order is free: the positions follow the first full array's memory.
    pub(crate) fn lower_as_stored(
        &self,
        device: &Device,
        run: impl FnOnce(Evaluation<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut arrays = self.leaves.iter().filter(|leaf| leaf.storage().is_some()).map(|leaf| &leaf.layout);
        let order = arrays.find(|layout| layout.shape[..] == *self.shape() && !layout.strides.contains(&0));
        self.lower_in_order(device, None, order, |evaluation, _| run(evaluation))
    }

    fn lower_in_order(
        &self,
        device: &Device,
        target: Option<&Target<'_>>,
        order: Option<&Layout>,
        run: impl FnOnce(Evaluation<'_>, &[isize]) -> Result<()>,
    ) -> Result<()> {
        let mut strides = SmallVec::<[isize; 32]>::new();
        let mut inputs = SmallVec::<[Input<'_>; 8]>::new();
        for leaf in &self.leaves {
            let source = match (&leaf.origin, leaf.storage(), target) {
                (_, Some(storage), _) => {
                    device.check_same(&storage.device, "expression")?;
                    Source::Array(storage.place(&leaf.layout, leaf.dtype))
                }
                (Origin::Offset, ..) => Source::Offset,
                (&Origin::Destination(identity), _, Some(target)) if target.identity == Some(identity) => {
                    Source::Destination(target.place)
                }
                _ => return Err(super::stray_destination()),
            };
            inputs.push(Input { source, dtype: leaf.dtype, strides: &[] });
        }
        let full_shape = target.map_or(self.shape(), |target| &target.layout.shape);
        if full_shape.contains(&0) {
            return Ok(());
        }

        let layouts = || self.leaves.iter().map(|leaf| &leaf.layout).chain(target.map(|target| target.layout));
        let (shape, innermost) = merge_axes(full_shape, order, layouts());
        for layout in layouts() {
            for &axis in &innermost {
                strides.push(layout.broadcast_stride(full_shape.len(), axis));
            }
            if innermost.is_empty() {
                strides.push(1);
            }
        }
        let mut strides = strides.chunks_exact(shape.len());
        for (input, strides) in inputs.iter_mut().zip(&mut strides) {
            input.strides = strides;
        }
        self.with_evaluation(&shape, &inputs, |evaluation| run(evaluation, strides.next().unwrap_or_default()))
    }

    /// Calls `run` with the evaluation on these inputs, one for each leaf.
    #[inline]
    pub(crate) fn with_evaluation(
        &self,
        shape: &[usize],
        inputs: &[Input<'_>],
        run: impl FnOnce(Evaluation<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.steps.iter().any(|step| step.dtype.is_complex()) {
            return run(Evaluation { shape, steps: &self.steps, inputs, scalars: &self.scalars });
        }
        let split = Split::of(&self.steps, &self.scalars);
        let inputs: Vec<_> = split.inputs.iter().map(|&index| inputs[index]).collect();
        run(Evaluation { shape, steps: &split.steps, inputs: &inputs, scalars: &split.scalars })
    }
}

/// The lengths of the merged axes, and the innermost part of each, whose strides it keeps.
/// A single position gives the shape `[1]` and no parts.
fn merge_axes<'a>(
    full_shape: &[usize],
    order: Option<&Layout>,
    layouts: impl Iterator<Item = &'a Layout> + Clone,
) -> (Shape, Shape) {
    let rank = full_shape.len();
    if let &[len @ (2..)] = full_shape {
        return (Shape::from_slice(&[len]), Shape::from_slice(&[0]));
    }
    let mut axes: Shape = (0..rank).filter(|&axis| full_shape[axis] > 1).collect();
    if let Some(order) = order {
        axes.sort_by_key(|&axis| Reverse(order.strides[axis].unsigned_abs()));
    }
    let (mut shape, mut innermost) = (Shape::new(), Shape::new());
    for axis in axes {
        let len = full_shape[axis];
        let continues = |outer: usize, layout: &Layout| {
            layout.broadcast_stride(rank, axis).checked_mul(len as isize) == Some(layout.broadcast_stride(rank, outer))
        };
        match shape.last_mut().zip(innermost.last_mut()) {
            Some((merged, outer)) if layouts.clone().all(|layout| continues(*outer, layout)) => {
                *merged *= len;
                *outer = axis;
            }
            _ => {
                shape.push(len);
                innermost.push(axis);
            }
        }
    }
    if shape.is_empty() {
        shape.push(1);
    }
    (shape, innermost)
}
