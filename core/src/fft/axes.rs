//! The axes of a transform: checking them, and moving them to the end, where backends want them.

use ndarray::Dimension;

use crate::access::Access;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, DType, Scalar};

const MOST_AXES: usize = 3;

pub(super) struct Axes {
    /// The shape of the signal, in the caller's order.
    shape: Shape,
    /// The axes that are left alone, then those that are transformed.
    order: Shape,
    kept: usize,
    /// Whether the signal is real, so that the last axis in the order is halved.
    pub(super) is_real: bool,
}

pub(super) fn check_axes(operation: &str, shape: &[usize], axes: &[usize]) -> Result<()> {
    for (index, axis) in axes.iter().enumerate() {
        if *axis >= shape.len() {
            bail!(OutOfRange, "{operation}: an array of shape {} has no axis {axis}", ShapeText(shape));
        }
        if axes[..index].contains(axis) {
            bail!(InvalidArgument, "{operation}: axis {axis} is named twice");
        }
    }
    Ok(())
}

impl Axes {
    pub(super) fn new(operation: &str, shape: &[usize], axes: &[usize], is_real: bool) -> Result<Self> {
        check_axes(operation, shape, axes)?;
        if !(1..=MOST_AXES).contains(&axes.len()) {
            let (count, shape) = (axes.len(), ShapeText(shape));
            bail!(Shape, "{operation}: a transform is over 1 to {MOST_AXES} axes, not {count}; the shape is {shape}");
        }
        if let Some(axis) = axes.iter().find(|&&axis| shape[axis] == 0) {
            bail!(Empty, "{operation}: axis {axis} of shape {} has no elements", ShapeText(shape));
        }
        let mut order: Shape = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
        let kept = order.len();
        order.extend_from_slice(axes);
        // Only the halved axis has a role of its own. Sorting the others may save a copy.
        order[kept..shape.len() - usize::from(is_real)].sort_unstable();
        Ok(Self { shape: Shape::from_slice(shape), order, kept, is_real })
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(super) fn transformed(&self) -> &[usize] {
        &self.order[self.kept..]
    }

    pub(super) fn is_halved(&self, axis: usize) -> bool {
        self.is_real && self.order.last() == Some(&axis)
    }

    /// In the caller's order.
    pub(super) fn spectrum_shape(&self) -> Shape {
        self.shape.iter().enumerate().map(|(axis, &len)| if self.is_halved(axis) { len / 2 + 1 } else { len }).collect()
    }

    /// A shape with the transformed axes moved last.
    pub(super) fn ordered(&self, shape: &[usize]) -> Shape {
        self.order.iter().map(|&axis| shape[axis]).collect()
    }

    /// The number of transforms, and the shape of each without the axes of length 1 that can go.
    pub(super) fn blocks(&self) -> (usize, Shape) {
        let matters = |&&axis: &&usize| self.shape[axis] > 1 || self.is_halved(axis);
        let mut block: Shape = self.transformed().iter().filter(matters).map(|&axis| self.shape[axis]).collect();
        if block.is_empty() {
            block.push(1);
        }
        (self.order[..self.kept].iter().map(|&axis| self.shape[axis]).product(), block)
    }

    pub(super) fn inverse_scale(&self, dtype: DType) -> Graph<'static> {
        let count: f64 = self.transformed().iter().map(|&axis| self.shape[axis] as f64).product();
        Graph::scalar(Scalar::F64(1.0 / count).cast_to(dtype))
    }

    pub(super) fn moved_last<'a, T, D: Dimension>(
        &self,
        array: &'a ArrayBase<impl Access, T, D>,
    ) -> Result<AnyView<'a>> {
        array.view().into_any().permute(&self.order)
    }

    /// The permutation that undoes [`moved_last`](Self::moved_last).
    pub(super) fn way_back(&self) -> Shape {
        let mut axes: Shape = (0..self.order.len()).collect();
        axes.sort_by_key(|&position| self.order[position]);
        axes
    }

    /// A result with its axes back in the caller's order, and in C order.
    pub(super) fn restore<T, D>(&self, mut result: AnyArray) -> Result<Array<T, D>> {
        result.layout = result.layout.permuted(&self.way_back())?;
        Ok(if result.is_contiguous() { result } else { result.to_array()? }.retyped())
    }
}
