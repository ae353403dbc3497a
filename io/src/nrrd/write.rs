//! From an array and its metadata to a header.

use std::path::Path;

use twinpath_core::space::Vector3;
use twinpath_core::{Change, DType, Geometry, Result};

use super::axes::is_plain;
use super::fields::{Fields, Line, items, key};
use super::names::{MAX_DIMENSION, NrrdEncoding, PER_AXIS, SPACES, STORAGE, TYPES};
use crate::error::{excerpt, malformed, unsupported};
use crate::metadata::{Axis, Metadata, Original, Role};
use crate::placement::{is_placed, steps};

/// With a `data_file`, this is the whole of a detached header.
pub(crate) fn header(
    dtype: DType,
    metadata: &Metadata,
    encoding: NrrdEncoding,
    data_file: Option<&Path>,
) -> Result<Vec<u8>> {
    let Some((_, [name, ..])) = TYPES.iter().find(|&&(known, _)| known == dtype.part_type()) else {
        return Err(unsupported(format!("a NRRD file cannot hold {dtype}")));
    };
    let mut axes = metadata.axes.clone();
    if dtype.is_complex() {
        axes.insert(0, Axis { len: 2, role: Role::Components, kind: Some("complex".into()), ..Axis::default() });
    }
    let (version, meaning) = match &metadata.original {
        Original::Nrrd(text) if metadata.change < Change::Reshaped => {
            (5, still_true(&Fields::read(&text[..])?, metadata.change, &axes, dtype.is_complex())?)
        }
        _ => (4, from_another_format(metadata, &mut axes)?.into_bytes()),
    };
    let sizes = each(&axes, |axis| axis.len);
    if axes.len() > MAX_DIMENSION || axes.iter().any(|axis| axis.len == 0) {
        return Err(unsupported(format!("NRRD has up to {MAX_DIMENSION} axes, none empty, so not {sizes}; use .npy")));
    }
    let start = format!("NRRD000{version}\ntype: {name}\ndimension: {}\nsizes: {sizes}\n", axes.len());
    let endian = if cfg!(target_endian = "big") { "big" } else { "little" };
    let mut end = format!("endian: {endian}\nencoding: {}\n", encoding.names().0[0]);
    if let Some(data_file) = data_file {
        let name = data_file.file_name().and_then(|name| name.to_str());
        let name = name.filter(|name| name.trim() == *name && !name.contains(char::is_control));
        let name = name.ok_or_else(|| malformed("a header cannot hold this file's name; choose a plainer one"))?;
        end += &format!("data file: {name}\n");
    }
    Ok([start.as_bytes(), &meaning, end.as_bytes(), b"\n"].concat())
}

fn each<T, S: ToString>(all: impl IntoIterator<Item = T>, item: impl Fn(T) -> S) -> String {
    Vec::from_iter(all.into_iter().map(|one| item(one).to_string())).join(" ")
}

fn kinds(axes: &[Axis]) -> String {
    let plain = |axis: &Axis| if axis.role == Role::Space { "domain" } else { "list" };
    format!("kinds: {}\n", each(axes, |axis| axis.kind.as_deref().unwrap_or(plain(axis))))
}

/// The original's lines. The array may have gained slower axes, and gained or lost that of complex parts.
fn still_true(original: &Fields, change: Change, axes: &[Axis], is_complex: bool) -> Result<Vec<u8>> {
    let has_new_axes = original.is_complex() != is_complex || original.sizes()?.len() != axes.len();
    let mut lines = if has_new_axes { kinds(axes).into_bytes() } else { Vec::new() };
    for line in original.text.split(|&byte| byte == b'\n').skip(1) {
        let text = String::from_utf8_lossy(line);
        if let Line::Field(name, value) = Line::of(&text) {
            let key = key(name);
            let is_untrue = match key.as_str() {
                "min" | "max" => change >= Change::Filtered,
                "oldmin" | "oldmax" | "sampleunits" => change >= Change::Computed,
                "kinds" => has_new_axes,
                key => STORAGE.contains(&key),
            };
            if is_untrue {
                continue;
            }
            if let Some(&(_, nothing)) = PER_AXIS.iter().find(|&&(known, _)| has_new_axes && known == key) {
                let own = items(value).skip(usize::from(original.is_complex())).chain([nothing; MAX_DIMENSION]);
                let all = is_complex.then_some(nothing).into_iter().chain(own).take(axes.len());
                lines.extend(format!("{name}: {}\n", each(all, |item| item)).bytes());
                continue;
            }
        }
        if !text.trim_end().is_empty() {
            lines.extend([line.strip_suffix(b"\r").unwrap_or(line), b"\n"].concat());
        }
    }
    Ok(lines)
}

/// ITK needs as many coordinates as it finds axes to place, and takes only one axis for the parts of a voxel. So
/// this may add or remove axes of length 1.
fn from_another_format(metadata: &Metadata, axes: &mut Vec<Axis>) -> Result<String> {
    let count = |axes: &[Axis], role| axes.iter().filter(|axis| axis.role == role).count();
    if matches!(metadata.original, Original::Nifti(_)) && metadata.axes_of(Role::Components).next().is_some() {
        axes.retain(|axis| axis.role != Role::Series || axis.len != 1);
    }
    let mut time = None;
    if axes.len() > count(axes, Role::Space) + 1 && metadata.geometry.is_some() {
        time = axes
            .iter_mut()
            .find(|axis| axis.role == Role::Series)
            .map(|axis| {
                axis.kind = Some("time".into());
                &*axis
            })
            .cloned();
    }
    let mut lines = String::new();
    if let Some(geometry) = metadata.geometry() {
        if let Some(unit) = geometry.unit.as_ref().filter(|unit| !is_plain(unit)) {
            return Err(unsupported(format!("a NRRD header cannot hold the unit {}", excerpt(unit))));
        }
        // ITK heeds NIfTI's unit, but takes any NRRD file to be in mm.
        let in_mm = geometry.in_unit("mm").filter(|_| matches!(metadata.original, Original::Nifti(_)));
        let geometry = in_mm.as_ref().unwrap_or(geometry);
        let spatial = axes.iter_mut().filter(|axis| axis.role == Role::Space);
        if is_placed(geometry) {
            spatial.for_each(|axis| (axis.step, axis.start, axis.unit) = (None, None, None));
            lines = space_fields(geometry, axes, time);
        } else {
            for (axis, &step) in spatial.zip(geometry.spacing.iter().rev()) {
                (axis.step, axis.start, axis.unit) = (Some(step), None, geometry.unit.clone());
            }
        }
    }
    if metadata.geometry.is_some() || axes.iter().any(|axis| axis.kind.is_some()) {
        lines += &kinds(axes);
    }
    let number = |number: Option<f64>| format!("{:?}", number.unwrap_or(f64::NAN));
    if axes.iter().any(|axis| axis.step.is_some()) {
        lines += &format!("spacings: {}\n", each(&*axes, |axis| number(axis.step)));
    }
    if axes.iter().any(|axis| axis.start.is_some()) {
        lines += &format!("axis mins: {}\n", each(&*axes, |axis| number(axis.start)));
        lines += &format!("centerings: {}\n", each(&*axes, |axis| axis.start.map_or("???", |_| "node")));
    }
    if axes.iter().any(|axis| axis.unit.is_some()) {
        lines += &format!("units: {}\n", each(&*axes, |axis| quoted(axis.unit.as_ref())));
    }
    if !metadata.description.trim().is_empty() {
        lines += &format!("content: {}\n", metadata.description.replace(char::is_control, " "));
    }
    Ok(lines)
}

fn quoted(unit: Option<&String>) -> String {
    format!("\"{}\"", unit.map_or("", String::as_str))
}

/// A `time` becomes a fourth coordinate.
fn space_fields(given: &Geometry, axes: &mut Vec<Axis>, time: Option<Axis>) -> String {
    let (in_lps, mut coordinates) = (given.in_lps(), axes.iter().filter(|axis| axis.role == Role::Space).count());
    let mut vectors = steps(&in_lps).into_iter().take(coordinates).chain([in_lps.origin]);
    if time.is_some() || !vectors.all(|vector| vector[coordinates..].iter().all(|&part| part == 0.0)) {
        // An image that lies off the first plane is a volume of one plane.
        let after = axes.iter().rposition(|axis| axis.role == Role::Space).map_or(0, |axis| axis + 1);
        axes.splice(after..after, vec![Axis { len: 1, ..Axis::default() }; 3 - coordinates]);
        coordinates = 3;
    }
    // Only a space of three coordinates does ITK convert to LPS.
    let geometry = if given.space.is_none() || (coordinates == 3 && time.is_none()) { given } else { &in_lps };
    let vector = |vector: Vector3, at: Option<f64>| {
        let parts = vector.into_iter().take(coordinates).chain(time.is_some().then_some(at.unwrap_or(0.0)));
        format!("({})", each(parts, |part| format!("{part:?}")).replace(' ', ","))
    };
    let mut lines = match SPACES.iter().find(|&&(space, ..)| Some(space) == geometry.space && coordinates == 3) {
        Some((_, name, _)) => format!("space: {name}{}\n", if time.is_some() { "-time" } else { "" }),
        None => format!("space dimension: {}\n", coordinates + usize::from(time.is_some())),
    };
    let (mut steps, mut time_step) = (steps(geometry).into_iter(), time.as_ref().map(|time| time.step.or(Some(1.0))));
    let directions = axes.iter_mut().map(|axis| match axis.role {
        Role::Space => vector(steps.next().unwrap_or_default(), None),
        Role::Series if time_step.is_some() => {
            // An axis has either a direction, or a spacing and a unit of its own.
            (axis.step, axis.start, axis.unit) = (None, None, None);
            vector([0.0; 3], time_step.take().flatten())
        }
        Role::Series | Role::Components => "none".into(),
    });
    lines += &format!("space directions: {}\n", each(directions, |direction| direction));
    lines += &format!("space origin: {}\n", vector(geometry.origin, time.as_ref().and_then(|time| time.start)));
    let units =
        Vec::from_iter(vec![&geometry.unit; coordinates].into_iter().chain(time.as_ref().map(|time| &time.unit)));
    if units.iter().any(|unit| unit.is_some()) {
        lines += &format!("space units: {}\n", each(units, |unit| quoted(unit.as_ref())));
    }
    lines
}
