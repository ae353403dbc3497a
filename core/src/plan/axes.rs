//! Ordering and merging axes, so that a backend sees as few as possible.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::layout::Shape;

/// The axes of some work, and how far each of its operands moves along each.
pub(crate) struct Operands<'a, F> {
    pub(crate) shape: &'a [usize],
    pub(crate) count: usize,
    /// Takes an operand and an axis.
    pub(crate) stride: F,
}

/// Axes that each stand for one or more neighbours.
#[derive(Default)]
pub(crate) struct Merged {
    pub(crate) shape: Shape,
    /// The innermost part of each, whose strides it keeps. A group with no axes still has one, with no parts.
    innermost: SmallVec<[Option<usize>; 4]>,
}

impl<F: Fn(usize, usize) -> isize> Operands<'_, F> {
    /// Those of some axes that have several positions.
    pub(crate) fn long_axes(&self, axes: impl Iterator<Item = usize>) -> Shape {
        axes.filter(|&axis| self.shape[axis] > 1).collect()
    }

    /// The first of some operands that has the most elements.
    pub(crate) fn largest(&self, among: impl DoubleEndedIterator<Item = usize>) -> Option<usize> {
        among.rev().max_by_key(|&operand| {
            let axes = (0..self.shape.len()).filter(|&axis| (self.stride)(operand, axis) != 0);
            axes.fold(1_usize, |elements, axis| elements.saturating_mul(self.shape[axis]))
        })
    }

    /// Puts axes in the order of an operand's memory.
    pub(crate) fn sort(&self, axes: &mut Shape, operand: usize) {
        axes.sort_by_key(|&axis| Reverse((self.stride)(operand, axis).unsigned_abs()));
    }

    /// Appends a group of axes, and joins the neighbours among them that every operand walks as one.
    #[inline]
    pub(crate) fn merge(&self, merged: &mut Merged, axes: &[usize]) {
        let mut outer = None;
        for &axis in axes {
            let len = self.shape[axis];
            let continues = |outer: usize| {
                (0..self.count).all(|operand| {
                    (self.stride)(operand, axis).checked_mul(len as isize) == Some((self.stride)(operand, outer))
                })
            };
            if outer.replace(axis).is_some_and(continues) {
                let last = merged.shape.len() - 1;
                (merged.shape[last], merged.innermost[last]) = (merged.shape[last] * len, Some(axis));
            } else {
                merged.shape.push(len);
                merged.innermost.push(Some(axis));
            }
        }
        if axes.is_empty() {
            merged.shape.push(1);
            merged.innermost.push(None);
        }
    }

    /// Each operand's strides along the merged axes, one operand after another.
    #[inline]
    pub(crate) fn strides(&self, merged: &Merged) -> SmallVec<[isize; 32]> {
        // A map of one position then looks like one of any other contiguous array, and needs no kernel of its own.
        let idle = isize::from(merged.shape.len() == 1);
        let mut strides = SmallVec::new();
        for operand in 0..self.count {
            for &axis in &merged.innermost {
                strides.push(axis.map_or(idle, |axis| (self.stride)(operand, axis)));
            }
        }
        strides
    }
}
