//! The core's results as Arrow's arrays.

use std::sync::Arc;

use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use twinpath_core::{DType, Device, Error, ErrorKind, Phase, Result, Scalar, with_element};
use twinpath_formula::columns::Computed;

use super::input::{Inputs, plain_type, with_arrow_type};

pub(super) fn data_type(dtype: DType) -> Result<DataType> {
    let advice = if dtype.is_complex() { "take its `real`, `imag` or `abs`" } else { "cast it with `f32`" };
    let refusal =
        || Error::new(ErrorKind::Type, format!("the result is {dtype}, which Arrow has no type for; {advice}"));
    plain_type(dtype).ok_or_else(refusal)
}

/// Cuts a result where the batches end. The chunks share its memory.
pub(super) fn chunks(device: &Device, computed: Computed, dtype: DType, batches: &[Inputs]) -> Result<Vec<ArrayRef>> {
    let Computed { values, null_with, validity } = computed;
    let values = with_arrow_type!(dtype,
        A => Buffer::from_vec(values.into_vec::<<A as ArrowPrimitiveType>::Native>()?),
        _ => Buffer::from_vec(values.into_vec::<u8>()?)
    );
    let (validity, mut end) = (validity.map(Buffer::from_vec), 0);
    let chunk = |batch: &Inputs| -> ArrayRef {
        let (start, len) = (end, batch.rows);
        end += len;
        let computed = validity.as_ref().map(|bits| NullBuffer::new(BooleanBuffer::new(bits.clone(), start, len)));
        let nulls =
            NullBuffer::union_many(null_with.iter().map(|&input| batch.nulls(input)).chain([computed.as_ref()]));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        with_arrow_type!(dtype,
            A => Arc::new(PrimitiveArray::<A>::new(ScalarBuffer::new(values.clone(), start, len), nulls)),
            _ => Arc::new(BooleanArray::new(BooleanBuffer::new(values.clone(), start, len), nulls))
        )
    };
    Ok(device.timed(Phase::Convert, || batches.iter().map(chunk).collect()))
}

/// The result for one row, with bools as bytes.
pub(super) fn scalar(Computed { values, validity, .. }: Computed) -> Result<Option<Scalar>> {
    let value = with_element!(values.dtype(), T => values.into_vec::<T>()?[0].into());
    Ok(validity.is_none_or(|bits| bits[0] & 1 == 1).then_some(value))
}
