//! Medians and quantiles. A long row is not sorted: its values are counted by ever finer digits of their ranks.

use ndarray::{Dimension, Ix0, IxDyn};

use super::order::Order;
use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp, UnaryOp};
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::{Axes, Graph, Reduction};
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, Array, ArrayBase, Axis, DType, Device, Expr, IntoExpr, Ordered, Over, Scalar, Untyped, Vector};

/// With shorter rows or more quantiles, one sort is quicker.
const SHORTEST_COUNTED: usize = 1 << 16;
const MOST_COUNTED: usize = 4;

const DIGIT_BITS: u32 = 11;

impl<T: Ordered, D, Out> Over<'_, T, D, Out> {
    /// The middle value, or the mean of the two middle ones. NaN if there is one, and an error for no values.
    pub fn median(self) -> Result<Array<T::Mean, Out>> {
        self.quantile_as("median", 0.5)
    }

    /// The value that a share `q` of the others lie below, interpolated linearly as by NumPy.
    #[doc(alias = "percentile")]
    pub fn quantile(self, q: f64) -> Result<Array<T::Mean, Out>> {
        self.quantile_as("quantile", q)
    }

    /// Several [`quantile`](Self::quantile)s, along a new first axis.
    pub fn quantiles(self, qs: &[f64]) -> Result<Array<T::Mean>> {
        self.values
            .on_its_device(|graph, device| graph.quantiles("quantile", &self.axes, qs, device))
            .map(Array::retyped)
    }

    fn quantile_as(self, name: &str, q: f64) -> Result<Array<T::Mean, Out>> {
        self.values.on_its_device(|graph, device| graph.quantile(name, &self.axes, q, device)).map(Array::retyped)
    }
}

on_both! {[T: Ordered] T;
    /// The [median](Over::median) of all elements.
    fn median[](self) -> Result<Array<T::Mean, Ix0>> {
        self.over(..).median().map(Array::retyped)
    }

    /// Some [quantiles](Over::quantile) of all elements.
    fn quantiles[](self, qs: &[f64]) -> Result<Vector<T::Mean>> {
        self.over(..).quantiles(qs).map(Array::retyped)
    }
}

#[doc(hidden)]
impl Graph<'_> {
    fn quantile(self, name: &str, axes: &Axes, q: f64, device: &Device) -> Result<AnyArray> {
        let result = self.quantiles(name, axes, &[q], device)?;
        let shape = Shape::from_slice(&result.shape()[1..]);
        result.into_shape(&shape[..])
    }

    pub fn quantiles(self, name: &str, axes: &Axes, qs: &[f64], device: &Device) -> Result<AnyArray> {
        self.check_ordered(name)?;
        if let Some(q) = qs.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            bail!(OutOfRange, "{name}: q must be from 0 to 1, not {q}");
        }
        let (mask, dtype) = (axes.mask(name, self.shape())?, self.dtype());
        let rows = self.clone().cast(dtype)?.with_last(mask)?;
        let (kept, folded) = rows.shape().split_at(rows.shape().len() - mask.count_ones() as usize);
        let [count, len] = [kept, folded].map(|lens| lens.iter().product::<usize>());
        if len == 0 {
            bail!(Empty, "{name}: an array of shape {} has no elements along its axes", ShapeText(self.shape()));
        }
        let is_counted = len >= SHORTEST_COUNTED && qs.len() <= MOST_COUNTED && count > 0;
        let sort = || {
            Graph::view(rows.packed(device)?.view().reshape((count, len))?).sort(Axis::from(1), Order::Rising, device)
        };
        let sorted = (!is_counted).then(sort).transpose()?;

        let mut result: AnyArray = device.uninit(dtype.mean_type(), &[qs.len(), count])?;
        for (number, q) in qs.iter().enumerate() {
            let place = q * (len - 1) as f64;
            let (index, fraction) = ((place as usize).min(len - 1), place.fract());
            let neighbours = match &sorted {
                Some(sorted) => {
                    let at = |index: usize| Graph::view(sorted.index_axis(1, index.min(len - 1))?).cast(DType::F64);
                    [at(index)?, at(index + 1)?, at(len - 1)?]
                }
                None => by_counting(&rows, kept.len(), index, device).map_err(|error| error.context(name))?,
            };
            result
                .index_axis_mut(0, number)?
                .store(interpolated(neighbours, fraction)?.cast(dtype.mean_type())?, None)?;
        }
        let lens = self.shape().iter().enumerate().filter_map(|(axis, &len)| match mask >> axis & 1 {
            0 => Some(len),
            _ => axes.are_kept.then_some(1),
        });
        result.into_shape(Vec::from_iter([qs.len()].into_iter().chain(lens)))
    }
}

/// The third is NaN where the row has one. All are f64.
fn interpolated([low, high, last]: [Graph<'_>; 3], fraction: f64) -> Result<Graph<'_>> {
    use BinaryOp::{Add, Mul, Sub};
    let step = high.clone().binary(Sub, low.clone())?;
    let weighted = low.clone().by(Mul, 1.0 - fraction)?.binary(Add, high.clone().by(Mul, fraction)?)?;
    let is_finite = step.clone().unary(UnaryOp::Abs)?.is(CompareOp::Less, f64::INFINITY)?;
    let value = match fraction {
        0.0 => low,
        0.5 => weighted,
        ..0.5 => is_finite.select(low.binary(Add, step.by(Mul, fraction)?)?, weighted)?,
        _ => is_finite.select(high.binary(Sub, step.by(Mul, 1.0 - fraction)?)?, weighted)?,
    };
    // Which zero lies in the middle depends on the way that it was found.
    last.clone().compare(CompareOp::Equal, last.clone())?.select(value.by(Add, 0.0)?, last)
}

/// For [`interpolated`], of rows whose first `kept` axes tell them apart: what would lie at `index`, and after it.
fn by_counting(rows: &Graph<'_>, kept: usize, index: usize, device: &Device) -> Result<[Graph<'static>; 3]> {
    use BinaryOp::{Add, And, Mul, Or, Shl, Shr, Sub};
    let (ranks, dtype) = (rows.clone().ranks()?, rows.dtype());
    let (rank_type, rank) = (ranks.dtype(), rows.shape().len());
    let count: usize = rows.shape()[..kept].iter().product();
    let beside: Vec<usize> = (0..rank).map(|axis| if axis < kept { rows.shape()[axis] } else { 1 }).collect();
    let keep = |graph: Graph<'_>| graph.eval_on::<Untyped, IxDyn>(device)?.into_shape((count, 1)).map(Graph::owned);
    let for_rows = |column: &Graph<'_>| {
        column.clone().eval_on::<Untyped, IxDyn>(device)?.into_shape(&beside[..]).map(Graph::owned)
    };
    let along = Axes::from(1).kept(true);

    // The digits that are known, the place of the wanted value among those that have them, and how many have.
    let (mut prefix, mut place) = (Graph::scalar(Scalar::U8(0).cast_to(rank_type)), Graph::scalar(index as u64));
    let (mut shift, mut equals) = (8 * rank_type.size() as u32, Graph::scalar(0_u64));
    while shift > 0 {
        let (bits, is_first) = (DIGIT_BITS.min(shift), shift as usize == 8 * rank_type.size());
        let digit = ranks.clone().by(Shr, shift - bits)?.by(And, (1_u64 << bits) - 1)?;
        let offset_type = if count << bits <= i32::MAX as usize { DType::I32 } else { DType::I64 };
        let mut bin = digit.cast(offset_type)?;
        if count > 1 {
            bin = bin.binary(Add, Graph::offsets(&beside).cast(offset_type)?.by(Mul, 1_u64 << bits)?)?;
        }
        if !is_first {
            let has_prefix = ranks.clone().by(Shr, shift)?.compare(CompareOp::Equal, for_rows(&prefix)?)?;
            bin = has_prefix.select(bin, Graph::scalar(Scalar::I8(-1).cast_to(offset_type)))?;
        }
        let counts =
            Graph::owned(bin.count_in_bins(count << bits, device)?.into_shape((count, 1 << bits))?).cast(DType::U64)?;
        let ends = Graph::owned(counts.clone().scan(Reduction::Sum, Axis::from(1), device)?);
        let is_before = ends.compare(CompareOp::LessEqual, place.clone())?;
        let digit = keep(is_before.clone().reduce(Reduction::Sum, &along)?)?;
        let sum_where =
            |mask: Graph<'static>| mask.select(counts.clone(), Graph::scalar(0_u64))?.reduce(Reduction::Sum, &along);
        place = keep(place.binary(Sub, sum_where(is_before)?)?)?;
        shift -= bits;
        if shift == 0 {
            let digits = Graph::coordinate(&[1, 1 << bits], 1)?.cast(DType::U64)?;
            equals = keep(sum_where(digits.compare(CompareOp::Equal, digit.clone())?)?)?;
        }
        prefix = prefix.by(Shl, bits)?.binary(Or, digit.cast(rank_type)?)?;
    }
    let low = keep(prefix.of_ranks(dtype)?)?;
    // A NaN is below nothing, so it shows here.
    let greatest = Graph::scalar(Reduction::Min.of_nothing(dtype));
    let above = rows.clone().compare(CompareOp::LessEqual, for_rows(&low)?)?.select(greatest, rows.clone())?;
    let next = keep(above.reduce(Reduction::Min, &Axes::from(&Vec::from_iter(kept..rank)[..]))?)?;
    let high = place.by(Add, 1)?.compare(CompareOp::Less, equals)?.select(low.clone(), next.clone())?;
    let flat = |column: Graph<'static>| column.rearranged([Some(0)])?.cast(DType::F64);
    Ok([flat(low)?, flat(high)?, flat(next)?])
}
