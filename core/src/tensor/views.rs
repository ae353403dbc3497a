//! Other views of the same elements. A negative axis counts from the end.

use std::ops::Range;

use super::node::{Role, Tensor};
use crate::error::{Result, bail};
use crate::layout::{self, Layout, Shape, ShapeText, checked_len};
use crate::{Axes, Axis};

/// The shape that some shapes broadcast to.
pub fn broadcast_shapes<'s>(shapes: impl IntoIterator<Item = &'s [usize]>) -> Result<Vec<usize>> {
    shapes.into_iter().try_fold(Vec::new(), |joint, shape| match layout::broadcast_shapes(&joint, shape) {
        Some(joint) => Ok(joint.to_vec()),
        None => bail!(Shape, "shapes {} and {} do not broadcast", ShapeText(&joint), ShapeText(shape)),
    })
}

/// Distinct axes of a shape, in the order given.
pub(super) fn resolved(operation: &str, axes: &[isize], shape: &[usize]) -> Result<Shape> {
    Axes::from(axes).mask(operation, shape)?;
    axes.iter().map(|&axis| Axis::from(axis).of(operation, shape)).collect()
}

/// Another shape for the same elements in C order, if strides can show it.
fn regrouped(layout: &Layout, shape: &[usize]) -> Option<Layout> {
    let mut regrouped = Layout { offset: layout.offset, ..Layout::contiguous(shape) };
    if layout.is_contiguous() {
        return Some(regrouped);
    }
    let mut own = layout.shape.iter().copied().zip(layout.strides.iter().copied()).rev().filter(|&(len, _)| len != 1);
    let (mut left, mut stride) = (1, 0);
    for (axis, &len) in shape.iter().enumerate().rev().filter(|&(_, &len)| len != 1) {
        if left == 1 {
            (left, stride) = own.next()?;
        }
        while !left.is_multiple_of(len) {
            left *= own.next().filter(|&(_, next)| next == stride * left as isize)?.0;
        }
        regrouped.strides[axis] = stride;
        (left, stride) = (left / len, stride * len as isize);
    }
    Some(regrouped)
}

impl Tensor {
    /// Another shape, one of whose lengths may be -1. It is a view where that is possible, unless `copy` says which.
    pub fn reshape(&self, shape: &[isize], copy: Option<bool>) -> Result<Self> {
        let known = shape.iter().filter(|&&len| len >= 0).try_fold(1_usize, |all, &len| all.checked_mul(len as usize));
        let rest = known.and_then(|known| self.len().checked_div(known)).unwrap_or(0);
        let lens: Shape = shape.iter().map(|&len| usize::try_from(len).unwrap_or(rest)).collect();
        let is_clear = match shape.iter().filter(|&&len| len < 0).collect::<Vec<_>>()[..] {
            [] => true,
            [-1] => known != Some(0),
            _ => false,
        };
        if !is_clear || checked_len(&lens, self.dtype())? != self.len() {
            bail!(
                Shape,
                "reshape: the {} elements of shape {} do not fit {shape:?}",
                self.len(),
                ShapeText(self.shape())
            );
        }
        match (regrouped(&self.view.layout, &lens), copy) {
            (Some(layout), None | Some(false)) => Ok(self.with_layout(layout)),
            (None, Some(false)) => bail!(Shape, "reshape: this view takes a copy to get the shape {shape:?}"),
            _ => Ok(self.astype(self.dtype())?.with_layout(Layout::contiguous(&lens))),
        }
    }

    /// The elements in C order, as a vector.
    pub fn flattened(&self) -> Result<Self> {
        self.reshape(&[self.len() as isize], None)
    }

    pub(super) fn shaped(&self, shape: &[usize]) -> Result<Self> {
        self.reshape(&shape.iter().map(|&len| len as isize).collect::<Vec<_>>(), None)
    }

    /// The axes in another order.
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        self.permuted(&resolved("permute_dims", axes, self.shape())?)
    }

    pub(super) fn permuted(&self, axes: &[usize]) -> Result<Self> {
        Ok(self.with_layout(self.view.layout.permuted(axes)?))
    }

    /// The axes in reverse order.
    pub fn transposed(&self) -> Self {
        self.with_layout(self.view.layout.transposed())
    }

    /// Some axes in new places, and the others in their order.
    pub fn move_axes(&self, sources: &[isize], destinations: &[isize]) -> Result<Self> {
        if sources.len() != destinations.len() {
            bail!(InvalidArgument, "moveaxis: the axes {sources:?} need a place each, not {destinations:?}");
        }
        let (from, to) =
            (resolved("moveaxis", sources, self.shape())?, resolved("moveaxis", destinations, self.shape())?);
        let mut others = (0..self.ndim()).filter(|axis| !from.contains(axis));
        let origin = |place| to.iter().position(|&own| own == place).map(|at| from[at]).or_else(|| others.next());
        self.permuted(&(0..self.ndim()).filter_map(origin).collect::<Shape>())
    }

    /// With new axes of length 1 at these places of the result.
    pub fn expand_dims(&self, axes: &[isize]) -> Result<Self> {
        let rank = self.ndim() + axes.len();
        layout::check_rank(rank)?;
        if let Some(axis) = axes.iter().find(|axis| !(-(rank as isize)..rank as isize).contains(axis)) {
            bail!(OutOfRange, "expand_dims: the result has {rank} axes, so it has no axis {axis}");
        }
        let (mut layout, mut places) = (self.view.layout.clone(), resolved("expand_dims", axes, &vec![1; rank])?);
        places.sort_unstable();
        for place in places {
            layout.shape.insert(place, 1);
            layout.strides.insert(place, 0);
        }
        Ok(self.with_layout(layout))
    }

    /// Without some axes of length 1.
    pub fn squeeze(&self, axes: &[isize]) -> Result<Self> {
        let mut axes = resolved("squeeze", axes, self.shape())?;
        if let Some(axis) = axes.iter().find(|&&axis| self.shape()[axis] != 1) {
            bail!(Shape, "squeeze: axis {axis} of shape {} has a length other than 1", ShapeText(self.shape()));
        }
        axes.sort_unstable();
        let layout = axes.iter().try_rfold(self.view.layout.clone(), |layout, &axis| layout.indexed(axis, 0))?;
        Ok(self.with_layout(layout))
    }

    /// Reversed along some axes.
    pub fn flip(&self, axes: &Axes) -> Result<Self> {
        let (mask, mut layout) = (axes.mask("flip", self.shape())?, self.view.layout.clone());
        for axis in (0..self.ndim()).filter(|axis| mask >> axis & 1 == 1 && !self.is_empty()) {
            layout.offset += (layout.shape[axis] as isize - 1) * layout.strides[axis];
            layout.strides[axis] *= -1;
        }
        Ok(self.with_layout(layout))
    }

    /// Repeated to a shape. It is read-only if that repeats an element.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let view = self.with_layout(self.view.layout.broadcast(shape, self.dtype())?);
        Ok(if view.len() > self.len() { view.read_only() } else { view })
    }

    /// A view that refuses writes.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.role = Role::ReadOnly;
        self
    }

    /// Each slice along an axis.
    pub fn unstack(&self, axis: isize) -> Result<Vec<Self>> {
        let axis = Axis::from(axis).of("unstack", self.shape())?;
        (0..self.shape()[axis]).map(|index| Ok(self.with_layout(self.view.layout.indexed(axis, index)?))).collect()
    }

    /// The range lies within the axis.
    pub(super) fn narrowed(&self, axis: usize, range: Range<usize>) -> Self {
        let mut layout = self.view.layout.clone();
        layout.narrow(axis, range);
        self.with_layout(layout)
    }
}
