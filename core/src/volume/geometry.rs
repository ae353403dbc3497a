//! Where a volume's voxels lie.

use crate::error::{Result, bail};

/// What the three coordinates of a position mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// They grow towards the patient's right, anterior and superior, as in NIfTI.
    Ras,
    /// Left, anterior and superior.
    Las,
    /// Left, posterior and superior, as in DICOM.
    Lps,
    /// The scanner's own axes.
    Scanner,
    /// Any right-handed axes.
    RightHanded,
    /// Any left-handed axes.
    LeftHanded,
}

impl Space {
    fn signs_in_ras(self) -> Option<[f64; 3]> {
        match self {
            Self::Ras => Some([1.0, 1.0, 1.0]),
            Self::Las => Some([-1.0, 1.0, 1.0]),
            Self::Lps => Some([-1.0, -1.0, 1.0]),
            Self::Scanner | Self::RightHanded | Self::LeftHanded => None,
        }
    }
}

/// The size of a volume's voxels, and their place in space.
///
/// What belongs to an axis of the array is in the array's order: z, y, x. A position or a direction has the three
/// coordinates of the [`space`](Self::space), in that space's order. The default has voxels of size 1 from the
/// origin, with x along the first coordinate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// The distance from one voxel to the next along z, y and x.
    pub spacing: [f64; 3],
    /// The position of the centre of the first voxel.
    pub origin: [f64; 3],
    /// The directions of z, y and x, as unit vectors. They need not be at right angles.
    pub orientation: [[f64; 3]; 3],
    /// What the coordinates mean, if that is known.
    pub space: Option<Space>,
    /// The unit of length, such as `mm`, if that is known.
    pub unit: Option<String>,
}

impl Default for Geometry {
    fn default() -> Self {
        Self::with_spacing([1.0; 3])
    }
}

impl Geometry {
    /// The default, with this spacing along z, y and x.
    pub fn with_spacing(spacing: [f64; 3]) -> Self {
        let orientation = [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]];
        Self { spacing, origin: [0.0; 3], orientation, space: None, unit: None }
    }

    /// The position of an index `[z, y, x]`, which may lie between voxels or outside the volume.
    pub fn position(&self, index: [f64; 3]) -> [f64; 3] {
        let along =
            |axis: usize, coordinate: usize| index[axis] * self.spacing[axis] * self.orientation[axis][coordinate];
        [0, 1, 2].map(|coordinate| self.origin[coordinate] + (0..3).map(|axis| along(axis, coordinate)).sum::<f64>())
    }

    /// The same voxels in the coordinates of another space. `None` unless the two are the same, or both name the
    /// patient's directions.
    pub fn in_space(&self, space: Space) -> Option<Self> {
        if self.space == Some(space) {
            return Some(self.clone());
        }
        let (from, to) = (self.space?.signs_in_ras()?, space.signs_in_ras()?);
        // Adding 0 turns -0 into 0.
        let convert = |vector: [f64; 3]| [0, 1, 2].map(|index| vector[index] * from[index] * to[index] + 0.0);
        let (origin, orientation) = (convert(self.origin), self.orientation.map(convert));
        Some(Self { origin, orientation, space: Some(space), ..self.clone() })
    }

    /// Fails unless the spacing is positive, the directions have length 1, and all is finite.
    pub fn check(&self) -> Result<()> {
        if !self.spacing.iter().all(|&step| step > 0.0 && step.is_finite()) {
            bail!(InvalidArgument, "geometry: the spacing must be positive and finite, not {:?}", self.spacing);
        }
        if !self.origin.iter().all(|coordinate| coordinate.is_finite()) {
            bail!(InvalidArgument, "geometry: the origin must be finite, not {:?}", self.origin);
        }
        let is_unit = |&[a, b, c]: &[f64; 3]| (a.hypot(b).hypot(c) - 1.0).abs() < 1e-4;
        if let Some(direction) = self.orientation.iter().find(|direction| !is_unit(direction)) {
            bail!(InvalidArgument, "geometry: a direction must have length 1, and {direction:?} does not");
        }
        Ok(())
    }
}
