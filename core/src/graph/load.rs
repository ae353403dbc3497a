//! Loads at computed indices.

use super::parts::{Graph, Leaf, Origin};
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, CompareOp, Op};
use crate::layout::{Layout, ShapeText};
use crate::{AnyView, DType, Scalar};

impl<'a> Graph<'a> {
    /// The element of `array` at one index for each of its axes, or 0 where an index is out of range.
    pub fn load(array: AnyView<'a>, indices: Vec<Self>) -> Result<Self> {
        let (layout, dtype) = (&array.layout, array.dtype());
        if indices.len() != layout.shape.len() {
            let (shape, rank) = (ShapeText(&layout.shape), layout.shape.len());
            bail!(Shape, "at: an array of shape {shape} takes {rank} indices, not {}", indices.len());
        }
        if let Some(index) = indices.iter().find(|index| !index.dtype.is_integer()) {
            bail!(Type, "at: an index is {}, not an integer; cast it first", index.dtype);
        }
        let reaches =
            || layout.shape.iter().zip(&layout.strides).map(|(&len, &stride)| stride * (len.max(1) - 1) as isize);
        let lowest: isize = reaches().filter(|&reach| reach < 0).sum();
        let span = if array.is_empty() { 0 } else { reaches().map(isize::unsigned_abs).sum::<usize>() + 1 };

        let mut graph = offset_of(layout, indices, -lowest, span)?;
        let layout = Layout { offset: layout.offset + lowest, ..Layout::contiguous(&[span]) };
        let table = graph.intern_table(&Leaf { origin: Origin::Borrowed(array.access.0), layout, dtype });
        graph.push(Op::Load(table, graph.root()), dtype)?;
        graph.dtype = dtype;
        Ok(graph)
    }
}

/// Where an element lies among the `span` from the lowest on, or a number that is not below `span` when unsigned.
fn offset_of<'a>(layout: &Layout, mut indices: Vec<Graph<'a>>, first: isize, span: usize) -> Result<Graph<'a>> {
    // A GPU takes several instructions for a 64-bit product.
    let is_narrow = |len: usize| i32::try_from(len).is_ok();
    let offset_type = if is_narrow(span) { DType::I32 } else { DType::I64 };
    if layout.strides[..] == [1] {
        let index = indices.remove(0);
        let wide = if index.dtype.size() == 8 { DType::I64 } else { offset_type };
        return index.cast(wide);
    }
    let number = |value: isize, dtype: DType| Graph::scalar(Scalar::I64(value as i64).cast_to(dtype));
    let (mut offset, mut is_inside) = (number(first, offset_type), Graph::scalar(true));
    for ((index, &len), &stride) in indices.into_iter().zip(&layout.shape).zip(&layout.strides) {
        // A negative index becomes a huge one.
        let unsigned = if is_narrow(len) && index.dtype.size() < 8 { DType::U32 } else { DType::U64 };
        let is_below = index.clone().cast(unsigned)?.compare(CompareOp::Less, number(len as isize, unsigned))?;
        is_inside = is_inside.binary(BinaryOp::And, is_below)?;
        offset = offset
            .binary(BinaryOp::Add, index.cast(offset_type)?.binary(BinaryOp::Mul, number(stride, offset_type))?)?;
    }
    is_inside.select(offset, number(-1, offset_type))
}
