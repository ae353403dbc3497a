//! Values between the elements of an array.

use ndarray::{ArrayView2, AsArray, Dimension, IntoDimension, Ix2};

use super::arithmetic::{number, stored_as, weighted, working_type};
use super::border::Border;
use crate::access::Access;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp, UnaryOp};
use crate::layout::ShapeText;
use crate::{AnyView, Array, ArrayBase, DType, Expr, IntoExpr};

/// How to find a value between elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest element, and from halfway the later one: SciPy's order 0.
    Nearest,
    /// Linear along each axis: SciPy's order 1. Integers give the nearest integer.
    Linear,
}

#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    pub(crate) interpolation: Interpolation,
    pub(crate) border: Border,
    /// How far past the first or the last element a point still counts as on it.
    pub(crate) slack: f64,
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// SciPy's `map_coordinates`: the values at indices that need not be whole. There is one for each axis, and they
    /// broadcast together. A constant border starts right after the last element, and is not blended with it.
    pub fn map_coordinates<'a, E: IntoExpr<'a, f64>>(
        &self,
        coordinates: impl IntoIterator<Item = E>,
        interpolation: Interpolation,
        border: Border,
    ) -> Result<Array<T, E::Dim>> {
        let coordinates: Result<_> = coordinates.into_iter().map(|index| index.into_expr().into_graph()).collect();
        let sampling = Sampling { interpolation, border, slack: 0.0 };
        with_samples(self.view().into_any(), coordinates?, sampling, |values| values.eval_on(self.device()))
    }

    /// SciPy's `affine_transform`: [`map_coordinates`](Self::map_coordinates) at `matrix · [index…, 1]` for each index
    /// of `shape`. The matrix has a row for each axis of this array.
    pub fn affine_transform<'m, Sh: IntoDimension>(
        &self,
        matrix: impl AsArray<'m, f64, Ix2>,
        shape: Sh,
        interpolation: Interpolation,
        border: Border,
    ) -> Result<Array<T, Sh::Dim>> {
        let coordinates = mapped(&self.view().into_any(), matrix.into(), shape.into_dimension().slice())?;
        self.map_coordinates(
            coordinates.into_iter().map(|index| Expr::<f64, Sh::Dim>::new(Ok(index))),
            interpolation,
            border,
        )
    }
}

/// The coordinates in `source` of each index of `shape`.
pub(crate) fn mapped(
    source: &AnyView<'_>,
    matrix: ArrayView2<'_, f64>,
    shape: &[usize],
) -> Result<Vec<Graph<'static>>> {
    let needed = [source.ndim(), shape.len() + 1];
    if matrix.shape() != needed {
        let [from, to, needed, given] = [source.shape(), shape, &needed, matrix.shape()].map(ShapeText);
        bail!(Shape, "affine_transform: from shape {from} to {to} the matrix needs the shape {needed}, not {given}");
    }
    if let Some(entry) = matrix.iter().find(|entry| !entry.is_finite()) {
        bail!(InvalidArgument, "affine_transform: the matrix must be finite, but holds {entry}");
    }
    let index = |axis| Graph::coordinate(shape, axis)?.cast(DType::F64);
    let coordinates = matrix.rows().into_iter().map(|row| {
        let offset = Graph::scalar(row[shape.len()]).stretched(shape);
        (0..shape.len()).try_fold(offset, |sum, axis| index(axis)?.mul_add(Graph::scalar(row[axis]), sum))
    });
    coordinates.collect()
}

pub(crate) fn with_samples<R>(
    source: AnyView<'_>,
    coordinates: Vec<Graph<'_>>,
    sampling: Sampling,
    take: impl FnOnce(Graph<'_>) -> Result<R>,
) -> Result<R> {
    let (shape, dtype, Sampling { interpolation, border, slack }) = (source.shape(), source.dtype(), sampling);
    if coordinates.len() != shape.len() || shape.is_empty() || source.is_empty() {
        let (shape, count) = (ShapeText(shape), coordinates.len());
        bail!(
            Shape,
            "interpolate: there must be elements, and a coordinate for each axis; here are {shape} and {count}"
        );
    }
    let whole = Graph::view(source.view());
    let packed = whole.packed(source.device())?;
    let packed = packed.view();
    let flat = packed.reshape(source.len())?.into_any();
    let is_narrow = border.constant().is_some() && i32::try_from(source.len()).is_ok();
    let index_type = if is_narrow { DType::I32 } else { DType::I64 };

    let (mut is_inside, mut axes) = (Graph::scalar(true), Vec::new());
    for (axis, at) in coordinates.into_iter().enumerate() {
        let (len, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>() as i64);
        for (op, bound) in [(CompareOp::GreaterEqual, 0.0 - slack), (CompareOp::LessEqual, len as f64 - 1.0 + slack)] {
            is_inside = is_inside.binary(BinaryOp::And, at.clone().is(op, bound)?)?;
        }
        // A load is safe at any index, and what a point outside reads is dropped.
        let folded =
            |index| if border.constant().is_some() && slack == 0.0 { Ok(index) } else { border.fold(index, len) };
        let offset = |index| folded(Graph::cast(index, index_type)?)?.by(BinaryOp::Mul, stride);
        axes.push(match interpolation {
            Interpolation::Nearest => {
                Between { offset: offset(at.by(BinaryOp::Add, 0.5)?.unary(UnaryOp::Floor)?)?, next: None }
            }
            Interpolation::Linear => {
                // On an element both are that one, so a NaN beside it stays there.
                let low = at.clone().unary(UnaryOp::Floor)?;
                let step = at.clone().compare(CompareOp::Greater, low.clone())?.cast(index_type)?;
                let high = low.clone().cast(index_type)?.binary(BinaryOp::Add, step)?;
                let fraction = at.binary(BinaryOp::Sub, low.clone())?.cast(working_type(dtype))?;
                Between { offset: offset(low)?, next: Some([offset(high)?, fraction]) }
            }
        });
    }
    let value = blended(&flat, &axes, number(0.0, index_type))?;
    let value = match border.constant() {
        Some(outside) => is_inside.select(value.clone(), number(outside, value.dtype()))?,
        None => value,
    };
    take(stored_as(value, dtype)?)
}

/// What a point takes along one axis.
struct Between<'a> {
    offset: Graph<'a>,
    /// The offset of a second element, and its share.
    next: Option<[Graph<'a>; 2]>,
}

fn blended<'a>(flat: &'a AnyView<'_>, axes: &[Between<'a>], offset: Graph<'a>) -> Result<Graph<'a>> {
    let Some((axis, later)) = axes.split_first() else { return Graph::load(flat.view(), vec![offset]) };
    let at = |own: &Graph<'a>| blended(flat, later, offset.clone().binary(BinaryOp::Add, own.clone())?);
    let Some([next, share]) = &axis.next else { return at(&axis.offset) };
    let (low, high) = (at(&axis.offset)?.cast(share.dtype())?, at(next)?.cast(share.dtype())?);
    weighted(high.binary(BinaryOp::Sub, low.clone())?, share.clone(), low)
}
