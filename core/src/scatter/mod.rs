//! Writing by index: adding, keeping extremes, and putting. Also the reading that mirrors that.

mod bins;
mod histogram;
mod outside;

use ndarray::Dimension;

pub use self::histogram::Histogram;
use crate::access::{Access, WriteAccess};
use crate::backend::{BinaryOp, CompareOp};
use crate::error::{Result, bail};
use crate::graph::{Graph, Origin};
use crate::layout::{Shape, ShapeText, broadcast_shapes, broadcasts_to};
use crate::{Array, ArrayBase, Axis, DType, Element, Indices, Integer, IntoExpr, Number, Ordered};

impl<S: WriteAccess, T: Number, D: Dimension> ArrayBase<S, T, D> {
    /// Adds each slice of `values` to the slice at its index along an axis: `sums.scatter_add(0, &labels, &rows)`. The
    /// values broadcast to this shape with the indices in the axis' place.
    ///
    /// Floats are added almost exactly and then rounded, so the order of the indices changes no bit. Integers wrap.
    #[doc(alias = "index_add", alias = "add_at", alias = "group_by")]
    pub fn scatter_add<'a>(
        &mut self,
        axis: impl Into<Axis>,
        indices: &Indices,
        values: impl IntoExpr<'a, T>,
    ) -> Result<()> {
        let (offsets, values) = self.slices("scatter_add", axis.into(), indices, values.into_expr().into_graph()?)?;
        let (device, shape, dtype) = (self.device().clone(), Shape::from_slice(self.shape()), self.dtype());
        let sums = |values| offsets.sums_of_bins(values, &shape, &device);
        let totals = match dtype {
            _ if dtype.is_complex() => sums(values.clone().real_part()?)?.compose(sums(values.imag_part()?)?)?,
            _ if dtype.is_float() => sums(values)?,
            _ => Graph::owned(offsets.add_to_bins(values, self.len(), &device)?.into_shape(&shape[..])?),
        };
        self.change(|old| old.cast(totals.dtype())?.binary(BinaryOp::Add, totals))
    }
}

impl<S: WriteAccess, T: Ordered, D: Dimension> ArrayBase<S, T, D> {
    /// As [`scatter_add`](Self::scatter_add), but keeps the [`minimum`](Self::minimum).
    pub fn scatter_min<'a>(
        &mut self,
        axis: impl Into<Axis>,
        indices: &Indices,
        values: impl IntoExpr<'a, T>,
    ) -> Result<()> {
        let (offsets, values) = self.slices("scatter_min", axis.into(), indices, values.into_expr().into_graph()?)?;
        self.keep_extremes(BinaryOp::Min, &offsets, values)
    }

    /// As [`scatter_add`](Self::scatter_add), but keeps the [`maximum`](Self::maximum).
    pub fn scatter_max<'a>(
        &mut self,
        axis: impl Into<Axis>,
        indices: &Indices,
        values: impl IntoExpr<'a, T>,
    ) -> Result<()> {
        let (offsets, values) = self.slices("scatter_max", axis.into(), indices, values.into_expr().into_graph()?)?;
        self.keep_extremes(BinaryOp::Max, &offsets, values)
    }
}

impl<S: WriteAccess, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// Overwrites the elements that [`take_along`](Self::take_along) would read. Of repeated indices, the last wins. It
    /// checks them first, and waits for that.
    #[doc(alias = "put_along_axis", alias = "scatter")]
    pub fn put_along<'a, I: Integer>(
        &mut self,
        axis: impl Into<Axis>,
        indices: impl IntoExpr<'a, I>,
        values: impl IntoExpr<'a, T>,
    ) -> Result<()> {
        let (device, values) = (self.device().clone(), values.into_expr().into_graph()?);
        let (axis, indices, shape) = self.indices_along("put_along", axis.into(), indices.into_expr().into_graph()?)?;
        if !broadcasts_to(values.shape(), &shape) {
            bail!(
                Shape,
                "put_along: values of shape {} do not fit indices of shape {}",
                ShapeText(values.shape()),
                ShapeText(&shape)
            );
        }
        let stored = values.stored(&device)?;
        let (stored, narrow) =
            (stored.view(), if u32::try_from(shape[axis]).is_ok() { DType::U32 } else { DType::U64 });
        let turn = Graph::coordinate(&shape, axis)?.cast(narrow)?.by(BinaryOp::Add, 1)?;
        let winners = offsets(self.shape(), axis, indices)?.peaks_of_bins(&turn, self.len(), &device)?;
        let winner = Graph::owned(winners.into_shape(self.shape())?).cast(DType::I64)?;
        let at = coordinates(self.shape(), axis, winner.clone().by(BinaryOp::Sub, 1)?)?;
        let new = Graph::load(stored.broadcast(&shape[..])?, at)?;
        self.change(|old| winner.is(CompareOp::Equal, 0)?.select(old, new))
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// For each index, the element at it along an axis, as in `x.take_along(1, x.argsort(1, order)?)`. The indices have as
    /// many axes, and broadcast along the others. It checks them first, and waits for that.
    #[doc(alias = "take_along_axis")]
    pub fn take_along<'a, I: Integer>(
        &self,
        axis: impl Into<Axis>,
        indices: impl IntoExpr<'a, I>,
    ) -> Result<Array<T, D>> {
        let indices = indices.into_expr().into_graph()?;
        let axis = axis.into().of("take_along", self.shape())?;
        let mut own = Shape::from_slice(self.shape());
        own[axis] = 1;
        let mut wider = broadcast_shapes(&own, indices.shape()).filter(|shape| shape.len() == own.len()).unwrap_or(own);
        wider[axis] = self.shape()[axis];
        let source = self.view().into_any();
        let source = source.broadcast(&wider[..])?;
        let (_, indices, _) = source.indices_along("take_along", Axis::from(axis), indices)?;
        Graph::load(source.view(), coordinates(&wider, axis, indices)?)?.eval_on(self.device())
    }

    /// The axis, indices that are in range, and their shape once they are broadcast along this array's other axes.
    fn indices_along<'a>(&self, name: &str, axis: Axis, indices: Graph<'a>) -> Result<(usize, Graph<'a>, Shape)> {
        let (axis, mut shape, own) =
            (axis.of(name, self.shape())?, Shape::from_slice(self.shape()), ShapeText(self.shape()));
        shape[axis] = indices.shape().get(axis).copied().unwrap_or(0);
        if indices.shape().len() != shape.len() || !broadcasts_to(indices.shape(), &shape) {
            bail!(
                Shape,
                "{name}: indices of shape {} along axis {axis} do not fit shape {own}",
                ShapeText(indices.shape())
            );
        }
        if let Some((index, at)) = indices.first_outside(self.shape()[axis], self.device())? {
            bail!(OutOfRange, "{name}: index {index} at position {at} is out of range for axis {axis} of shape {own}");
        }
        Ok((axis, indices, shape))
    }
}

impl<S: WriteAccess, T, D> ArrayBase<S, T, D> {
    /// The offsets in C order that slices go to, and their values.
    fn slices<'i, 'a>(
        &self,
        name: &str,
        axis: Axis,
        indices: &'i Indices,
        values: Graph<'a>,
    ) -> Result<(Graph<'i>, Graph<'a>)> {
        let (axis, mut shape) = (axis.of(name, self.shape())?, Shape::from_slice(self.shape()));
        let indices = indices.within(name, axis, &shape)?;
        shape[axis] = indices.len();
        if !broadcasts_to(values.shape(), &shape) {
            let (own, values, wanted) = (ShapeText(self.shape()), ShapeText(values.shape()), ShapeText(&shape));
            bail!(
                Shape,
                "{name}: {} indices along axis {axis} of shape {own} take values of shape {wanted}, not {values}",
                indices.len()
            );
        }
        let placed = Graph::view(indices.view()).rearranged((0..shape.len()).map(|own| (own == axis).then_some(0)))?;
        Ok((offsets(self.shape(), axis, placed)?, values))
    }

    fn keep_extremes(&mut self, op: BinaryOp, offsets: &Graph<'_>, values: Graph<'_>) -> Result<()> {
        let (dtype, flip) = (self.dtype(), if op == BinaryOp::Min { u64::MAX } else { 0 });
        let mut ranks = values.clone().ranks()?.by(BinaryOp::Xor, flip)?;
        if dtype.is_float() {
            let is_nan = values.clone().compare(CompareOp::NotEqual, values)?;
            ranks = is_nan.select(ranks.clone().by(BinaryOp::Or, u64::MAX)?, ranks)?;
        }
        let peaks = Graph::owned(offsets.peaks_of_bins(&ranks, self.len(), self.device())?.into_shape(self.shape())?);
        let best = peaks.clone().by(BinaryOp::Xor, flip)?.of_ranks(dtype)?;
        // A bin with nothing above the first rank changes nothing.
        self.change(|old| peaks.is(CompareOp::Equal, 0)?.select(old.clone(), old.binary(op, best)?))
    }
}

/// An index for each axis of a shape: its own coordinate, but `indices` along `axis`.
fn coordinates<'a>(shape: &[usize], axis: usize, indices: Graph<'a>) -> Result<Vec<Graph<'a>>> {
    let mut others = Shape::from_slice(shape);
    others[axis] = 1;
    (0..shape.len())
        .map(|own| if own == axis { Ok(indices.clone()) } else { Graph::coordinate(&others, own) })
        .collect()
}

/// The offsets in C order of those [`coordinates`].
fn offsets<'a>(shape: &[usize], axis: usize, indices: Graph<'a>) -> Result<Graph<'a>> {
    let indices = indices.cast(DType::I64)?;
    if shape.len() == 1 {
        return Ok(indices);
    }
    let mut others = crate::layout::Layout::contiguous(shape);
    others.shape[axis] = 1;
    let stride = others.strides[axis] as i64;
    indices.by(BinaryOp::Mul, stride)?.binary(BinaryOp::Add, Graph::leaf(Origin::Offset, others, DType::I64))
}
