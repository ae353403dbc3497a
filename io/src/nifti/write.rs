//! From an array and its metadata to a header.

use twinpath_core::{Change, DType, Geometry, Result};

use super::codes::{Datatype, LENGTH_UNITS, MAX_RANK, STATISTICS, TIME_UNITS, TYPES, VECTOR};
use super::forms;
use super::header::{self as at, Header};
use crate::error::unsupported;
use crate::metadata::{Axis, Metadata, Original, Role, seconds_in};

/// `descrip` ends in a NUL.
const MAX_DESCRIPTION_BYTES: usize = 79;

fn original(metadata: &Metadata) -> Option<Header> {
    let Original::Nifti(bytes) = &metadata.original else { return None };
    Header::starting_with(bytes.to_vec()).ok()
}

/// Whether the array is that of a NIfTI file with this type.
pub(crate) fn was_stored_as(dtype: DType, metadata: &Metadata) -> bool {
    let (header, code) = (original(metadata), datatype(dtype, metadata).map(|(code, ..)| [code]));
    metadata.change == Change::None && header.is_some_and(|header| Some(header.get(at::DATATYPE)) == code)
}

fn datatype(dtype: DType, metadata: &Metadata) -> Option<Datatype> {
    let is_first_axis = |(len, kind): (usize, &str)| {
        let first = metadata.axes.first().filter(|first| first.len == len && first.role == Role::Components);
        metadata.axes.len() > 1
            && first.and_then(|first| first.kind.as_ref()).is_some_and(|own| own.eq_ignore_ascii_case(kind))
    };
    TYPES.iter().copied().find(|&(_, known, colour)| known == dtype && colour.is_none_or(is_first_axis))
}

/// The array's axis for each of `dim`, which has x, y, z, time and then the parts of a voxel. `None` has length 1.
fn dims(dtype: DType, metadata: &Metadata) -> Vec<Option<usize>> {
    let colours = usize::from(matches!(datatype(dtype, metadata), Some((.., Some(_)))));
    let of = |role| metadata.axes_of(role).filter(move |&axis| axis >= colours).map(Some);
    let mut series = Vec::from_iter(of(Role::Series));
    // An axis with a step is more surely time than a list is.
    series.sort_by_key(|axis| axis.is_none_or(|axis| metadata.axes[axis].step.is_none()));
    let mut dims = Vec::from_iter(of(Role::Space));
    dims.resize(3, None);
    dims.push(series.first().copied().flatten());
    dims.extend(of(Role::Components).chain(series.into_iter().skip(1)));
    while dims.pop_if(|axis| axis.is_none()).is_some() {}
    dims
}

/// The axes of the shape, in the order in which the file holds them.
pub(crate) fn axis_order(dtype: DType, metadata: &Metadata) -> Vec<usize> {
    let (dims, rank) = (Vec::from_iter(dims(dtype, metadata).into_iter().flatten()), metadata.axes.len());
    (0..rank - dims.len()).chain(dims).rev().map(|axis| rank - 1 - axis).collect()
}

/// A unit's code, with the factor that takes numbers to it. `size` gives that of each unit that it knows.
fn unit_code(unit: Option<&String>, codes: &[(u8, &str)], size: fn(&str) -> Option<f64>) -> Option<(u8, f64)> {
    let Some(unit) = unit else { return Some((0, 1.0)) };
    let same = codes.iter().find(|&(_, name)| name == unit).map(|&(code, _)| (code, 1.0));
    // The largest that is no larger, or else the smallest.
    let factors = codes.iter().filter_map(|&(code, name)| Some((code, size(unit)? / size(name)?)));
    same.or_else(|| factors.reduce(|best, next| if best.1 >= 1.0 { best } else { next }))
}

fn length_unit(metadata: &Metadata) -> Option<(u8, f64)> {
    unit_code(metadata.geometry().and_then(|geometry| geometry.unit.as_ref()), LENGTH_UNITS, Geometry::millimetres_in)
}

fn time_axis(dtype: DType, metadata: &Metadata) -> Axis {
    dims(dtype, metadata).get(3).copied().flatten().map(|axis| metadata.axes[axis].clone()).unwrap_or_default()
}

/// What NRRD has a place for, and NIfTI has none.
pub(crate) fn left_out(dtype: DType, metadata: &Metadata) -> Vec<&'static str> {
    let others = Vec::from_iter(dims(dtype, metadata).into_iter().skip(4).flatten().map(|axis| &metadata.axes[axis]));
    let is_plain =
        |kind: &String| matches!(kind.trim_start_matches(['2', '3', '4', '-']), "vector" | "list" | "domain");
    let has_time_unit = unit_code(time_axis(dtype, metadata).unit.as_ref(), TIME_UNITS, seconds_in).is_some();
    let losses = [
        ("units", length_unit(metadata).is_none() || !has_time_unit),
        ("kinds", !others.iter().flat_map(|axis| &axis.kind).all(is_plain)),
        ("spacings past the fourth axis", others.iter().any(|axis| axis.step.is_some())),
        ("the end of content", original(metadata).is_none() && metadata.description.len() > MAX_DESCRIPTION_BYTES),
    ];
    losses.into_iter().filter_map(|(name, is_lost)| is_lost.then_some(name)).collect()
}

/// It is NIfTI-2 only if the metadata comes from such a file.
pub(crate) fn header(dtype: DType, metadata: &Metadata) -> Result<Vec<u8>> {
    let Some((code, _, colour)) = datatype(dtype, metadata) else {
        return Err(unsupported(format!("a NIfTI file cannot hold {dtype}")));
    };
    let mut header = match original(metadata) {
        Some(original) => still_true(&original, metadata.change),
        None => from_another_format(dtype, metadata),
    };
    if metadata.is_moved && original(metadata).is_some() {
        // The codes name the space, such as a template's, in which the new voxels lie too.
        let codes = header.get::<2>(at::QFORM_CODE);
        set_geometry(&mut header, dtype, metadata);
        let space = if codes[1] > 0.0 { codes[1] } else { codes[0] };
        header.set(at::QFORM_CODE, &header.get::<2>(at::QFORM_CODE).map(|code| code * space.max(1.0)));
    }
    let lens = Vec::from_iter(dims(dtype, metadata).iter().map(|axis| axis.map_or(1, |axis| metadata.axes[axis].len)));
    let longest = [i16::MAX as usize, isize::MAX as usize][header.version];
    if lens.len() > MAX_RANK || !lens.iter().all(|len| (1..=longest).contains(len)) {
        return Err(unsupported(format!(
            "NIfTI has up to {MAX_RANK} axes of 1 to {longest} elements, so not {lens:?}; use .nrrd or .npy"
        )));
    }
    let dim = [lens.len()].into_iter().chain(lens).chain([1; MAX_RANK]);
    header.set(at::DIM, &Vec::from_iter(dim.map(|len| len as f64)));
    header.set(at::DATATYPE, &[code, (8 * dtype.size() * colour.map_or(1, |(len, _)| len)) as f64]);
    // ITK takes the parts of a voxel for one only by the intent. An unchanged file has said what it wants to.
    let is_said =
        original(metadata).is_some() && metadata.axes[0].role == Role::Space && metadata.change < Change::Reshaped;
    if !is_said && metadata.axes_of(Role::Components).count() > usize::from(colour.is_some()) {
        header.set(at::INTENT_CODE, &[VECTOR]);
    }
    header.set(at::VOX_OFFSET, &[header.bytes.len() as f64]);
    header.set(at::SCL_SLOPE, &[1.0, 0.0]);
    header.set_text(at::MAGIC, ["n+1", "n+2"][header.version]);
    Ok(header.bytes)
}

fn still_true(original: &Header, change: Change) -> Header {
    let (mut header, mut untrue) = (original.in_host_order(), Vec::new());
    if change >= Change::Computed {
        untrue.push(at::CAL_MAX);
        if change == Change::Reshaped || STATISTICS.contains(&header.get::<1>(at::INTENT_CODE)[0]) {
            untrue.extend([at::INTENT_CODE, at::INTENT_P1, at::INTENT_NAME]);
        }
    }
    if change == Change::Reshaped {
        untrue.extend([at::DIM_INFO, at::SLICE_CODE, at::SLICE_START, at::SLICE_END, at::SLICE_DURATION, at::AUX_FILE]);
    } else {
        original.extensions().for_each(|extension| header.push_extension(extension));
    }
    untrue.into_iter().for_each(|field| header.set(field, &[]));
    header
}

fn set_geometry(header: &mut Header, dtype: DType, metadata: &Metadata) {
    let time = time_axis(dtype, metadata);
    let (length_code, length_factor) = length_unit(metadata).unwrap_or((0, 1.0));
    let (time_code, time_factor) = unit_code(time.unit.as_ref(), TIME_UNITS, seconds_in).unwrap_or((0, 1.0));
    let mut geometry = metadata.geometry.clone().unwrap_or_default();
    geometry.spacing.iter_mut().chain(&mut geometry.origin).for_each(|length| *length *= length_factor);
    header.set(at::QFORM_CODE, &[]);
    forms::write(header, &geometry, time.step.map_or(1.0, |step| step * time_factor));
    header.set(at::TOFFSET, &[time.start.unwrap_or(0.0) * time_factor]);
    header.set(at::XYZT_UNITS, &[(length_code | time_code).into()]);
}

fn from_another_format(dtype: DType, metadata: &Metadata) -> Header {
    let mut header = Header::new(0);
    set_geometry(&mut header, dtype, metadata);
    let description = metadata.description.char_indices();
    let fitting = description.take_while(|(start, character)| start + character.len_utf8() <= MAX_DESCRIPTION_BYTES);
    header.set_text(at::DESCRIP, &String::from_iter(fitting.map(|(_, character)| character)));
    header
}
