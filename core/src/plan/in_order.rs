//! Expressions for work that counts its positions in C order.

use super::axes::{Merged, Operands};
use super::lower::Lowering;
use crate::backend::Evaluation;
use crate::graph::Graph;
use crate::{Device, Result};

/// Computes the graphs' folds, and calls `run` unless the shape, which they broadcast to, is empty. If the first `kept`
/// axes tell rows apart, it gets the number that they have become.
pub(crate) fn in_order<const N: usize>(
    device: &Device,
    graphs: [&Graph<'_>; N],
    shape: &[usize],
    kept: Option<usize>,
    run: impl FnOnce([Evaluation<'_>; N], usize) -> Result<()>,
) -> Result<()> {
    const { assert!(N == 1 || N == 2) };
    let mut lowering = Lowering::new(device, None);
    graphs.iter().try_for_each(|graph| lowering.settle_and_check(graph))?;
    if shape.contains(&0) {
        return Ok(());
    }
    let leaves: Vec<_> = graphs.iter().flat_map(|graph| &graph.leaves).collect();
    let stride = |leaf: usize, axis| leaves[leaf].layout.broadcast_stride(shape.len(), axis);
    let (operands, mut merged) = (Operands { shape, count: leaves.len(), stride }, Merged::default());
    kept.into_iter().for_each(|kept| operands.merge(&mut merged, &operands.long_axes(0..kept)));
    let rows = merged.shape.len();
    operands.merge(&mut merged, &operands.long_axes(kept.unwrap_or(0)..shape.len()));

    let (strides, shape) = (operands.strides(&merged), &merged.shape[..]);
    let (first, last) = (graphs[0], graphs[N - 1]);
    let [mut of_first, mut of_last] =
        [0, leaves.len() - last.leaves.len()].map(|leaf| strides.chunks_exact(shape.len()).skip(leaf));
    lowering.reads(first, false)?.evaluation(first, shape, &mut of_first, |first| {
        lowering.reads(last, false)?.evaluation(last, shape, &mut of_last, |last| {
            run(std::array::from_fn(|index| if index == 0 { first } else { last }), rows)
        })
    })
}
