//! Running sums, products and extremes.

use ndarray::Dimension;

use crate::access::Access;
use crate::backend::Scan;
use crate::expr::on_both;
use crate::graph::{Graph, Reduction};
use crate::plan::in_order;
use crate::{AnyArray, Array, ArrayBase, Axis, Device, Element, Expr, IntoExpr, Ordered, Result};

on_both! {[T: Element] T;
    /// The running sums along an axis. Element `i` depends on the first `i + 1` values alone, and the sums of values that
    /// are not negative never fall.
    #[doc(alias = "cumulative_sum", alias = "scan", alias = "prefix_sum")]
    fn cumsum[](self, axis: impl Into<Axis>) -> Result<Array<T::Sum, D>> {
        self.scan(Reduction::Sum, axis.into())
    }

    /// The running products along an axis. Floats are multiplied in f64, and integers in 64 bits.
    fn cumprod[](self, axis: impl Into<Axis>) -> Result<Array<T::Sum, D>> {
        self.scan(Reduction::Product, axis.into())
    }
}

on_both! {[T: Ordered] T;
    /// The least value so far along an axis, and NaN from the first NaN on.
    fn cummin[](self, axis: impl Into<Axis>) -> Result<Array<T, D>> {
        self.scan(Reduction::Min, axis.into())
    }

    /// The greatest value so far along an axis, and NaN from the first NaN on.
    fn cummax[](self, axis: impl Into<Axis>) -> Result<Array<T, D>> {
        self.scan(Reduction::Max, axis.into())
    }
}

impl<T, D> Expr<'_, T, D> {
    fn scan<U>(self, reduction: Reduction, axis: Axis) -> Result<Array<U, D>> {
        self.on_its_device(|graph, device| graph.scan(reduction, axis, device)).map(Array::retyped)
    }
}

impl Graph<'_> {
    /// The running totals of a sum, a product, the least or the greatest.
    #[doc(hidden)]
    pub fn scan(self, reduction: Reduction, axis: Axis, device: &Device) -> Result<AnyArray> {
        let name = match reduction {
            Reduction::Sum => "cumsum",
            Reduction::Product => "cumprod",
            Reduction::Min => "cummin",
            Reduction::Max => "cummax",
            other => unreachable!("{other:?} has no running total"),
        };
        let (axis, dtype) = (axis.of(name, self.shape())?, reduction.result_type(self.dtype()));
        let mut rows = self.with_last(1 << axis)?;
        // A map turns whole tiles, where a scan would fetch a line of the cache for each term.
        if self.shape()[axis + 1..].iter().any(|&len| len > 1) {
            rows = Graph::owned(rows.eval_on::<crate::Untyped, ndarray::IxDyn>(device)?);
        }
        let (fold, terms) = reduction.terms(rows)?;
        let totals: AnyArray = device.uninit(terms.dtype(), terms.shape())?;
        in_order(device, [&terms], terms.shape(), Some(terms.shape().len() - 1), |[terms], kept| {
            device.backend().scan(&Scan { fold, terms, kept, destination: totals.place() })
        })?;
        drop(terms);
        let totals =
            if totals.dtype() == dtype { totals } else { Graph::owned(totals).cast(dtype)?.eval_on(device)? };
        totals.with_last_at(axis)
    }
}
