//! A geometry as headers give it: the vectors by which x, y and z advance.

use twinpath_core::{Geometry, Result};

pub(crate) type Vector3 = [f64; 3];

pub(crate) fn dot(a: Vector3, b: Vector3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Vector3, b: Vector3) -> Vector3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// An axis that is missing gets a step of 1, at right angles to the others.
pub(crate) fn from_steps(steps: &[Vector3], origin: Vector3) -> Result<Geometry> {
    let length = |vector: Vector3| dot(vector, vector).sqrt();
    let unit = |vector: Vector3| vector.map(|part| part / length(vector) + 0.0);
    let x = steps.first().copied().unwrap_or([1.0, 0.0, 0.0]);
    let not_along_x = if x[2].abs() < 0.9 * length(x) { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] };
    let y = steps.get(1).copied().unwrap_or_else(|| unit(cross(not_along_x, x)));
    let z = steps.get(2).copied().unwrap_or_else(|| unit(cross(x, y)));
    let mut geometry = Geometry::with_spacing([z, y, x].map(length));
    (geometry.orientation, geometry.origin) = ([z, y, x].map(unit), origin);
    geometry.check().map(|()| geometry)
}

pub(crate) fn steps(geometry: &Geometry) -> [Vector3; 3] {
    [2, 1, 0].map(|axis| geometry.orientation[axis].map(|part| part * geometry.spacing[axis]))
}

/// Whether the geometry says more than its spacing.
pub(crate) fn is_placed(geometry: &Geometry) -> bool {
    let plain = Geometry::default();
    geometry.space.is_some() || geometry.origin != plain.origin || geometry.orientation != plain.orientation
}
