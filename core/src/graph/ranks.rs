//! Values as unsigned integers in the same order.

use super::Graph;
use crate::ir::{BinaryOp, Op};
use crate::{DType, Result};

impl Graph<'_> {
    /// The same bits as another type of their size: f32 and u32, or f64 and u64.
    pub(crate) fn reinterpret(mut self, dtype: DType) -> Result<Self> {
        self.push(Op::Reinterpret(self.root()), dtype)?;
        self.dtype = dtype;
        Ok(self)
    }

    /// A u32 or a u64 that rises with the value. -0 is below 0, and a NaN is beyond the infinity of its sign.
    pub(crate) fn ranks(self) -> Result<Self> {
        let ([unsigned, signed, float], sign) = types_for(self.dtype);
        if !self.dtype.is_float() {
            let flip = if self.dtype.is_signed_integer() { sign } else { 0 };
            return self.cast(unsigned)?.by(BinaryOp::Xor, flip);
        }
        let bits = self.clone().cast(self.dtype)?.cast(float)?.reinterpret(unsigned)?;
        let flip =
            bits.clone().cast(signed)?.by(BinaryOp::Shr, sign.ilog2())?.cast(unsigned)?.by(BinaryOp::Or, sign)?;
        bits.binary(BinaryOp::Xor, flip)
    }

    /// The values of `dtype` that have these [`ranks`](Self::ranks).
    pub(crate) fn of_ranks(self, dtype: DType) -> Result<Self> {
        let ([unsigned, signed, float], sign) = types_for(dtype);
        if !dtype.is_float() {
            return self.by(BinaryOp::Xor, if dtype.is_signed_integer() { sign } else { 0 })?.cast(dtype);
        }
        let is_negative = self.clone().by(BinaryOp::Xor, sign)?.cast(signed)?.by(BinaryOp::Shr, sign.ilog2())?;
        self.binary(BinaryOp::Xor, is_negative.cast(unsigned)?.by(BinaryOp::Or, sign)?)?.reinterpret(float)?.cast(dtype)
    }
}

fn types_for(dtype: DType) -> ([DType; 3], u64) {
    if dtype.size() == 8 {
        ([DType::U64, DType::I64, DType::F64], 1 << 63)
    } else {
        ([DType::U32, DType::I32, DType::F32], 1 << 31)
    }
}
