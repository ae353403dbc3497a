//! Separable convolution over the last three axes.

mod filter;
mod slabs;

use ndarray::{Dimension, IxDyn};

pub use self::filter::SeparableFilter;
use crate::access::{Access, WriteAccess};
use crate::backend::{Convolve, VoxelBox};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Layout, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, AsView, DType, Element, Expr, Untyped};

impl<S: Access, T: Element<Mean = T>, D: Dimension> ArrayBase<S, T, D> {
    /// Filters the last three axes, as z, y and x. Any axes before them make a series of volumes, and the weights
    /// of an axis that the array lacks are not used. Integers and halves need a [`cast`](Self::cast) first.
    pub fn convolve(&self, filter: &SeparableFilter) -> Result<Array<T, D>> {
        Ok(convolved(self.view().into_any(), filter)?.retyped())
    }
}

impl<S: Access, D> ArrayBase<S, Untyped, D> {
    /// Filters the last three axes, for a type known only at run time. Integers and halves give f32.
    pub fn convolve(&self, filter: &SeparableFilter) -> Result<Array<Untyped, D>> {
        Ok(convolved(self.view().into_any(), filter)?.retyped())
    }
}

impl<S: WriteAccess, T: Element<Mean = T>, D: Dimension> ArrayBase<S, T, D> {
    /// Overwrites this array with [`source.convolve(filter)`](ArrayBase::convolve).
    pub fn assign_convolution(&mut self, source: impl AsView<T, D>, filter: &SeparableFilter) -> Result<()> {
        let source = &source.as_view();
        self.device().check_same(source.device(), "convolve")?;
        if self.shape() != source.shape() {
            let (source, own) = (ShapeText(source.shape()), ShapeText(self.shape()));
            bail!(Shape, "convolve: the source has shape {source}, so the destination needs that too, not {own}");
        }
        if !has_contiguous_rows(&self.layout) {
            return self.assign(source.convolve(filter)?);
        }
        convolve_into(self.view_mut().into_any(), source.view().into_any(), filter, [0; 3])
    }
}

fn result_type(dtype: DType) -> DType {
    if dtype.mean_type() == dtype { dtype } else { DType::F32 }
}

fn has_contiguous_rows(layout: &Layout) -> bool {
    layout.shape.last().is_none_or(|&len| len == 1) || layout.strides.last() == Some(&1)
}

fn convolved(source: AnyView<'_>, filter: &SeparableFilter) -> Result<AnyArray> {
    let mut result: AnyArray = source.device().uninit(result_type(source.dtype()), source.shape())?;
    convolve_into(result.view_mut(), source, filter, [0; 3])?;
    Ok(result)
}

/// The result has contiguous rows, and the source's axes. The last three are a box of the source's, from `start`.
fn convolve_into(
    mut result: ArrayViewMut<'_, Untyped>,
    source: AnyView<'_>,
    filter: &SeparableFilter,
    start: [usize; 3],
) -> Result<()> {
    let (rank, dtype) = (source.ndim(), result.dtype());
    if result.is_empty() {
        return Ok(());
    }
    if rank > 3 {
        return (0..source.shape()[0]).try_for_each(|index| {
            convolve_into(result.index_axis_mut(0, index)?, source.index_axis(0, index)?, filter, start)
        });
    }
    if dtype.is_complex() {
        // The weights are real, so the parts do not mix.
        let filtered = |part: fn(Graph<'_>) -> Result<Graph<'_>>| {
            let part: AnyArray = part(Graph::view(source.view()))?.eval()?;
            let mut filtered: AnyArray = source.device().uninit(part.dtype(), result.shape())?;
            convolve_into(filtered.view_mut(), part.view(), filter, start).map(|()| Graph::owned(filtered))
        };
        let parts = filtered(|graph| graph.real_part())?.compose(filtered(|graph| graph.imag_part())?);
        return result.assign(Expr::<Untyped>::new(parts));
    }
    if source.dtype() != dtype || !has_contiguous_rows(&source.layout) {
        let ready = Graph::view(source).cast(dtype)?.eval::<Untyped, IxDyn>()?;
        return convolve_into(result, ready.view(), filter, start);
    }
    let taps = [0, 1, 2].map(|axis| if axis + rank < 3 { &[1.0][..] } else { &filter.taps[axis] });
    let job = Convolve { dtype, taps, source: voxels(&source), destination: voxels(&result), start };
    source.device().backend().convolve(&job)
}

fn voxels<S: Access>(array: &ArrayBase<S, Untyped, IxDyn>) -> VoxelBox<'_> {
    let strides = [0, 1].map(|axis| array.layout.broadcast_stride(3, axis));
    VoxelBox { place: array.place(), shape: last_three(array.shape()), strides }
}

/// An axis that is missing has length 1.
fn last_three(shape: &[usize]) -> [usize; 3] {
    [0, 1, 2].map(|axis| (axis + shape.len()).checked_sub(3).map_or(1, |own| shape[own]))
}
