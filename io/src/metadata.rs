//! What a file says of its array, besides the elements.

use std::sync::Arc;

use twinpath_core::{Change, Error, ErrorKind, Geometry, Result};

/// A file's [`Geometry`], the meaning of its axes, and all else in its header.
///
/// [`ArrayWriter::with_metadata`](crate::ArrayWriter::with_metadata) passes it on to another file.
///
#[doc = include_str!("metadata.md")]
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    pub(crate) geometry: Option<Geometry>,
    /// From the fastest: the reverse of the shape.
    pub(crate) axes: Vec<Axis>,
    pub(crate) description: String,
    pub(crate) original: Original,
    /// The names of what only `original` holds, each with any change after which it may be untrue.
    pub(crate) extras: Vec<(String, Option<Change>)>,
    pub(crate) change: Change,
    /// Whether the geometry is no longer the one in `original`.
    pub(crate) is_moved: bool,
}

/// The header as it was read, for a file of the same format to start from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Original {
    None,
    Nrrd(Arc<[u8]>),
    Nifti(Arc<[u8]>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Axis {
    pub(crate) len: usize,
    pub(crate) role: Role,
    /// NRRD's word for it.
    pub(crate) kind: Option<String>,
    /// Of a series, like the next two.
    pub(crate) step: Option<f64>,
    pub(crate) start: Option<f64>,
    pub(crate) unit: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Role {
    /// At most three axes: x, y and z, in that order.
    #[default]
    Space,
    /// Time, or any other list of volumes.
    Series,
    /// The parts of one voxel, such as a vector or a colour.
    Components,
}

impl Default for Metadata {
    fn default() -> Self {
        Self::with_axes(vec![Axis::default(); 3])
    }
}

/// Describes the last three axes of an array.
impl From<Geometry> for Metadata {
    fn from(geometry: Geometry) -> Self {
        Self { geometry: Some(geometry), ..Self::default() }
    }
}

impl Metadata {
    pub(crate) fn with_axes(axes: Vec<Axis>) -> Self {
        let (description, extras) = Default::default();
        Self {
            geometry: None,
            axes,
            description,
            original: Original::None,
            extras,
            change: Change::None,
            is_moved: false,
        }
    }

    /// Where the voxels lie, if the file says. An image with two axes is one plane of a volume.
    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    /// The spacing of each spatial axis that the array has, in the order of its shape.
    pub fn spacing(&self) -> Option<&[f64]> {
        Some(&self.geometry.as_ref()?.spacing[3 - self.spatial_axes()..])
    }

    /// How many of x, y and z the array has: fewer than three for an image, or for a series of images.
    pub fn spatial_axes(&self) -> usize {
        self.axes_of(Role::Space).count()
    }

    /// The axes of the shape, with those of z, y and x moved to the end. A file may put colours or a series there;
    /// [`permute`](twinpath_core::ArrayBase::permute) with this gives the order that operations on volumes need.
    pub fn volume_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.axes.len());
        order.sort_by_key(|axis| self.axes[self.axes.len() - 1 - axis].role == Role::Space);
        order
    }

    /// The number of volumes, and their lengths along z, y and x.
    pub fn series_shape(&self) -> [usize; 4] {
        let mut lens = self.axes_of(Role::Space).map(|axis| self.axes[axis].len);
        let [x, y, z] = [(); 3].map(|()| lens.next().unwrap_or(1));
        [self.axes.iter().filter(|axis| axis.role != Role::Space).map(|axis| axis.len).product(), z, y, x]
    }

    /// Fails unless the shape is in [`volume_order`](Self::volume_order) already.
    pub fn check_spatial_axes_are_last(&self) -> Result<()> {
        let message = "x, y and z are not the fastest axes; permute the array by `volume_order`";
        if self.volume_order().is_sorted() { Ok(()) } else { Err(Error::new(ErrorKind::Unsupported, message)) }
    }

    /// For voxels that lie elsewhere, as after a crop.
    #[must_use]
    pub fn placed(self, geometry: Geometry) -> Self {
        Self { geometry: Some(geometry), is_moved: true, ..self.after(Change::Reshaped) }
    }

    /// What is still true after a change.
    #[must_use]
    pub fn after(self, change: Change) -> Self {
        Self { change: change.max(self.change), ..self }
    }

    pub(crate) fn axes_of(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.axes.len()).filter(move |&axis| self.axes[axis].role == role)
    }

    /// Whether these are the last axes of the shape.
    pub(crate) fn describes(&self, shape: &[usize]) -> bool {
        self.axes.iter().map(|axis| &axis.len).eq(shape.iter().rev().take(self.axes.len()))
    }

    /// With one axis for each of the shape's.
    pub(crate) fn fitted(mut self, shape: &[usize]) -> Self {
        let (was_described, spatial_axes) = (self.describes(shape), self.spatial_axes());
        if shape.len() < self.axes.len() {
            self.axes.retain(|axis| axis.role == Role::Space);
            self.axes.truncate(shape.len());
        }
        while self.axes.len() < shape.len() {
            let is_spatial = self.axes.len() == self.spatial_axes() && self.axes.len() < 3;
            self.axes.push(Axis { role: if is_spatial { Role::Space } else { Role::Series }, ..Axis::default() });
        }
        self.axes.iter_mut().zip(shape.iter().rev()).for_each(|(axis, &len)| axis.len = len);
        if was_described && spatial_axes == self.spatial_axes() { self } else { self.after(Change::Reshaped) }
    }
}

/// The length of a unit of time.
pub(crate) fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" | "nsec" => 1e-9,
        "us" | "µs" | "μs" | "usec" | "microseconds" => 1e-6,
        "ms" | "msec" | "milliseconds" => 1e-3,
        "s" | "sec" | "second" | "seconds" => 1.0,
        "min" | "minutes" => 60.0,
        "h" | "hours" => 3600.0,
        _ => return None,
    })
}
