//! Arrow's arrays as the columns that the core reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, PrimitiveArray, RecordBatch};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, Schema};
use twinpath_core::backend::HostBuffer;
use twinpath_core::{DType, Device, Error, ErrorKind, Phase, Result};
use twinpath_formula::AnySlice;
use twinpath_formula::columns::{Batch, Bitmap, Column, Values, quoted};

/// Evaluates `$number` with `$A` naming Arrow's type for a `DType` of numbers, or else `$other`.
macro_rules! with_arrow_type {
    ($dtype:expr, $A:ident => $number:expr, _ => $other:expr) => {
        with_arrow_type!(@arms $dtype, $A, $number, $other, U8: UInt8Type, U16: UInt16Type, U32: UInt32Type,
            U64: UInt64Type, I8: Int8Type, I16: Int16Type, I32: Int32Type, I64: Int64Type, F16: Float16Type,
            F32: Float32Type, F64: Float64Type)
    };
    (@arms $dtype:expr, $A:ident, $number:expr, $other:expr, $($variant:ident: $arrow:ident),+) => {
        match $dtype {
            $(twinpath_core::DType::$variant => {
                type $A = arrow_array::types::$arrow;
                $number
            })+
            _ => $other,
        }
    };
}
pub(super) use with_arrow_type;

/// The name of each column, and its type in an expression or why it has none.
pub(super) fn types(schema: &Schema) -> impl Iterator<Item = (&str, Result<DType>)> {
    schema.fields().iter().map(|field| {
        let refusal = || {
            let (name, data_type) = (quoted(field.name()), field.data_type());
            let message =
                format!("{name} holds {data_type}, and an expression takes only integers, floats and booleans");
            Error::new(ErrorKind::Type, message)
        };
        (field.name().as_str(), dtype_of(field.data_type()).ok_or_else(refusal))
    })
}

fn dtype_of(data_type: &DataType) -> Option<DType> {
    match data_type {
        DataType::Null => Some(DType::F64),
        DataType::Dictionary(_, values) => dtype_of(values),
        _ => DType::ALL.iter().copied().find(|&dtype| super::output::plain_type(dtype).as_ref() == Some(data_type)),
    }
}

/// The columns of one batch that are read.
pub(super) struct Inputs {
    pub(super) rows: usize,
    /// By their index in the schema. Each is a primitive or a boolean array.
    columns: BTreeMap<usize, (DType, ArrayRef)>,
}

impl Inputs {
    pub(super) fn one_row() -> Self {
        Self { rows: 1, columns: BTreeMap::new() }
    }

    /// `wanted` gives the index of each column in the schema, and in the batch.
    pub(super) fn new(
        device: &Device,
        schema: &Schema,
        wanted: impl Iterator<Item = (usize, usize)>,
        batch: &RecordBatch,
    ) -> Result<Self> {
        let column = |(index, position)| {
            let (field, array) = (schema.field(index), batch.column(position));
            let Some(dtype) = dtype_of(field.data_type()).filter(|&dtype| dtype_of(array.data_type()) == Some(dtype))
            else {
                let (name, expected, found) = (quoted(field.name()), field.data_type(), array.data_type());
                let message = format!("the schema gives {name} the type {expected}, but a batch holds {found} there");
                return Err(Error::new(ErrorKind::Type, message));
            };
            Ok((index, (dtype, device.timed(Phase::Convert, || decode(array, dtype))?)))
        };
        Ok(Self { rows: batch.num_rows(), columns: wanted.map(column).collect::<Result<_>>()? })
    }

    /// The batches have all the schema's columns.
    pub(super) fn of_each(
        device: &Device,
        schema: &Schema,
        read: &[usize],
        batches: &[RecordBatch],
    ) -> Result<Vec<Self>> {
        let of_one = |batch: &RecordBatch| {
            check_width(schema.fields().len(), batch)?;
            Self::new(device, schema, read.iter().map(|&index| (index, index)), batch)
        };
        batches.iter().map(of_one).collect()
    }

    pub(super) fn nulls(&self, index: usize) -> Option<&NullBuffer> {
        nulls_of(&self.columns[&index].1)
    }

    /// The bytes that these columns keep alive, as far as Arrow knows them.
    pub(super) fn bytes(&self) -> usize {
        let bytes = |(dtype, array): &(DType, ArrayRef)| array.get_array_memory_size().max(self.rows * dtype.size());
        self.columns.values().map(bytes).fold(size_of::<Self>(), usize::saturating_add)
    }

    pub(super) fn skip(&mut self, rows: usize) {
        self.rows -= rows;
        self.columns.values_mut().for_each(|(_, array)| *array = array.slice(rows, self.rows));
    }
}

pub(super) fn check_width(expected: usize, batch: &RecordBatch) -> Result<()> {
    match batch.num_columns() {
        found if found == expected => Ok(()),
        found => Err(Error::new(ErrorKind::Shape, format!("a batch has {found} columns, not the schema's {expected}"))),
    }
}

pub(super) fn lend(inputs: &[Inputs]) -> Vec<Batch<'_>> {
    fn bitmap(bits: &BooleanBuffer) -> Bitmap<'_> {
        Bitmap { bytes: bits.values(), offset: bits.offset() }
    }
    fn column<'a>((&index, (dtype, array)): (&usize, &'a (DType, ArrayRef))) -> (usize, Column<'a>) {
        let values = with_arrow_type!(dtype,
            A => Values::Elements(AnySlice::from(&array.as_primitive::<A>().values()[..])),
            _ => Values::Bits(bitmap(array.as_boolean().values()))
        );
        (index, Column { values, validity: nulls_of(array).map(|nulls| bitmap(nulls.inner())) })
    }
    inputs
        .iter()
        .map(|inputs| Batch { rows: inputs.rows, columns: inputs.columns.iter().map(column).collect() })
        .collect()
}

fn nulls_of(array: &ArrayRef) -> Option<&NullBuffer> {
    array.nulls().filter(|nulls| nulls.null_count() > 0)
}

/// The same values in a primitive or a boolean array. One that already is such an array is not copied.
fn decode(array: &ArrayRef, dtype: DType) -> Result<ArrayRef> {
    let dictionary = match array.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => return all_null(dtype, array.len()),
        Some(dictionary) => dictionary,
        None if array.data_type().is_null() => return all_null(dtype, array.len()),
        None => return Ok(Arc::clone(array)),
    };
    // A key under a null may be anything, and these are all in range.
    let keys = dictionary.normalized_keys();
    let (values, nulls) = (decode(dictionary.values(), dtype)?, array.logical_nulls());
    Ok(with_arrow_type!(dtype,
        A => {
            let values = values.as_primitive::<A>().values();
            Arc::new(PrimitiveArray::<A>::new(keys.iter().map(|&key| values[key]).collect(), nulls))
        },
        _ => {
            let values = values.as_boolean();
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(keys.len(), |row| values.value(keys[row])), nulls))
        }
    ))
}

/// A `Null` array takes no memory and can claim any length, and Arrow's own way would abort on a huge one.
fn all_null(dtype: DType, len: usize) -> Result<ArrayRef> {
    let zeros = BooleanBuffer::new(Buffer::from_vec(HostBuffer::zeroed_vec::<u8>(len.div_ceil(8))?), 0, len);
    let nulls = || Some(NullBuffer::new(zeros.clone()));
    Ok(with_arrow_type!(dtype,
        A => Arc::new(PrimitiveArray::<A>::new(HostBuffer::zeroed_vec(len)?.into(), nulls())),
        _ => Arc::new(BooleanArray::new(zeros.clone(), nulls()))
    ))
}
