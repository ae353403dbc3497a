//! Reading what the axes mean, and where the voxels lie.

use twinpath_core::space::Vector3;
use twinpath_core::{Geometry, Result, Space};

use super::fields::{Fields, items};
use super::names::SPACES;
use crate::error::{excerpt, malformed};
use crate::metadata::{Axis, Metadata, Role, seconds_in};
use crate::placement::from_steps;

/// The kinds of axes that may be spatial, and of those that are a series. All others are the parts of a voxel.
const DOMAINS: &[&str] = &["domain", "space", "none", "???"];
const SERIES: &[&str] = &["time", "list", "stub", "scalar"];

/// Of the header's axes, with these sizes, the first `hidden` are not axes of the array.
pub(super) fn read(fields: &Fields, sizes: &[usize], hidden: usize) -> Result<Metadata> {
    let (space, coordinates) = read_space(fields)?;
    let vector = |item: &str| parse_vector(item, coordinates);
    let directions = fields.list("space directions", sizes.len(), "vectors of the space, or `none`s", vector)?;
    let origin = fields.list("space origin", 1, "vector of the space", vector)?.and_then(|list| list[0]);
    let direction = |axis: usize| directions.as_ref().and_then(|all| all[hidden + axis]);
    let has_directions = (0..sizes.len() - hidden).any(|axis| direction(axis).is_some());

    let (mut metadata, mut time_coordinate) = (Metadata::with_axes(Vec::new()), None);
    for index in hidden..sizes.len() {
        let (mut axis, direction) = (read_axis(fields, sizes, index)?, direction(index - hidden));
        let kind = axis.kind.as_deref().unwrap_or("none").to_ascii_lowercase();
        // Time is the last coordinate, or the fourth.
        let time = if kind == "time" { coordinates.clamp(1, 4) - 1 } else { 3 };
        let is_time = kind == "time"
            || axis.unit.as_deref().and_then(seconds_in).is_some()
            || direction.is_some_and(|step| step[..3] == [0.0; 3] && step[3] != 0.0);
        let is_spatial = if has_directions { direction.is_some() } else { DOMAINS.contains(&kind.as_str()) };
        axis.role = match kind.as_str() {
            _ if is_spatial && !is_time && metadata.spatial_axes() < 3 => Role::Space,
            kind if is_time || DOMAINS.contains(&kind) || SERIES.contains(&kind) => Role::Series,
            _ => Role::Components,
        };
        if let Some(step) = direction.filter(|_| axis.role == Role::Series) {
            (axis.step, axis.start) = (Some(step[time]).filter(|step| step.is_normal()), origin.map(|at| at[time]));
            (axis.unit, time_coordinate) = (unit(fields, "space units", time), Some(time));
        }
        metadata.axes.push(axis);
    }

    let spatial = Vec::from_iter(metadata.axes_of(Role::Space));
    let own = |coordinate: usize| spatial.get(coordinate).map(|&axis| &metadata.axes[axis]);
    let says_where = |axis: &Axis| axis.step.is_some() || axis.start.is_some();
    if !spatial.is_empty() && (has_directions || origin.is_some() || (0..3).filter_map(own).any(says_where)) {
        let is_length = |coordinate| Some(coordinate) != time_coordinate;
        let units = [0, 1, 2].map(|coordinate| {
            let unit = unit(fields, "space units", coordinate).or_else(|| own(coordinate)?.unit.clone());
            unit.filter(|_| is_length(coordinate))
        });
        let (unit, factors) = common_unit(&units);
        let scaled =
            |part: &dyn Fn(usize) -> f64| [0, 1, 2].map(|at| if is_length(at) { part(at) * factors[at] } else { 0.0 });
        let step = |(coordinate, &axis): (usize, &usize)| match direction(axis) {
            Some(step) => scaled(&|at| step[at]),
            None => scaled(&|at| if at == coordinate { metadata.axes[axis].step.unwrap_or(1.0) } else { 0.0 }),
        };
        let origin = scaled(&|at| origin.map(|origin| origin[at]).or_else(|| own(at)?.start).unwrap_or(0.0));
        let geometry = from_steps(&Vec::from_iter(spatial.iter().enumerate().map(step)), origin);
        let mut geometry = geometry.map_err(|error| malformed(error.to_string()))?;
        (geometry.space, geometry.unit) = (space, unit);
        metadata.geometry = Some(geometry);
    }
    Ok(metadata)
}

/// What the fields other than `space directions` say of one axis.
fn read_axis(fields: &Fields, sizes: &[usize], index: usize) -> Result<Axis> {
    let number = |name| {
        let all = fields.list(name, sizes.len(), "numbers", |item| item.parse::<f64>().ok());
        all.map(|all| all.map(|all| all[index]).filter(|number| number.is_finite()))
    };
    let (least, most) = (number("axis mins")?, number("axis maxs")?);
    // These are the outer edges of the cells, unless the samples are nodes.
    let centre = fields.get("centers").or(fields.get("centerings")).and_then(|all| items(all).nth(index));
    let margin = if centre.is_some_and(|centre| centre.eq_ignore_ascii_case("node")) { 0.0 } else { 0.5 };
    let steps = (sizes[index] - 1) as f64 + 2.0 * margin;
    let step = number("spacings")?.or_else(|| Some((most? - least?) / steps)).filter(|step| step.is_normal());
    let least = least.or_else(|| Some(most? - step? * steps));
    Ok(Axis {
        len: sizes[index],
        role: Role::Space,
        kind: fields.list("kinds", sizes.len(), "words", |kind| Some(kind.to_owned()))?.map(|all| all[index].clone()),
        step,
        start: least.map(|least| least + margin * step.unwrap_or(0.0)),
        unit: unit(fields, "units", index),
    })
}

fn unit(fields: &Fields, name: &str, index: usize) -> Option<String> {
    let unit = items(fields.get(name)?).nth(index)?.trim_matches('"');
    (!unit.is_empty() && is_plain(unit)).then(|| unit.to_owned())
}

/// Whether text can stand between a header's quotes.
pub(super) fn is_plain(text: &str) -> bool {
    !text.contains(|character: char| character.is_control() || matches!(character, '"' | '\\'))
}

/// The first unit, and the factor that takes each coordinate to it. Units that do not convert are listed instead.
fn common_unit(units: &[Option<String>; 3]) -> (Option<String>, Vector3) {
    let Some(first) = units.iter().flatten().next() else { return (None, [1.0; 3]) };
    let factors = units.each_ref().map(|unit| match unit {
        Some(unit) if unit != first => Some(Geometry::millimetres_in(unit)? / Geometry::millimetres_in(first)?),
        _ => Some(1.0),
    });
    match factors {
        [Some(x), Some(y), Some(z)] => (Some(first.clone()), [x, y, z]),
        _ => (Some(Vec::from_iter(units.iter().flatten().cloned()).join(", ")), [1.0; 3]),
    }
}

/// The space, and the number of its coordinates.
fn read_space(fields: &Fields) -> Result<(Option<Space>, usize)> {
    let Some(name) = fields.get("space") else {
        let first_vector = fields.get("space directions").and_then(|all| items(all).find(|item| item.starts_with('(')));
        let implied = first_vector.map_or(3, |vector| vector.split(',').count());
        return Ok((None, fields.number("space dimension", "a whole number")?.unwrap_or(implied)));
    };
    let letters = |name: &str| name.replace(['-', ' ', '_'], "").to_ascii_lowercase();
    let given = letters(name);
    let found = SPACES.iter().find_map(|&(space, full, short)| {
        let rest = given.strip_prefix(&letters(full)).or_else(|| given.strip_prefix(short?))?;
        matches!(rest, "" | "t" | "time").then_some((Some(space), if rest.is_empty() { 3 } else { 4 }))
    });
    found.ok_or_else(|| malformed(format!("the header names the unknown space {}", excerpt(name))))
}

/// The first four coordinates, or zeros. `none` and a vector of NaNs stand for no vector.
fn parse_vector(item: &str, coordinates: usize) -> Option<Option<[f64; 4]>> {
    if item.eq_ignore_ascii_case("none") {
        return Some(None);
    }
    let parts = item.strip_prefix('(')?.strip_suffix(')')?.split(',');
    let parts: Vec<f64> = parts.map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
    let vector = [0, 1, 2, 3].map(|index| parts.get(index).copied().unwrap_or(0.0));
    (parts.len() == coordinates).then(|| Some(vector).filter(|_| !parts.iter().all(|part| part.is_nan())))
}
