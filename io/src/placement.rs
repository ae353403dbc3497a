//! A geometry as headers give it: the vectors by which x, y and z advance.

use twinpath_core::space::{Vector3, cross, length, unit};
use twinpath_core::{Geometry, Result};

/// An axis that is missing gets a step of 1, at right angles to the others.
pub(crate) fn from_steps(steps: &[Vector3], origin: Vector3) -> Result<Geometry> {
    let x = steps.first().copied().unwrap_or([1.0, 0.0, 0.0]);
    let not_along_x = if x[2].abs() < 0.9 * length(x) { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] };
    let y = steps.get(1).copied().unwrap_or_else(|| unit(cross(not_along_x, x)));
    let z = steps.get(2).copied().unwrap_or_else(|| unit(cross(x, y)));
    let mut geometry = Geometry::with_spacing([z, y, x].map(length));
    (geometry.orientation, geometry.origin) = ([z, y, x].map(unit), origin);
    geometry.check().map(|()| geometry)
}

pub(crate) fn steps(geometry: &Geometry) -> [Vector3; 3] {
    let [z, y, x] = geometry.steps();
    [x, y, z]
}

/// Whether the geometry says more than its spacing.
pub(crate) fn is_placed(geometry: &Geometry) -> bool {
    let plain = Geometry::default();
    geometry.space.is_some() || geometry.origin != plain.origin || geometry.orientation != plain.orientation
}
