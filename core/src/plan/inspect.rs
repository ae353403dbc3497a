//! Looking at an expression as a backend would get it, without running it.

use super::lower::{Lowering, Target};
use crate::IntoExpr;
use crate::backend::{Buffer, Map, Place};
use crate::error::{Result, bail};
use crate::layout::Layout;

/// Calls `look` with the map that would store `expr` in a new array, at the address 0.
pub fn inspect<'a, T, R>(expr: impl IntoExpr<'a, T>, look: impl FnOnce(&Map<'_>) -> Result<R>) -> Result<R> {
    let graph = expr.into_expr().into_graph()?;
    if graph.leaves.iter().any(|leaf| leaf.folded().is_some()) {
        bail!(Unsupported, "an expression that holds a reduction may take several kernels; evaluate that first");
    }
    let (dtype, layout, nowhere) = (graph.dtype(), Layout::contiguous(graph.shape()), Buffer::new(0, ()));
    let (graph, mut seen) = (graph.cast(dtype)?, None);
    let target = Target { place: Place { buffer: &nowhere, byte_offset: 0 }, layout: &layout, is_fresh: true };
    Lowering::new(graph.device()?, None).with_map(&graph, &target, |map| look(map).map(|found| seen = Some(found)))?;
    let Some(seen) = seen else { bail!(Empty, "the expression has no elements, so nothing would run") };
    Ok(seen)
}
