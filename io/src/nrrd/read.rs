//! From a header to its array and its metadata.

use std::collections::HashSet;
use std::path::Path;

use twinpath_core::{Change, DType, Result};

use super::fields::{Fields, Line, key};
use super::names::{NrrdEncoding, PORTABLE, STORAGE, TYPES};
use super::{axes, data};
use crate::elements::Stored;
use crate::error::{excerpt, unsupported};
use crate::input::{Input, RawFile};
use crate::metadata::{Metadata, Original};

/// Reads the header at `path`, and gives the input that the elements come from.
pub(crate) fn open(mut file: RawFile, path: &Path, allows_outside_data: bool) -> Result<(Input, Stored, Metadata)> {
    let fields = Fields::read(&mut file)?;
    let is_among = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let name = fields.required("type")?;
    let Some(&(dtype, _)) = TYPES.iter().find(|(_, names)| is_among(names, name)) else {
        return Err(unsupported(format!("its type is {}; integers, float and double are read", excerpt(name))));
    };
    let name = fields.required("encoding")?;
    let Some(encoding) = NrrdEncoding::ALL.into_iter().find(|encoding| is_among(encoding.names().0, name)) else {
        return Err(unsupported(format!("its encoding is {}; raw, gzip, bzip2 and text are read", excerpt(name))));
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
    let metadata = axes::read(&fields, &fields.sizes()?, usize::from(fields.is_complex()))?;
    let dtype = match dtype {
        _ if !fields.is_complex() => dtype,
        DType::F32 => DType::CF32,
        _ => DType::CF64,
    };
    let mut stored = Stored::new(dtype, metadata.axes.iter().rev().map(|axis| axis.len).collect(), is_big_endian);
    stored.check_size()?;
    let advice = "mend `type` or `sizes`, or add `byte skip: 0` if the data starts at once, or `byte skip: -1` if \
                  other bytes come first";
    stored.surplus = fields.get("byte skip").is_none().then_some((1, advice));
    let input = data::open(file, path, &fields, &stored, encoding, allows_outside_data)?;
    let (description, extras) = (fields.get("content").unwrap_or_default().into(), extras(&fields.text));
    Ok((input, stored, Metadata { description, extras, original: Original::Nrrd(fields.text.into()), ..metadata }))
}

/// Of keys that differ only in their numbers, the first stands for all.
fn extras(header: &[u8]) -> Vec<(String, Option<Change>)> {
    let mut seen = HashSet::new();
    let extra = |line| match Line::of(line) {
        Line::Field(name, _) if [STORAGE, PORTABLE].iter().any(|known| known.contains(&key(name).as_str())) => None,
        Line::Field(name, _) if key(name) == "sampleunits" => Some((name.into(), Some(Change::Computed))),
        Line::Field(name, _) | Line::Pair(name) => seen
            .insert(name.replace(char::is_numeric, ""))
            .then(|| (name.escape_debug().to_string(), Some(Change::Reshaped))),
        Line::Comment | Line::Other => None,
    };
    String::from_utf8_lossy(header).lines().filter_map(extra).collect()
}
