//! Values of every Arrow type as text.

use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, ListLikeArray, downcast_integer};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Field};

use crate::arrow::BOOL8;
use crate::table::schema;

type Painted = Result<(), ArrowError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CellKind {
    Number,
    /// Truth values, and lists, structs and maps.
    Json,
    /// Dates, times and durations.
    Time,
    Text,
}

/// Appends the values of one array, with no quotes around them.
pub(super) struct Painter<'a> {
    pub(super) kind: CellKind,
    nulls: Option<NullBuffer>,
    #[expect(clippy::type_complexity)]
    paint: Box<dyn Fn(usize, &mut Vec<u8>) -> Painted + 'a>,
}

impl<'a> Painter<'a> {
    pub(super) fn new(array: &'a dyn Array) -> Result<Self, ArrowError> {
        macro_rules! integers {
            ($T:ty) => {
                Self::numbers::<$T>(array, |value, text| {
                    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
                })
            };
        }
        Ok(downcast_integer! {
            array.data_type() => (integers),
            DataType::Float16 => Self::numbers::<Float16Type>(array, |value, text| push_float(value.to_f32(), text)),
            DataType::Float32 => Self::numbers::<Float32Type>(array, push_float),
            DataType::Float64 => Self::numbers::<Float64Type>(array, push_float),
            DataType::Utf8 => Self::text(array, |row| array.as_string::<i32>().value(row)),
            DataType::LargeUtf8 => Self::text(array, |row| array.as_string::<i64>().value(row)),
            DataType::Utf8View => Self::text(array, |row| array.as_string_view().value(row)),
            DataType::Binary => Self::bytes(array, |row| array.as_binary::<i32>().value(row)),
            DataType::LargeBinary => Self::bytes(array, |row| array.as_binary::<i64>().value(row)),
            DataType::BinaryView => Self::bytes(array, |row| array.as_binary_view().value(row)),
            DataType::FixedSizeBinary(_) => Self::bytes(array, |row| array.as_fixed_size_binary().value(row)),
            DataType::Dictionary(..) => Self::dictionary(array)?,
            DataType::List(_) => Self::list(array.as_list::<i32>())?,
            DataType::LargeList(_) => Self::list(array.as_list::<i64>())?,
            DataType::ListView(_) => Self::list(array.as_list_view::<i32>())?,
            DataType::LargeListView(_) => Self::list(array.as_list_view::<i64>())?,
            DataType::FixedSizeList(..) => Self::list(array.as_fixed_size_list())?,
            DataType::Struct(_) => Self::structs(array)?,
            DataType::Map(..) => Self::maps(array)?,
            DataType::Boolean => Self::formatted(array, CellKind::Json)?,
            time if time.is_temporal() => Self::formatted(array, CellKind::Time)?,
            other => Self::formatted(array, if other.is_numeric() { CellKind::Number } else { CellKind::Text })?,
        })
    }

    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// For a row that is not null.
    #[inline]
    pub(super) fn paint(&self, row: usize, text: &mut Vec<u8>) -> Painted {
        (self.paint)(row, text)
    }

    fn of(array: &dyn Array, kind: CellKind, paint: impl Fn(usize, &mut Vec<u8>) -> Painted + 'a) -> Self {
        Self { kind, nulls: array.logical_nulls(), paint: Box::new(paint) }
    }

    fn numbers<T: ArrowPrimitiveType>(array: &'a dyn Array, push: impl Fn(T::Native, &mut Vec<u8>) + 'a) -> Self {
        let values = array.as_primitive::<T>().values();
        Self::of(array, CellKind::Number, move |row, text| {
            push(values[row], text);
            Ok(())
        })
    }

    fn text(array: &dyn Array, value: impl Fn(usize) -> &'a str + 'a) -> Self {
        Self::of(array, CellKind::Text, move |row, text| Ok(text.write_all(value(row).as_bytes())?))
    }

    /// Old writers store text as bytes. Other bytes are written as PostgreSQL does: `\x00ff`.
    fn bytes(array: &dyn Array, value: impl Fn(usize) -> &'a [u8] + 'a) -> Self {
        let is_text =
            |text: &str| !text.starts_with("\\x") && text.chars().all(|c| !c.is_control() || c.is_whitespace());
        Self::of(array, CellKind::Text, move |row, text| match value(row) {
            bytes if str::from_utf8(bytes).is_ok_and(is_text) => Ok(text.write_all(bytes)?),
            bytes => {
                text.extend_from_slice(b"\\x");
                Ok(bytes.iter().try_for_each(|byte| write!(text, "{byte:02x}"))?)
            }
        })
    }

    fn formatted(array: &'a dyn Array, kind: CellKind) -> Result<Self, ArrowError> {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_display_error(false))?;
        Ok(Self::of(
            array,
            kind,
            move |row, text| Ok(text.write_all(formatter.value(row).try_to_string()?.as_bytes())?),
        ))
    }

    fn dictionary(array: &'a dyn Array) -> Result<Self, ArrowError> {
        let dictionary = array.as_any_dictionary();
        let values = Self::new(dictionary.values())?;
        let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
        Ok(Self::of(array, values.kind, move |row, text| values.paint(keys[row], text)))
    }

    fn list(array: &'a impl ListLikeArray) -> Result<Self, ArrowError> {
        let items = Self::new(array.values())?;
        Ok(Self::of(array, CellKind::Json, move |row, text| {
            push_all(b"[]", array.element_range(row), text, |item, text| items.paint_json(item, text))
        }))
    }

    fn structs(array: &'a dyn Array) -> Result<Self, ArrowError> {
        let names = array.as_struct().column_names();
        let members =
            array.as_struct().columns().iter().map(|member| Self::new(member)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self::of(array, CellKind::Json, move |row, text| {
            push_all(b"{}", 0..members.len(), text, |member, text| {
                push_json_string(names[member], text)?;
                text.push(b':');
                members[member].paint_json(row, text)
            })
        }))
    }

    fn maps(array: &'a dyn Array) -> Result<Self, ArrowError> {
        let (map, offsets) = (array.as_map(), array.as_map().value_offsets());
        let (keys, values) = (Self::new(map.keys())?, Self::new(map.values())?);
        Ok(Self::of(array, CellKind::Json, move |row, text| {
            push_all(b"{}", offsets[row] as usize..offsets[row + 1] as usize, text, |entry, text| {
                let start = text.len();
                keys.paint(entry, text)?;
                make_json_string(text, start)?;
                text.push(b':');
                values.paint_json(entry, text)
            })
        }))
    }

    fn paint_json(&self, row: usize, text: &mut Vec<u8>) -> Painted {
        if self.is_null(row) {
            return Ok(text.write_all(b"null")?);
        }
        let start = text.len();
        self.paint(row, text)?;
        // JSON has neither NaN nor infinities.
        let is_plain_number = self.kind == CellKind::Number && text[text.len() - 1].is_ascii_digit();
        if is_plain_number || self.kind == CellKind::Json { Ok(()) } else { make_json_string(text, start) }
    }
}

/// The array in a type whose text says what the field means.
pub(super) fn with_meaning(field: &Field, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let plain = match field.extension_type_name().filter(|_| array.data_type().is_numeric()) {
        Some(BOOL8) => DataType::Boolean,
        Some(name) => return Err(ArrowError::CastError(format!("its numbers stand for values of {name}"))),
        // The rules of a named time zone are not at hand.
        None => schema::map_leaves(array.data_type(), &mut |leaf| match leaf {
            DataType::Timestamp(unit, Some(zone)) if zone.parse::<Tz>().is_err() => {
                DataType::Timestamp(*unit, Some("+00:00".into()))
            }
            other => other.clone(),
        }),
    };
    if plain == *array.data_type() { Ok(array.clone()) } else { arrow_cast::cast(array, &plain) }
}

/// The fewest digits that read back as the same bits.
fn push_float(value: impl zmij::Float, text: &mut Vec<u8>) {
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

fn push_all(
    brackets: &[u8; 2],
    items: Range<usize>,
    text: &mut Vec<u8>,
    push: impl Fn(usize, &mut Vec<u8>) -> Painted,
) -> Painted {
    text.push(brackets[0]);
    for item in items.clone() {
        if item > items.start {
            text.push(b',');
        }
        push(item, text)?;
    }
    text.push(brackets[1]);
    Ok(())
}

fn push_json_string(string: &str, text: &mut Vec<u8>) -> Painted {
    serde_json::to_writer(text, string).map_err(|error| ArrowError::JsonError(error.to_string()))
}

fn make_json_string(text: &mut Vec<u8>, start: usize) -> Painted {
    let string = text.split_off(start);
    push_json_string(&String::from_utf8_lossy(&string), text)
}
