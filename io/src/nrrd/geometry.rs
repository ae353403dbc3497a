//! The fields that place the voxels.

use twinpath_core::{Result, Space};

use super::fields::{Fields, items};
use crate::Metadata;
use crate::error::{excerpt, malformed, unsupported};
use crate::metadata::{Vector3, from_steps, is_placed, steps};

/// Each space with its name and its abbreviation.
const SPACES: &[(Space, &str, Option<&str>)] = &[
    (Space::Ras, "right-anterior-superior", Some("ras")),
    (Space::Las, "left-anterior-superior", Some("las")),
    (Space::Lps, "left-posterior-superior", Some("lps")),
    (Space::Scanner, "scanner-xyz", None),
    (Space::RightHanded, "3D-right-handed", None),
    (Space::LeftHanded, "3D-left-handed", None),
];

/// The axis of a series, after x, y and z.
const TIME: usize = 3;

/// Of the header's `listed` axes, the first `hidden` are not axes of the array.
pub(super) fn read(fields: &Fields, listed: usize, hidden: usize) -> Result<Metadata> {
    let (space, coordinates) = read_space(fields)?;
    let vector = |item: &str| parse_vector(item, coordinates);
    let kinds = fields.list("kinds", listed, "words", |kind| Some(kind.to_owned()))?;
    let (dimension, kinds) = (listed - hidden, kinds.map_or(Vec::new(), |all| all[hidden..].to_vec()));
    let spacings = fields.list("spacings", listed, "numbers", |item| item.parse::<f64>().ok())?;
    let directions = fields.list("space directions", listed, "vectors of the space, or `none`s", vector)?;
    let origin = fields.list("space origin", 1, "vector of the space", vector)?.and_then(|list| list[0]);
    let spacing = |axis: usize| spacings.as_ref().map(|all| all[hidden + axis]).filter(|step| step.is_normal());
    let direction = |axis: usize| directions.as_ref().and_then(|all| all[hidden + axis]);
    let unit = |name: &str, index: usize| {
        let unit = items(fields.get(name)?).nth(index)?.trim_matches('"');
        (!unit.is_empty() && is_plain(unit)).then(|| unit.to_owned())
    };

    // An axis of time has a direction too, if the space has time.
    let spatial_direction = |axis: usize| direction(axis).filter(|step| step[..3] != [0.0; 3] || step[3] == 0.0);
    let has_directions = (0..dimension).any(|axis| spatial_direction(axis).is_some());
    let is_spatial = |&axis: &usize| match kinds.get(axis).map(|kind| kind.to_ascii_lowercase()).as_deref() {
        _ if has_directions => spatial_direction(axis).is_some(),
        None | Some("domain" | "space" | "none" | "???") => true,
        Some(_) => false,
    };
    let axes: Vec<_> = (0..dimension).filter(is_spatial).take(3).collect();
    let step = |(coordinate, &axis): (usize, &usize)| {
        let along_coordinate = [0, 1, 2].map(|own| if own == coordinate { spacing(axis).unwrap_or(1.0) } else { 0.0 });
        spatial_direction(axis).map_or(along_coordinate, first_three)
    };
    let mut geometry = None;
    if !axes.is_empty() && (has_directions || origin.is_some() || axes.iter().any(|&axis| spacing(axis).is_some())) {
        let steps: Vec<_> = axes.iter().enumerate().map(step).collect();
        let placed =
            from_steps(&steps, origin.map_or([0.0; 3], first_three)).map_err(|error| malformed(error.to_string()));
        let placed = geometry.insert(placed?);
        (placed.space, placed.unit) = (space, unit("space units", 0).or_else(|| unit("units", hidden + axes[0])));
    }
    let is_series = dimension > TIME && axes == [0, 1, 2];
    let time_step = is_series.then(|| spacing(TIME).or_else(|| Some(direction(TIME)?[3]).filter(|&step| step != 0.0)));
    let time_unit = unit("units", hidden + TIME).or_else(|| unit("space units", TIME)).filter(|_| is_series);
    let coordinates = if coordinates < axes.len() { 3 } else { coordinates.clamp(1, 3) };
    Ok(Metadata { geometry, axes, coordinates, kinds, time_step: time_step.flatten(), time_unit, forms: None })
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

fn first_three([a, b, c, _]: [f64; 4]) -> Vector3 {
    [a, b, c]
}

/// Whether text can stand between a header's quotes.
fn is_plain(text: &str) -> bool {
    !text.contains(|character: char| character.is_control() || matches!(character, '"' | '\\'))
}

/// The fields for an array of `dimension` axes.
pub(super) fn fields(metadata: &Metadata, dimension: usize, is_complex: bool) -> Result<Vec<(&'static str, String)>> {
    let spatial = |axis: usize| metadata.axes.iter().position(|&own| own == axis);
    let for_axes = |for_parts: &str, item: &dyn Fn(usize) -> String| {
        is_complex.then(|| for_parts.into()).into_iter().chain((0..dimension).map(item)).collect::<Vec<_>>().join(" ")
    };
    let kind =
        |axis| metadata.kinds.get(axis).map_or(if spatial(axis).is_some() { "domain" } else { "list" }, |kind| kind);
    let mut fields = Vec::new();
    if is_complex || metadata.geometry.is_some() || !metadata.kinds.is_empty() {
        fields.push(("kinds", for_axes("complex", &|axis| kind(axis).into())));
    }
    let Some(geometry) = &metadata.geometry else { return Ok(fields) };
    if let Some(unit) = geometry.unit.as_ref().filter(|unit| !is_plain(unit)) {
        return Err(unsupported(format!("a NRRD header cannot hold the unit {}", excerpt(unit))));
    }

    // An axis has either a direction, or a spacing and a unit of its own.
    let (mut spacings, mut units) = (vec![None; dimension], vec![None; dimension]);
    if is_placed(geometry) {
        let vector = |vector: Vector3| {
            let parts: Vec<_> = vector[..metadata.coordinates].iter().map(|part| format!("{part:?}")).collect();
            format!("({})", parts.join(","))
        };
        fields.push(match SPACES.iter().find(|&&(space, ..)| Some(space) == geometry.space) {
            Some(&(_, name, _)) => ("space", name.into()),
            None => ("space dimension", metadata.coordinates.to_string()),
        });
        let direction = |axis| spatial(axis).map_or("none".into(), |index| vector(steps(geometry)[index]));
        fields.extend([("space directions", for_axes("none", &direction)), ("space origin", vector(geometry.origin))]);
        if let Some(unit) = &geometry.unit {
            fields.push(("space units", vec![format!("\"{unit}\""); metadata.coordinates].join(" ")));
        }
    } else {
        for (axis, index) in (0..dimension).filter_map(|axis| Some((axis, spatial(axis)?))) {
            (spacings[axis], units[axis]) = (Some(geometry.spacing[2 - index]), geometry.unit.as_deref());
        }
    }
    if dimension > TIME && metadata.time_step.is_some() {
        (spacings[TIME], units[TIME]) = (metadata.time_step, metadata.time_unit.as_deref());
    }
    if spacings.iter().any(Option::is_some) {
        fields.push(("spacings", for_axes("NaN", &|axis| format!("{:?}", spacings[axis].unwrap_or(f64::NAN)))));
    }
    if units.iter().any(Option::is_some) {
        fields.push(("units", for_axes("\"\"", &|axis| format!("\"{}\"", units[axis].unwrap_or_default()))));
    }
    Ok(fields)
}
