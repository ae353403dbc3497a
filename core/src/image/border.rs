//! What lies past the edge of an array.

use ndarray::IxDyn;

use super::arithmetic::number;
use crate::access::Access;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp};
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, Untyped};

/// What lies past the edge of an array `a b c`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Border {
    /// Zeros.
    Zero,
    /// This number: SciPy's `constant`.
    Constant(f64),
    /// `c b a | a b c | c b a`: NumPy's `symmetric`, and SciPy's `reflect`.
    Mirror,
    /// `c b | a b c | b a`: NumPy's `reflect`, and SciPy's `mirror`.
    MirrorAboutLast,
    /// `a a | a b c | c c`: NumPy's `edge`, and SciPy's `nearest`.
    Nearest,
    /// `a b c | a b c | a b c`: their `wrap`.
    Wrap,
}

impl Border {
    pub(super) fn constant(self) -> Option<f64> {
        match self {
            Self::Zero => Some(0.0),
            Self::Constant(value) => Some(value),
            Self::Mirror | Self::MirrorAboutLast | Self::Nearest | Self::Wrap => None,
        }
    }

    /// Folds an index into `0..len`, which is not empty. A constant border repeats the edge here.
    pub(super) fn fold(self, index: Graph<'_>, len: usize) -> Result<Graph<'_>> {
        let last = len as i64 - 1;
        let (period, turn) = match self {
            Self::Zero | Self::Constant(_) | Self::Nearest => {
                return index.by(BinaryOp::Max, 0_i64)?.by(BinaryOp::Min, last);
            }
            Self::Wrap => return index.by(BinaryOp::Rem, last + 1),
            Self::Mirror => (2 * last + 2, 2 * last + 1),
            Self::MirrorAboutLast => ((2 * last).max(1), 2 * last),
        };
        let in_period = index.by(BinaryOp::Rem, period)?;
        let mirrored = number(turn as f64, in_period.dtype()).binary(BinaryOp::Sub, in_period.clone())?;
        in_period.clone().is(CompareOp::LessEqual, last)?.select(in_period, mirrored)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// A copy with more elements before and after, along each axis.
    pub fn padded(&self, widths: &[[usize; 2]], border: Border) -> Result<Array<T, D>> {
        if widths.len() != self.ndim() {
            let (shape, rank) = (ShapeText(self.shape()), self.ndim());
            bail!(Shape, "pad: an array of shape {shape} takes {rank} pairs of widths, not {}", widths.len());
        }
        // An overflow is left for the allocation to refuse.
        let widened =
            |(len, [before, after]): (&usize, &[usize; 2])| len.saturating_add(*before).saturating_add(*after);
        let shape: Shape = self.shape().iter().zip(widths).map(widened).collect();
        let mut result: AnyArray = self.device().uninit(self.dtype(), &shape)?;
        let before: Shape = widths.iter().map(|[before, _]| *before).collect();
        pad_into(result.view_mut(), self.view().into_any(), &before, border)?;
        Ok(result.retyped())
    }
}

/// Fills `target`, in which `source` fits from `before` on.
pub(crate) fn pad_into(
    mut target: ArrayViewMut<'_, Untyped>,
    source: AnyView<'_>,
    before: &[usize],
    border: Border,
) -> Result<()> {
    if target.is_empty() {
        return Ok(());
    }
    if source.is_empty() && border.constant().is_none() {
        bail!(Empty, "pad: an array of shape {} has no elements to repeat", ShapeText(source.shape()));
    }
    // The strips on both sides of each axis in turn, which leaves the middle.
    let mut middle = target.layout.clone();
    for (axis, &len) in source.shape().iter().enumerate() {
        let inside = before[axis]..before[axis] + len;
        for strip in [0..inside.start, inside.end..middle.shape[axis]] {
            let mut layout = middle.clone();
            layout.narrow(axis, strip.clone());
            if layout.len() == 0 {
                continue;
            }
            let index = |own: usize| {
                let index = Graph::coordinate(&layout.shape, own)?;
                if own < axis {
                    return Ok(index);
                }
                let first = if own == axis { strip.start } else { 0 };
                border.fold(index.by(BinaryOp::Add, first as i64 - before[own] as i64)?, source.shape()[own])
            };
            let values = match border.constant() {
                Some(value) => number(value, source.dtype()),
                None => Graph::load(source.view(), (0..source.ndim()).map(index).collect::<Result<_>>()?)?,
            };
            target.view_mut_as::<IxDyn>(layout).store(values, None)?;
        }
        middle.narrow(axis, inside);
    }
    target.view_mut_as::<IxDyn>(middle).store(Graph::view(source), None)
}
