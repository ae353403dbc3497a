//! The median, the least and the greatest of the elements around each one.

use ndarray::IxDyn;

use super::border::Border;
use super::network::selection;
use super::window::{Lean, Windows, checked_size};
use crate::access::Access;
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp, Op};
use crate::layout::{Layout, Shape};
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, Axis, Order, Result, Untyped};

/// The elements of the largest window whose network fits an expression.
const MOST_IN_NETWORK: usize = 49;

/// The elements of larger windows that are sorted at a time.
const MOST_SORTED: usize = 1 << 24;

/// The elements of a window that one pass takes.
const MOST_IN_PASS: usize = 64;

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// SciPy's `median_filter`. `size` is the window's length along each of the last axes. Of an even count it gives
    /// the greater middle value, and a NaN in the window gives NaN.
    pub fn median_filter(&self, size: &[usize], border: Border) -> Result<Array<T, D>> {
        let source = self.view().into_any();
        let Some(size) = working_size("median_filter", &source, size)? else { return self.to_array() };
        let windows = Windows::new(&source, size, Lean::Back, border)?;
        if windows.len() <= MOST_IN_NETWORK {
            return by_network(&windows)?.cast(self.dtype())?.eval();
        }
        let mut result: AnyArray = self.device().uninit(self.dtype(), self.shape())?;
        // The windows, their sorted copy, and what a sort may take besides.
        let fitting = self.device().spare_memory()? / (4 * self.dtype().size() as u64 + 16);
        by_sorting(result.view_mut(), &windows, windows.whole(), MOST_SORTED.min(fitting as usize))?;
        Ok(result.retyped())
    }

    /// SciPy's `grey_erosion` by a box: the least element of a window with these lengths along the last axes.
    #[doc(alias = "minimum_filter")]
    pub fn erode(&self, size: &[usize], border: Border) -> Result<Array<T, D>> {
        extremes("erode", self.view().into_any(), size, (BinaryOp::Min, Lean::Back), border).map(Array::retyped)
    }

    /// SciPy's `grey_dilation` by a box: the greatest element of a window, which is `erode`'s, mirrored.
    #[doc(alias = "maximum_filter")]
    pub fn dilate(&self, size: &[usize], border: Border) -> Result<Array<T, D>> {
        extremes("dilate", self.view().into_any(), size, (BinaryOp::Max, Lean::Ahead), border).map(Array::retyped)
    }
}

/// `None` if the result is a copy.
fn working_size(name: &str, source: &AnyView<'_>, size: &[usize]) -> Result<Option<Shape>> {
    Graph::view(source.view()).check_ordered(name)?;
    let size = checked_size(name, source.shape(), size)?;
    Ok((!source.is_empty() && size.iter().any(|&len| len > 1)).then_some(size))
}

/// A graph's own methods would copy all that two gates share, for each gate.
fn by_network(windows: &Windows) -> Result<Graph<'_>> {
    let dtype = windows.member(0).dtype().arithmetic_type();
    let mut graph = Graph::blank(&windows.shape, dtype);
    let mut read = |index| {
        graph.absorb(&Graph::view(windows.member(index)).cast(dtype)?, &mut |graph, leaf| graph.read(leaf.clone()))
    };
    let mut steps = (0..windows.len()).map(&mut read).collect::<Result<Vec<_>>>()?;
    for (op, [a, b]) in selection(windows.len(), windows.len() / 2) {
        steps.push(graph.push(Op::Binary(op, steps[a], steps[b]), dtype)?);
    }
    Ok(graph)
}

/// `part` is that of [`Windows::whole`] which belongs to the result.
fn by_sorting(mut result: ArrayViewMut<'_, Untyped>, windows: &Windows, part: Layout, most: usize) -> Result<()> {
    let (count, len) = (result.len(), windows.len());
    if let Some(axis) = result.shape().iter().position(|&len| len > 1).filter(|_| count.saturating_mul(len) > most) {
        let along = result.shape()[axis];
        let step = (most / len / (count / along)).max(1);
        return (0..along).step_by(step).try_for_each(|start| {
            let [mut own, mut part] = [result.layout.clone(), part.clone()];
            [&mut own, &mut part].into_iter().for_each(|layout| layout.narrow(axis, start..along.min(start + step)));
            by_sorting(result.view_mut_as::<IxDyn>(own), windows, part, most)
        });
    }
    let rows = windows.view(part).to_array()?.into_shape([result.shape(), &[len]].concat())?;
    let sorted = Graph::owned(rows).sort(Axis::from(-1), Order::Rising, result.device())?;
    let [middle, last] = [len / 2, len - 1].map(|rank| Graph::view(sorted.view()).index_last(rank));
    // A NaN sorts last.
    result.store(last.clone().compare(CompareOp::Equal, last.clone())?.select(middle, last)?, None)
}

/// A box is taken one axis at a time.
fn extremes(
    name: &str,
    source: AnyView<'_>,
    size: &[usize],
    (op, lean): (BinaryOp, Lean),
    border: Border,
) -> Result<AnyArray> {
    let size = working_size(name, &source, size)?.unwrap_or_default();
    let mut result: Option<AnyArray> = None;
    for (axis, &len) in size.iter().enumerate().filter(|(_, len)| **len > 1) {
        let line = (0..size.len()).map(|other| if other == axis { len } else { 1 }).collect();
        let windows = Windows::new(&result.take().as_ref().map_or(source.view(), AnyArray::view), line, lean, border)?;
        for first in (0..len).step_by(MOST_IN_PASS) {
            let members = (first..len.min(first + MOST_IN_PASS)).map(|index| Graph::view(windows.member(index)));
            let mut terms = result.take().map(Graph::owned).into_iter().chain(members);
            let start = terms.next().expect("a pass has a member");
            result = Some(terms.try_fold(start, |best, term| best.binary(op, term))?.eval()?);
        }
    }
    result.map_or_else(|| source.to_array(), Ok)
}
