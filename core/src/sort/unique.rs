//! The distinct values of an array.

use ndarray::Dimension;

use super::order::Order;
use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp};
use crate::expr::on_both;
use crate::graph::Graph;
use crate::{
    AnyArray, AnyView, Array, ArrayBase, Axis, DType, Device, Expr, IntoExpr, Ordered, Result, Vector, coordinate, s,
};

/// What [`unique_all`](Expr::unique_all) finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T, D> {
    /// The distinct values, rising.
    pub values: Vector<T>,
    /// How often each occurs.
    pub counts: Vector<i64>,
    /// Where each occurs first, counted in C order.
    pub indices: Vector<i64>,
    /// For each element, the index of its value in `values`.
    pub inverse: Array<i64, D>,
}

on_both! {[T: Ordered] T;
    /// The distinct values, rising. As in NumPy, all NaNs count as one, and so do both zeros. It waits for the device.
    fn unique[](self) -> Result<Vector<T>> {
        self.on_its_device(|values, device| Runs::of(values, true, false, device))?.values().map(Array::retyped)
    }

    /// The [`unique`](Self::unique) values, and how often each occurs.
    #[doc(alias = "value_counts")]
    fn unique_counts[](self) -> Result<(Vector<T>, Vector<i64>)> {
        let runs = self.on_its_device(|values, device| Runs::of(values, true, false, device))?;
        Ok((runs.values()?.retyped(), runs.counts()?))
    }

    /// The [`unique`](Self::unique) values, with their counts, their first indices and the inverse.
    #[doc(alias = "unique_inverse", alias = "factorize")]
    fn unique_all[](self) -> Result<Unique<T, D>> {
        let shape = self.shape()?.to_vec();
        let runs = self.on_its_device(|values, device| Runs::of(values, true, true, device))?;
        let (values, indices, inverse) = (runs.values()?.retyped(), runs.firsts()?.retyped(), runs.inverse(&shape)?.retyped());
        Ok(Unique { values, counts: runs.counts()?, indices, inverse })
    }
}

/// All values in rising order, and where each run of equal ones starts.
pub(crate) struct Runs {
    sorted: AnyArray,
    /// Where each came from, if that was asked for.
    origins: Option<AnyArray>,
    is_start: Vector<bool>,
}

impl Runs {
    pub(crate) fn of(values: Graph<'_>, are_nans_equal: bool, wants_origins: bool, device: &Device) -> Result<Self> {
        let (values, axis) = (values.flattened(device)?, Axis::from(0));
        let len = values.shape()[0];
        let (sorted, origins) = if values.dtype().is_complex() {
            // By the real part, and among equals by the imaginary one.
            fn at<'a>(array: AnyView<'a>, places: &'a AnyArray) -> Result<Graph<'a>> {
                Graph::load(array, vec![Graph::view(places.view())])
            }
            let stored = values.stored(device)?;
            let first = values.clone().imag_part()?.argsort(axis, Order::Rising, device)?;
            let second = at(stored.view(), &first)?.real_part()?.argsort(axis, Order::Rising, device)?;
            let origins = at(first.view(), &second)?.eval_on(device)?;
            let sorted = at(stored.view(), &origins)?.eval_on(device)?;
            (sorted, Some(origins))
        } else if wants_origins {
            let [sorted, origins] = values.top_k(axis, len, Order::Rising, device)?;
            (sorted, Some(origins))
        } else {
            (values.sort(axis, Order::Rising, device)?, None)
        };
        let mut is_start = device.full(len, true)?;
        if len > 1 {
            let (earlier, later) = (Graph::view(sorted.slice(s![..-1])?), Graph::view(sorted.slice(s![1..])?));
            let mut differs = earlier.clone().compare(CompareOp::NotEqual, later)?;
            if are_nans_equal {
                differs = differs.binary(BinaryOp::And, earlier.clone().compare(CompareOp::Equal, earlier)?)?;
            }
            is_start.slice_mut(s![1..])?.store(differs, None)?;
        }
        Ok(Self { sorted, origins, is_start })
    }

    fn at_starts(&self, values: &AnyArray) -> Result<AnyArray> {
        Graph::view(values.view()).masked(Graph::view(self.is_start.view()), values.device())
    }

    fn origins(&self) -> &AnyArray {
        self.origins.as_ref().expect("they were asked for")
    }

    pub(crate) fn values(&self) -> Result<AnyArray> {
        self.at_starts(&self.sorted)
    }

    pub(crate) fn firsts(&self) -> Result<AnyArray> {
        self.at_starts(self.origins())
    }

    pub(crate) fn counts(&self) -> Result<Vector<i64>> {
        let starts = coordinate(self.is_start.len(), 0).masked(&self.is_start)?;
        let next = coordinate(starts.len(), 0) + 1;
        (next.clone().less(starts.len() as i64).select(starts.at([next]), self.is_start.len() as i64) - &starts).eval()
    }

    pub(crate) fn inverse(&self, shape: &[usize]) -> Result<AnyArray> {
        let (origins, runs) = (self.origins(), self.is_start.cumsum(0)?);
        let number = Graph::view(runs.view()).by(BinaryOp::Sub, 1)?;
        let inverse = Graph::view(origins.view()).add_to_bins(number, origins.len(), origins.device())?;
        Graph::owned(inverse.into_shape(shape)?).cast(DType::I64)?.eval()
    }
}
