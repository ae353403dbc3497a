//! What a file says of its array, besides the type and the shape.

use twinpath_core::{Error, ErrorKind, Geometry, Result};

use crate::nifti::Forms;

/// A file's [`Geometry`], and what else belongs with it: which axes are spatial, the time from one volume of a
/// series to the next, and NIfTI's two transforms with their codes.
///
/// [`ArrayWriter::with_metadata`](crate::ArrayWriter::with_metadata) passes it on to another file.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    pub(crate) geometry: Option<Geometry>,
    /// The axes that are x, y and z, counted from the last of the shape. There may be fewer than three.
    pub(crate) axes: Vec<usize>,
    /// The number of coordinates in a position. Any others are zeros.
    pub(crate) coordinates: usize,
    /// NRRD's `kinds`, from the last axis of the shape.
    pub(crate) kinds: Vec<String>,
    /// The step along the fourth axis from the last.
    pub(crate) time_step: Option<f64>,
    pub(crate) time_unit: Option<String>,
    pub(crate) forms: Option<Forms>,
}

impl Default for Metadata {
    fn default() -> Self {
        Self {
            geometry: None,
            axes: vec![0, 1, 2],
            coordinates: 3,
            kinds: Vec::new(),
            time_step: None,
            time_unit: None,
            forms: None,
        }
    }
}

/// Describes the last three axes of an array.
impl From<Geometry> for Metadata {
    fn from(geometry: Geometry) -> Self {
        Self { geometry: Some(geometry), ..Self::default() }
    }
}

impl Metadata {
    /// Where the voxels lie, if the file says. An image with two axes is one plane of a volume.
    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    /// The spacing of each spatial axis that the array has, in the order of its shape.
    pub fn spacing(&self) -> Option<&[f64]> {
        Some(&self.geometry.as_ref()?.spacing[3 - self.axes.len()..])
    }

    /// How many of x, y and z the array has: fewer than three for an image, or for a series of images.
    pub fn spatial_axes(&self) -> usize {
        self.axes.len()
    }

    /// Fails unless the spatial axes are the last of the shape, as the operations on volumes need. A NRRD file may
    /// put colours or a series there.
    pub fn check_spatial_axes_are_last(&self) -> Result<()> {
        let Some(axis) = (0..self.axes.len()).find(|&axis| self.axes[axis] != axis) else { return Ok(()) };
        let message = format!(
            "x, y and z must be the fastest axes, but the file's axis {axis} (from 0, in its own order) is not \
             spatial; move that axis after them"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

pub(crate) type Vector3 = [f64; 3];

pub(crate) fn dot(a: Vector3, b: Vector3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Vector3, b: Vector3) -> Vector3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The geometry whose x, y and z advance by these vectors. An axis that is missing gets a step of 1, at right
/// angles to the others.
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

/// The vectors by which x, y and z advance.
pub(crate) fn steps(geometry: &Geometry) -> [Vector3; 3] {
    [2, 1, 0].map(|axis| geometry.orientation[axis].map(|part| part * geometry.spacing[axis]))
}

/// Whether the geometry says more than its spacing.
pub(crate) fn is_placed(geometry: &Geometry) -> bool {
    let plain = Geometry::default();
    geometry.space.is_some() || geometry.origin != plain.origin || geometry.orientation != plain.orientation
}
