//! Binary search, written out as steps.

use ndarray::Ix1;

use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp};
use crate::graph::Graph;
use crate::{AnyView, ArrayBase, DType, Expr, IntoExpr, Ordered, Result, Scalar};

/// Where a value goes among its equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

impl<S: Access, T: Ordered> ArrayBase<S, T, Ix1> {
    /// For each value, the index at which it would go into this vector, which is sorted with any NaNs last. It is an
    /// expression. If the vector is not sorted, the indices mean nothing, but are still from 0 to its length.
    #[doc(alias = "digitize", alias = "bucketize")]
    pub fn searchsorted<'a, E: IntoExpr<'a, T>>(&'a self, values: E, side: Side) -> Expr<'a, i64, E::Dim> {
        values.into_expr().then(|values| Graph::searchsorted(self.view().into_any(), values, side)?.cast(DType::I64))
    }
}

impl<'a> Graph<'a> {
    /// Gives i32 where that holds the length.
    pub(crate) fn searchsorted(sorted: AnyView<'a>, values: Self, side: Side) -> Result<Self> {
        let index_type = if i32::try_from(sorted.len()).is_ok() { DType::I32 } else { DType::I64 };
        // Each step compares in a way that is false for a NaN, so a NaN among the values is left to the end.
        let op = if side == Side::Left { CompareOp::Less } else { CompareOp::LessEqual };
        let is_nan = values.clone().compare(CompareOp::NotEqual, values.clone())?;
        let (mut wanted, is_float) = (values.clone().cast(values.dtype())?, values.dtype().is_float());
        if is_float {
            wanted = is_nan.clone().select(Self::scalar(Scalar::F64(f64::INFINITY).cast_to(wanted.dtype())), wanted)?;
        }
        let goes_after = |index: Self| {
            let element = Self::load(sorted.clone(), vec![index])?;
            let is_before = element.clone().compare(op, wanted.clone())?;
            if !is_float || side == Side::Right {
                return Ok(is_before);
            }
            let is_last_number =
                element.compare(CompareOp::Equal, wanted.clone())?.binary(BinaryOp::And, is_nan.clone())?;
            is_before.binary(BinaryOp::Or, is_last_number)
        };
        let zero = Self::scalar(Scalar::U8(0).cast_to(index_type));
        let (mut first, mut places) = (is_nan.clone().select(zero.clone(), zero)?, sorted.len() + 1);
        while places > 1 {
            let half = places / 2;
            let middle = first.clone().by(BinaryOp::Add, half as i64)?;
            first = goes_after(middle.clone().by(BinaryOp::Sub, 1)?)?.select(middle, first)?;
            places -= half;
        }
        match side {
            Side::Right if is_float => {
                is_nan.select(Self::scalar(Scalar::U64(sorted.len() as u64).cast_to(index_type)), first)
            }
            _ => Ok(first),
        }
    }
}
