//! Making columns, and reading them back.

use std::sync::Arc;

use fastrand::Rng;
use twinpath::arrow::arrow_array::cast::AsArray;
use twinpath::arrow::arrow_array::types::*;
use twinpath::arrow::arrow_array::{Array, ArrayRef, BooleanArray, PrimitiveArray, RecordBatch};
use twinpath::arrow::arrow_buffer::NullBuffer;
use twinpath::arrow::arrow_schema::DataType;
use twinpath::arrow::{NewColumn, Plan, Value};
use twinpath::{Device, ErrorKind, Result, Scalar};

pub(crate) static TYPES: &[DataType] = {
    use DataType::*;
    &[Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64, Boolean]
};

macro_rules! with_number_type {
    ($data_type:expr, $A:ident => $body:expr) => {
        with_number_type!($data_type, $A, $body, Int8 Int8Type, Int16 Int16Type, Int32 Int32Type, Int64 Int64Type,
            UInt8 UInt8Type, UInt16 UInt16Type, UInt32 UInt32Type, UInt64 UInt64Type, Float16 Float16Type,
            Float32 Float32Type, Float64 Float64Type)
    };
    ($data_type:expr, $A:ident, $body:expr, $($variant:ident $arrow:ident),+) => {
        match $data_type {
            $(DataType::$variant => {
                type $A = $arrow;
                $body
            })+
            other => panic!("{other} is no number"),
        }
    };
}

/// A slice of a longer array, with values under its nulls that would spoil any result.
pub(crate) fn random_column(rng: &mut Rng, data_type: &DataType, rows: usize, share_of_nulls: f64) -> ArrayRef {
    let (offset, is_wild) = (rng.usize(..20), rng.usize(..4) == 0);
    let valid: Vec<bool> = (0..offset + rows + 3).map(|_| rng.f64() >= share_of_nulls).collect();
    let nulls = (share_of_nulls > 0.0).then(|| NullBuffer::from(&valid[..]));
    let value = |&is_valid: &bool| match data_type {
        DataType::Boolean => Scalar::Bool(rng.bool()),
        _ if data_type.is_integer() => Scalar::I64(if is_valid && !is_wild { rng.i64(-3..9) } else { rng.i64(..) }),
        _ if !is_valid || (is_wild && rng.usize(..50) == 0) => {
            Scalar::F64([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0][rng.usize(..5)])
        }
        _ => Scalar::F64(rng.f64() * 10.0 - 4.0),
    };
    let values = valid.iter().map(value);
    let array: ArrayRef = match data_type {
        DataType::Boolean => Arc::new(BooleanArray::new(values.map(Scalar::cast::<bool>).collect(), nulls)),
        _ => with_number_type!(data_type, A => {
            let values = values.map(Scalar::cast::<<A as ArrowPrimitiveType>::Native>);
            Arc::new(PrimitiveArray::<A>::new(values.collect(), nulls))
        }),
    };
    array.slice(offset, rows)
}

pub(crate) fn scalars(array: &dyn Array) -> Vec<Option<Scalar>> {
    match array.data_type() {
        DataType::Boolean => array.as_boolean().iter().map(|value| value.map(Scalar::from)).collect(),
        other => with_number_type!(other, A => {
            array.as_primitive::<A>().iter().map(|value| value.map(Scalar::from)).collect()
        }),
    }
}

/// One column of all the batches.
pub(crate) fn column(batches: &[RecordBatch], name: &str) -> Vec<Option<Scalar>> {
    batches.iter().flat_map(|batch| scalars(batch.column_by_name(name).unwrap())).collect()
}

/// Equal in type and in bits, where any NaN equals any NaN.
#[track_caller]
pub(crate) fn assert_same(found: &[Option<Scalar>], expected: &[Option<Scalar>], what: &str) {
    let bits = |value: Scalar| match value.cast::<f64>() {
        float if float.is_nan() => (value.dtype(), u64::MAX),
        float if value.dtype().is_float() => (value.dtype(), float.to_bits()),
        _ => (value.dtype(), value.cast()),
    };
    assert_eq!(found.len(), expected.len(), "{what}");
    if let Some(row) = (0..found.len()).find(|&row| found[row].map(bits) != expected[row].map(bits)) {
        panic!("{what}: row {row} is {:?}, not {:?}", found[row], expected[row]);
    }
}

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// Slices of up to `longest` rows, some of them empty.
pub(crate) fn cut(rng: &mut Rng, batch: &RecordBatch, longest: usize) -> Vec<RecordBatch> {
    let (mut pieces, mut start) = (vec![batch.slice(0, 0)], 0);
    while start < batch.num_rows() {
        let len = rng.usize(..=longest).min(batch.num_rows() - start);
        pieces.push(batch.slice(start, len));
        start += len;
    }
    pieces
}

pub(crate) fn plan(batch: &RecordBatch, columns: &[&str]) -> Result<Plan> {
    Plan::new(batch.schema(), columns.iter().map(|text| NewColumn::parse(text)).collect::<Result<Vec<_>>>()?)
}

/// As a file would be: read with a projection for each pass, then computed a batch at a time.
pub(crate) fn streamed(device: &Device, plan: &Plan, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
    let prepared = plan.prepare(device, |projection| {
        let projection = projection.to_vec();
        Ok(batches.iter().map(move |batch| batch.project(&projection)))
    })?;
    batches.iter().map(|batch| prepared.apply(batch)).collect()
}

/// A column's rows, or a scalar as one row.
pub(crate) fn eval(device: &Device, text: &str, batches: &[RecordBatch]) -> Result<Vec<Option<Scalar>>> {
    Ok(match twinpath::arrow::eval(device, &text.parse()?, batches[0].schema_ref(), batches)? {
        Value::Column(_, chunks) => chunks.iter().flat_map(|chunk| scalars(chunk)).collect(),
        Value::Scalar(value) => vec![value],
    })
}

#[track_caller]
pub(crate) fn assert_error<T>(result: Result<T>, kind: ErrorKind, message: &str) {
    let Err(error) = result else { panic!("there was no error; expected `{message}`") };
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
