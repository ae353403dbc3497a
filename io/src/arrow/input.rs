//! Arrow's arrays as the columns that the core reads.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType};
use arrow_array::types::{Float64Type, Int8Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, RecordBatch};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, Field, Schema};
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

/// Arrow's extension type for bools that take a byte each.
pub(crate) const BOOL8: &str = "arrow.bool8";

/// The name of each column, and its type in an expression or why it has none.
pub(super) fn types(schema: &Schema) -> impl Iterator<Item = (&str, Result<DType>)> {
    schema.fields().iter().map(|field| {
        let refusal = || {
            let held = field.extension_type_name().map_or_else(|| field.data_type().to_string(), str::to_owned);
            let message =
                format!("{} holds {held}, and an expression takes only numbers and booleans", quoted(field.name()));
            Error::new(ErrorKind::Type, message)
        };
        (field.name().as_str(), dtype_of_field(field).ok_or_else(refusal))
    })
}

/// The numbers under an extension type stand for something else, such as pandas' periods.
pub(crate) fn dtype_of_field(field: &Field) -> Option<DType> {
    match (field.extension_type_name(), field.data_type()) {
        (None, data_type) => dtype_of(data_type),
        (Some(BOOL8), DataType::Int8) => Some(DType::Bool),
        _ => None,
    }
}

fn dtype_of(data_type: &DataType) -> Option<DType> {
    match *data_type {
        DataType::Null => Some(DType::F64),
        DataType::Dictionary(_, ref values) => dtype_of(values),
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => Some(if scale == 0 { DType::I64 } else { DType::F64 }),
        _ => DType::ALL.iter().copied().find(|&dtype| plain_type(dtype).as_ref() == Some(data_type)),
    }
}

pub(super) fn plain_type(dtype: DType) -> Option<DataType> {
    with_arrow_type!(dtype, A => Some(A::DATA_TYPE), _ => (dtype == DType::Bool).then_some(DataType::Boolean))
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
            if dtype_of_field(field).is_none() {
                // Only `isnull` reads such a column.
                let nulls = BooleanArray::new(BooleanBuffer::new_unset(array.len()), array.logical_nulls());
                return Ok((index, (DType::Bool, Arc::new(nulls) as ArrayRef)));
            }
            let Some(dtype) =
                dtype_of_field(field).filter(|_| dtype_of(array.data_type()) == dtype_of(field.data_type()))
            else {
                let (name, expected, found) = (quoted(field.name()), field.data_type(), array.data_type());
                let message = format!("the schema gives {name} the type {expected}, but a batch holds {found} there");
                return Err(Error::new(ErrorKind::Type, message));
            };
            let decoded = device.timed(Phase::Convert, || decode(array, dtype));
            Ok((index, (dtype, decoded.map_err(|error| error.context(quoted(field.name())))?)))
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
        None => return as_plain(array, dtype),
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

fn as_plain(array: &ArrayRef, dtype: DType) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Int8 if dtype == DType::Bool => {
            Ok(Arc::new(BooleanArray::from_unary(array.as_primitive::<Int8Type>(), |byte| byte != 0)))
        }
        DataType::Decimal32(..) => from_decimals::<Decimal32Type>(array.as_primitive()),
        DataType::Decimal64(..) => from_decimals::<Decimal64Type>(array.as_primitive()),
        DataType::Decimal128(..) => from_decimals::<Decimal128Type>(array.as_primitive()),
        DataType::Decimal256(..) => from_decimals::<Decimal256Type>(array.as_primitive()),
        _ => Ok(Arc::clone(array)),
    }
}

/// Whole ones as i64, and others as the nearest f64.
fn from_decimals<T: DecimalType<Native: Display>>(array: &PrimitiveArray<T>) -> Result<ArrayRef> {
    let scale = i32::from(array.scale());
    if scale == 0 {
        let too_large =
            |digits| Error::new(ErrorKind::Type, format!("a whole decimal is read as i64, which cannot hold {digits}"));
        return Ok(Arc::new(
            array.try_unary::<_, Int64Type, _>(|digits| digits.to_i64().ok_or_else(|| too_large(digits)))?,
        ));
    }
    // Up to 10²², a power of ten is an f64, and so one division rounds once.
    let power = (0..=22).contains(&scale).then(|| 10_u128.pow(scale as u32) as f64);
    Ok(Arc::new(array.unary::<_, Float64Type>(|digits| match (digits.to_i64(), power) {
        (Some(small), Some(power)) if small.unsigned_abs() <= 1 << 53 => small as f64 / power,
        _ => format!("{digits}e{}", -scale).parse().expect("it is a number"),
    })))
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
