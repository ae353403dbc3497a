//! Weighted sums of elements of any type.

use crate::graph::Graph;
use crate::ir::{BinaryOp, UnaryOp};
use crate::{DType, Result, Scalar};

/// The type that they are computed in.
pub(super) fn working_type(dtype: DType) -> DType {
    if dtype.is_float() || dtype.is_complex() { dtype.arithmetic_type() } else { DType::F64 }
}

pub(super) fn number(value: f64, dtype: DType) -> Graph<'static> {
    Graph::scalar(Scalar::F64(value).cast_to(dtype))
}

/// `value * weight + sum`, rounded once if it is real.
pub(super) fn weighted<'a>(value: Graph<'a>, weight: Graph<'a>, sum: Graph<'a>) -> Result<Graph<'a>> {
    match value.dtype().is_complex() {
        true => sum.binary(BinaryOp::Add, value.binary(BinaryOp::Mul, weight)?),
        false => value.mul_add(weight, sum),
    }
}

/// A result in the elements' own type. An integer is the nearest.
pub(super) fn stored_as(result: Graph<'_>, dtype: DType) -> Result<Graph<'_>> {
    let is_whole = result.dtype().is_float() && !dtype.is_float();
    if is_whole { result.unary(UnaryOp::Round)? } else { result }.cast(dtype)
}
