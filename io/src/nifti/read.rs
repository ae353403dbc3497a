//! From a header to its array and its metadata.

use std::io::BufRead;
use std::path::Path;

use twinpath_core::limits::MAX_NIFTI_EXTENSION_BYTES;
use twinpath_core::{Change, Geometry, Result};

use super::codes::{LENGTH_UNITS, MAX_RANK, STATISTICS, TIME_UNITS, TYPES, VECTOR};
use super::forms;
use super::header::{self as at, Field, Header, SIZES};
use crate::elements::Stored;
use crate::error::{failed, malformed, unsupported};
use crate::gzip;
use crate::input::{Input, RawFile};
use crate::metadata::{Axis, Metadata, Original, Role};

const MEND: &str = "mend `dim`, `datatype` or `vox_offset` in the header, or cut off what is no data";

/// Reads the header of a single file, and gives the input at the first element.
pub(crate) fn open(file: RawFile) -> Result<(Input, Stored, Metadata)> {
    let mut input = unpacked(file)?;
    let mut header = read_header(&mut input)?;
    match header.text(at::MAGIC).as_str() {
        "n+1" | "n+2" => {}
        "ni1" | "ni2" => return Err(malformed("it is the header of a pair; name it .hdr, beside its .img")),
        _ => return Err(malformed("this is not a NIfTI file: its header has no `n+1` or `n+2`")),
    }
    let (mut stored, metadata) = describe(&header)?;
    let (size, [offset]) = (header.bytes.len() as u64, header.get(at::VOX_OFFSET));
    // By the standard a lesser offset means the least one, but some old files do lack those four bytes.
    let least = if input.remaining() == Some(stored.bytes()) && offset == size as f64 { size } else { size + 4 };
    if offset.is_nan() || offset < 0.0 {
        return Err(malformed(format!("the data's offset must be at least {least}, not {offset}")));
    }
    let gap = (offset as u64).max(least) - size;
    if read_extensions(&mut input, &mut header, gap)? < gap {
        return Err(malformed(format!("the file is cut off before its data, which starts at byte {}", size + gap)));
    }
    // The header says where the data starts, so padding does no harm.
    let [_, _, y, x] = metadata.series_shape();
    stored.surplus = Some(((y * x * stored.dtype.size()) as u64, MEND));
    Ok((input, stored, with_original(metadata, header)))
}

/// The same for either file of a `.hdr` and `.img` pair, which may also be Analyze 7.5.
pub(crate) fn open_pair(path: &Path) -> Result<(Input, Stored, Metadata)> {
    let is_gzip = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let plain = if is_gzip(path) { path.with_extension("") } else { path.to_owned() };
    let open = |extension: &str| {
        let names = [extension.to_owned(), format!("{extension}.gz")].map(|name| [name.clone(), name.to_uppercase()]);
        let paths = Vec::from_iter(names.as_flattened().iter().map(|name| plain.with_extension(name)));
        let found = paths.iter().filter(|other| other.is_file()).min_by_key(|other| is_gzip(other) != is_gzip(path));
        let found = found.ok_or_else(|| malformed(format!("{} must lie beside it", paths[0].display())))?;
        // Voxels may start like gzip, so here the name decides.
        RawFile::open(found)
            .map(|file| if is_gzip(found) { file.inflated() } else { Input::Plain(file) })
            .map_err(failed)
    };
    let mut rest = open("hdr")?;
    let mut header = read_header(&mut rest)?;
    let mut unread = None;
    if matches!(header.text(at::MAGIC).as_str(), "ni1" | "ni2" | "n+1" | "n+2") {
        let most = rest.most_remaining().unwrap_or(0).min(MAX_NIFTI_EXTENSION_BYTES as u64);
        read_extensions(&mut rest, &mut header, most)?;
    } else {
        // Analyze uses the other fields in other ways.
        let mut shared = Header { is_big_endian: header.is_big_endian, ..Header::new(header.version) };
        for field in [at::SIZEOF_HDR, at::DIM, at::DATATYPE, at::PIXDIM, at::VOX_OFFSET, at::SCL_SLOPE, at::DESCRIP] {
            shared.set(field, &Vec::from_iter(header.values(field)));
        }
        let is_placed = header.bytes[252..263].iter().any(|&byte| byte != 0);
        (header, unread) = (shared, is_placed.then(|| ("Analyze's orient and originator".into(), Some(Change::None))));
    }
    let ((mut stored, mut metadata), mut input, [offset]) =
        (describe(&header)?, open("img")?, header.get(at::VOX_OFFSET));
    if !input.skip(offset as u64).map_err(failed)? {
        return Err(malformed(format!("the .img file is cut off before its data, which starts at byte {offset}")));
    }
    stored.surplus = Some((1, MEND));
    metadata.extras.extend(unread);
    Ok((input, stored, with_original(metadata, header)))
}

/// Gzip is known by its content, not by the name.
fn unpacked(mut file: RawFile) -> Result<Input> {
    let is_compressed = file.fill_buf().map_err(failed)?.first() == Some(&gzip::MAGIC[0]);
    Ok(if is_compressed { file.inflated() } else { Input::Plain(file) })
}

fn take(input: &mut Input, most: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; most];
    let filled = input.fill(&mut bytes, 1).map_err(failed)?;
    bytes.truncate(filled);
    Ok(bytes)
}

fn read_header(input: &mut Input) -> Result<Header> {
    let mut header = Header::starting_with(take(input, 4)?)?;
    let size = SIZES[header.version];
    header.bytes.extend(take(input, size - 4)?);
    if header.bytes.len() == size { Ok(header) } else { Err(malformed("the file is cut off inside its header")) }
}

/// Passes over `len` bytes, keeping them if they are extensions. Gives less than `len` if the input ends.
fn read_extensions(input: &mut Input, header: &mut Header, len: u64) -> Result<u64> {
    let flags = take(input, len.min(4) as usize)?;
    let rest = len - flags.len() as u64;
    if flags.first().is_none_or(|&flag| flag == 0) {
        return Ok(if input.skip(rest).map_err(failed)? { len } else { 0 });
    }
    if rest > MAX_NIFTI_EXTENSION_BYTES as u64 {
        return Err(malformed(format!(
            "its extensions claim {rest} bytes; at most {MAX_NIFTI_EXTENSION_BYTES} are read"
        )));
    }
    header.bytes.extend(flags.into_iter().chain(take(input, rest as usize)?));
    Ok((header.bytes.len() - SIZES[header.version]) as u64)
}

fn describe(header: &Header) -> Result<(Stored, Metadata)> {
    let [rank, lens @ ..] = header.get::<8>(at::DIM).map(|len| len as i64);
    let Some(lens) = lens.get(..rank as usize).filter(|lens| !lens.is_empty()) else {
        return Err(malformed(format!("the number of axes must be from 1 to {MAX_RANK}, not {rank}")));
    };
    if lens.iter().any(|&len| len < 1) {
        return Err(malformed(format!("the lengths of the axes must be positive, not {lens:?}")));
    }
    let [code] = header.get(at::DATATYPE);
    let Some(&(_, dtype, colour)) = TYPES.iter().find(|&&(known, ..)| known == code) else {
        return Err(unsupported(format!("its datatype is {code}; save colours, or numbers of up to 64 bits")));
    };
    let unit = |names: &[(u8, &str)], mask: u8| {
        let [units] = header.get(at::XYZT_UNITS);
        names.iter().find(|&&(code, _)| code == units as u8 & mask).map(|&(_, name)| name.into())
    };
    let parts = |len, kind: &str| Axis { len, role: Role::Components, kind: Some(kind.into()), ..Axis::default() };
    let axis = |(index, &len): (usize, &i64)| match (index, len as usize) {
        (0..3, len) => Axis { len, ..Axis::default() },
        (3, len) => {
            let [step, start] = [header.get::<5>(at::PIXDIM)[4], header.get::<1>(at::TOFFSET)[0]]
                .map(|time| time.is_normal().then_some(time));
            Axis { len, role: Role::Series, kind: None, step, start, unit: unit(TIME_UNITS, 0o70) }
        }
        (4, len) => parts(len, "vector"),
        (_, len) => Axis { len, role: Role::Series, ..Axis::default() },
    };
    let axes = colour.map(|(len, kind)| parts(len, kind)).into_iter().chain(lens.iter().enumerate().map(axis));
    let mut metadata = Metadata { description: header.text(at::DESCRIP), ..Metadata::with_axes(axes.collect()) };
    let [qform, sform] = forms::read(header);
    let geometry = sform.or(qform).unwrap_or_else(|| Geometry::with_spacing(forms::spacing(header)));
    metadata.geometry.insert(geometry).unit = unit(LENGTH_UNITS, 0o07);

    // A slope of 0 or NaN turns the intercept off too.
    let scaling = header.get(at::SCL_SLOPE).map(|value| if value.is_finite() { value } else { 0.0 });
    let scaling = (scaling[0] != 0.0 && scaling != [1.0, 0.0] && colour.is_none()).then_some(scaling);
    let shape = metadata.axes.iter().rev().map(|axis| axis.len).collect();
    let stored = Stored { scaling, ..Stored::new(dtype, shape, header.is_big_endian) };
    stored.check_size().map(|()| (stored, metadata))
}

fn with_original(mut metadata: Metadata, header: Header) -> Metadata {
    let has = |field: Field| header.values(field).any(|value| value != 0.0);
    let ([intent], [_, z, y, x]) = (header.get(at::INTENT_CODE), metadata.series_shape());
    let forms_differ =
        matches!(forms::read(&header), [Some(qform), Some(sform)] if !qform.lies_like(&sform, [z, y, x]));
    let has_intent = (intent != 0.0 && intent != VECTOR) || !header.text(at::INTENT_NAME).is_empty();
    let (computed, reshaped) = (Some(Change::Computed), Some(Change::Reshaped));
    let extras = [
        ("intent", has_intent, if STATISTICS.contains(&intent) { computed } else { reshaped }),
        ("extensions", header.extensions().next().is_some(), reshaped),
        ("slice timing", has(at::SLICE_CODE) || has(at::SLICE_DURATION), reshaped),
        ("dim_info", has(at::DIM_INFO), reshaped),
        ("aux_file", !header.text(at::AUX_FILE).is_empty(), reshaped),
        ("cal_min and cal_max", has(at::CAL_MAX), None),
        ("qform", forms_differ, None),
        // Codes past 2 name an atlas.
        ("qform_code and sform_code", header.values(at::QFORM_CODE).any(|code| code > 2.0), None),
    ];
    metadata.extras.extend(extras.into_iter().filter(|extra| extra.1).map(|(name, _, change)| (name.into(), change)));
    Metadata { original: Original::Nifti(header.bytes.into()), ..metadata }
}
