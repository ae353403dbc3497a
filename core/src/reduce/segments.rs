//! Reductions of each segment of an array: along an axis, in equal chunks, or between offsets.

use std::marker::PhantomData;

use ndarray::{Dimension, Ix1, s};

use super::offsets::Offsets;
use crate::access::Access;
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::{Graph, Origin, Reduction};
use crate::ir::{BinaryOp, CompareOp};
use crate::layout::{Layout, Shape, ShapeText};
use crate::plan::{self, Target};
use crate::{Array, ArrayBase, DType, Expr, IntoExpr, Ordered};

/// Values divided into segments by [`along`](ArrayBase::along), [`chunks`](ArrayBase::chunks) or
/// [`segments`](ArrayBase::segments). Each reduction gives an array of `D` axes, with a result for each segment.
///
/// A result has the bits that the same reduction of that segment alone has, whatever the layout. Unlike with
/// [`over`](Expr::over), an empty segment is no error.
#[must_use = "segments compute nothing until they are reduced"]
pub struct Segments<'a, T, D> {
    values: Graph<'a>,
    borders: Borders<'a>,
    types: PhantomData<fn() -> (T, D)>,
}

enum Borders<'a> {
    /// The ends of this axis.
    Axis(usize),
    Offsets(&'a Offsets),
}

on_both! {[T: Ordered] T;
    /// The segments that run along an axis: `matrix.along(1)?.sum()` is the sum of each row.
    fn along[](self, axis: usize) -> Result<Segments<'a, T, D::Smaller>> {
        let values = self.into_graph()?;
        if axis >= values.shape().len() {
            bail!(OutOfRange, "along: an array of shape {} has no axis {axis}", ShapeText(values.shape()));
        }
        Ok(Segments { values, borders: Borders::Axis(axis), types: PhantomData })
    }
}

impl<'a, T: Ordered> Expr<'a, T, Ix1> {
    /// Ragged segments. Elements before the first offset or from the last on are in none.
    pub fn segments(self, offsets: &'a Offsets) -> Result<Segments<'a, T, Ix1>> {
        let values = self.into_graph()?;
        values.device().map_or(Ok(()), |device| device.check_same(offsets.device(), "segments"))?;
        let (last, len) = (offsets.last(), values.shape()[0]);
        if last > len {
            bail!(OutOfRange, "segments: the last offset is {last}, past the end of a vector of {len} elements");
        }
        Ok(Segments { values, borders: Borders::Offsets(offsets), types: PhantomData })
    }
}

impl<S: Access, T: Ordered> ArrayBase<S, T, Ix1> {
    /// Segments of `width` neighbours each, which must divide the length.
    pub fn chunks(&self, width: usize) -> Result<Segments<'_, T, Ix1>> {
        let (len, stride) = (self.len(), self.strides()[0]);
        if width == 0 {
            bail!(InvalidArgument, "chunks: the width is 0, and must be at least 1");
        }
        if !len.is_multiple_of(width) {
            bail!(Shape, "chunks: a width of {width} does not divide {len} elements; use `segments` with offsets");
        }
        // An empty vector has chunks of any width, even one that no array could have.
        let width = width.min(len.max(1));
        let layout = self.layout.with_axes(&[(len / width, stride * width as isize), (width, stride)]);
        let values = Graph::view(self.view().view_as::<T, Ix1>(layout));
        Ok(Segments { values, borders: Borders::Axis(1), types: PhantomData })
    }

    /// See [`Expr::segments`].
    pub fn segments<'a>(&'a self, offsets: &'a Offsets) -> Result<Segments<'a, T, Ix1>> {
        self.into_expr().segments(offsets)
    }
}

impl<T: Ordered, D> Segments<'_, T, D> {
    /// Each segment's sum, or 0 for an empty one.
    pub fn sum(&self) -> Result<Array<T::Sum, D>> {
        self.reduce(Reduction::Sum)
    }

    /// Each segment's product, or 1 for an empty one.
    pub fn product(&self) -> Result<Array<T::Sum, D>> {
        self.reduce(Reduction::Product)
    }

    /// Each segment's mean, or NaN for an empty one.
    pub fn mean(&self) -> Result<Array<T::Mean, D>> {
        self.reduce(Reduction::Mean)
    }

    /// Each segment's [variance](crate::Over::variance), or NaN for an empty one.
    pub fn variance(&self, ddof: usize) -> Result<Array<T::Mean, D>> {
        self.reduce(Reduction::Variance { ddof: ddof as f64 })
    }

    /// Each segment's least element, or NaN if it has one. An empty one gives ∞, or the type's greatest value.
    pub fn min(&self) -> Result<Array<T, D>> {
        self.reduce(Reduction::Min)
    }

    /// Each segment's greatest element, or NaN if it has one. An empty one gives -∞, or the type's least value.
    pub fn max(&self) -> Result<Array<T, D>> {
        self.reduce(Reduction::Max)
    }

    /// The first index within each segment of the value that [`min`](Self::min) gives, or -1 for an empty one.
    pub fn argmin(&self) -> Result<Array<i64, D>> {
        self.reduce(Reduction::ArgMin)
    }

    /// The first index within each segment of the value that [`max`](Self::max) gives, or -1 for an empty one.
    pub fn argmax(&self) -> Result<Array<i64, D>> {
        self.reduce(Reduction::ArgMax)
    }

    fn reduce<U>(&self, reduction: Reduction) -> Result<Array<U, D>> {
        let (values, nothing) = (&self.values, reduction.of_nothing(T::DTYPE));
        let (device, shape) = match self.borders {
            Borders::Axis(axis) if values.shape()[axis] > 0 => {
                return values.clone().reduce(reduction, &axis.into())?.eval();
            }
            Borders::Offsets(offsets) if offsets.span() > 0 => return ragged(reduction, values.clone(), offsets),
            Borders::Axis(axis) => {
                let mut shape = Shape::from_slice(values.shape());
                shape.remove(axis);
                (values.device()?, shape)
            }
            Borders::Offsets(offsets) => (offsets.device(), Shape::from_elem(offsets.segment_count(), 1)),
        };
        plan::check_devices(device, values)?;
        let mut results = device.uninit(nothing.dtype(), &shape)?;
        results.store(Graph::scalar(nothing), None)?;
        Ok(results)
    }
}

fn ragged<U, D>(reduction: Reduction, values: Graph<'_>, offsets: &Offsets) -> Result<Array<U, D>> {
    let (dtype, count) = (values.dtype(), offsets.segment_count());
    let (fold, terms) = reduction.terms(values)?;
    let starts = Graph::view(offsets.borders().slice(s![..count])?);
    let lens = Graph::view(offsets.borders().slice(s![1..])?).binary(BinaryOp::Sub, starts.clone())?;
    let totals = Graph::leaf(Origin::Total, Layout::contiguous(&[]), fold.total_type(terms.dtype()));
    let finish = match reduction {
        Reduction::ArgMin | Reduction::ArgMax => totals.binary(BinaryOp::Sub, starts.cast(DType::I64)?)?,
        _ => reduction.finish(totals, dtype, lens.clone())?,
    };
    let nothing = reduction.of_nothing(dtype);
    let finish = match reduction {
        Reduction::Sum => finish,
        _ => lens.compare(CompareOp::Equal, Graph::scalar(0_u64))?.select(Graph::scalar(nothing), finish)?,
    };
    let results = offsets.device().uninit(nothing.dtype(), &[count])?;
    let target = Target { place: results.place(), layout: &results.layout, is_fresh: true };
    plan::store_segments(offsets.device(), (fold, &terms), &offsets.levels(), &finish.cast(nothing.dtype())?, &target)?;
    Ok(results)
}
