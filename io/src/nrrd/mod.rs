//! NRRD: a text header, with the data after it or in a file of its own.
//!
//! A header lists its axes from the fastest, so they are the reverse of a shape. The two parts of a complex
//! number are one more axis, the fastest, of the kind `complex`.

mod data;
mod fields;
mod geometry;

use std::path::Path;

use twinpath_core::{DType, Result};

pub(crate) use self::data::data_path_for;
use self::fields::Fields;
use crate::elements::Stored;
use crate::error::{excerpt, malformed, unsupported};
use crate::input::{Input, RawFile};
use crate::{Metadata, ReadOptions};

const MAX_DIMENSION: usize = 16;

/// How a NRRD file holds its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NrrdEncoding {
    /// As they lie in memory.
    #[default]
    Raw,
    /// Compressed with gzip.
    Gzip,
    /// As decimal numbers.
    Text,
}

/// Each type with its names. The first is the one that is written.
const TYPES: &[(DType, &[&str])] = &[
    (DType::I8, &["int8", "int8_t", "signed char"]),
    (DType::U8, &["uint8", "uint8_t", "uchar", "unsigned char"]),
    (DType::I16, &["int16", "int16_t", "short", "short int", "signed short", "signed short int"]),
    (DType::U16, &["uint16", "uint16_t", "ushort", "unsigned short", "unsigned short int"]),
    (DType::I32, &["int32", "int32_t", "int", "signed int"]),
    (DType::U32, &["uint32", "uint32_t", "uint", "unsigned int"]),
    (
        DType::I64,
        &["int64", "int64_t", "longlong", "long long", "long long int", "signed long long", "signed long long int"],
    ),
    (DType::U64, &["uint64", "uint64_t", "ulonglong", "unsigned long long", "unsigned long long int"]),
    (DType::F32, &["float"]),
    (DType::F64, &["double"]),
];

/// Reads the header at `path`, and gives the input that the elements come from.
pub(crate) fn open(mut file: RawFile, path: &Path, options: &ReadOptions) -> Result<(Input, Stored, Metadata)> {
    let fields = Fields::read(&mut file)?;
    let name = fields.required("type")?;
    let Some(&(dtype, _)) = TYPES.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    else {
        return Err(unsupported(format!("its type is {}; integers, float and double are read", excerpt(name))));
    };
    let encoding = match fields.required("encoding")?.to_ascii_lowercase().as_str() {
        "raw" => NrrdEncoding::Raw,
        "gzip" | "gz" => NrrdEncoding::Gzip,
        "ascii" | "text" | "txt" => NrrdEncoding::Text,
        other => return Err(unsupported(format!("its encoding is {}; raw, gzip and text are read", excerpt(other)))),
    };
    let is_big_endian = if dtype.size() == 1 || encoding == NrrdEncoding::Text {
        cfg!(target_endian = "big")
    } else {
        match fields.required("endian")?.to_ascii_lowercase().as_str() {
            "big" => true,
            "little" => false,
            _ => return Err(fields.mistake("endian", "`big` or `little`")),
        }
    };
    let mut sizes = fields.sizes()?;
    let first_kind = fields.get("kinds").and_then(|kinds| kinds.split_whitespace().next()).unwrap_or_default();
    let is_complex = dtype.is_float() && sizes[0] == 2 && first_kind.eq_ignore_ascii_case("complex");
    let metadata = geometry::read(&fields, sizes.len(), usize::from(is_complex))?;
    let dtype = match dtype {
        _ if !is_complex => dtype,
        DType::F32 => DType::CF32,
        _ => DType::CF64,
    };
    sizes.drain(..usize::from(is_complex));
    let stored = Stored { dtype, shape: sizes.into_iter().rev().collect(), is_big_endian, is_fortran_order: false };
    stored.check_size()?;
    Ok((data::open(file, path, &fields, &stored, encoding, options)?, stored, metadata))
}

/// With a `data_file`, this is the whole of a detached header.
pub(crate) fn header(
    stored: &Stored,
    metadata: &Metadata,
    encoding: NrrdEncoding,
    data_file: Option<&Path>,
) -> Result<Vec<u8>> {
    let Some((_, names)) = TYPES.iter().find(|&&(dtype, _)| dtype == stored.dtype.part_type()) else {
        return Err(unsupported(format!("a NRRD file cannot hold {}", stored.dtype)));
    };
    let parts = stored.dtype.is_complex().then_some(&2);
    let sizes: Vec<_> = parts.into_iter().chain(stored.shape.iter().rev()).map(usize::to_string).collect();
    if sizes.len() > MAX_DIMENSION || stored.shape.contains(&0) {
        let shape = &stored.shape;
        return Err(unsupported(format!(
            "NRRD has up to {MAX_DIMENSION} axes, none empty, so not {shape:?}; use .npy"
        )));
    }
    let encoding = match encoding {
        NrrdEncoding::Raw => "raw",
        NrrdEncoding::Gzip => "gzip",
        NrrdEncoding::Text => "ascii",
    };
    let mut fields =
        vec![("type", names[0].into()), ("dimension", sizes.len().to_string()), ("sizes", sizes.join(" "))];
    fields.extend(geometry::fields(metadata, stored.shape.len(), parts.is_some())?);
    fields.push(("endian", if stored.is_big_endian { "big" } else { "little" }.into()));
    fields.push(("encoding", encoding.into()));
    if let Some(data_file) = data_file {
        let name = data_file.file_name().and_then(|name| name.to_str());
        let name = name.filter(|name| name.trim() == *name && !name.contains(char::is_control));
        let name = name.ok_or_else(|| malformed("a header cannot hold this file's name; choose a plainer one"))?;
        fields.push(("data file", name.into()));
    }
    let lines: String = fields.into_iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
    Ok(format!("NRRD0004\n{lines}\n").into_bytes())
}
