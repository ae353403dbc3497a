//! Where a volume's voxels lie.

use std::fmt;

use crate::error::{Result, bail};
use crate::layout::{Layout, broadcast_shapes};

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
    /// The vectors from one voxel to the next along z, y and x.
    pub fn steps(&self) -> [[f64; 3]; 3] {
        [0, 1, 2].map(|axis| self.orientation[axis].map(|part| part * self.spacing[axis]))
    }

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

    /// The same voxels in LPS. Coordinates that do not name the patient's directions are taken to be LPS, as in ITK.
    pub fn in_lps(&self) -> Self {
        self.in_space(Space::Lps).unwrap_or_else(|| Self { space: Some(Space::Lps), ..self.clone() })
    }

    /// The length of a unit such as `um`, `microns` or `cm`, in millimetres.
    pub fn millimetres_in(unit: &str) -> Option<f64> {
        Some(match unit.to_lowercase().replace("metre", "meter").trim_end_matches('s') {
            "å" | "angstrom" => 1e-7,
            "nm" | "nanometer" => 1e-6,
            "um" | "µm" | "μm" | "micron" | "micrometer" => 1e-3,
            "mm" | "millimeter" => 1.0,
            "cm" | "centimeter" => 10.0,
            "in" | "inch" | "inche" => 25.4,
            "m" | "meter" if unit != "ms" => 1e3,
            "km" | "kilometer" => 1e6,
            _ => return None,
        })
    }

    /// The same lengths in another unit. `None` unless [both are known](Self::millimetres_in).
    pub fn in_unit(&self, unit: &str) -> Option<Self> {
        let (from, to) = (Self::millimetres_in(self.unit.as_ref()?)?, Self::millimetres_in(unit)?);
        let [spacing, origin] = [self.spacing, self.origin].map(|lengths| lengths.map(|length| length * (from / to)));
        Some(Self { spacing, origin, unit: Some(unit.into()), ..self.clone() })
    }

    /// Whether both put each voxel of this shape in the same place, to a tenth of a voxel, which allows for the
    /// rounding in headers. They are compared [in LPS](Self::in_lps), and no unit counts as mm.
    pub fn lies_like(&self, other: &Self, shape: [usize; 3]) -> bool {
        let [own, other] = [self, other].map(Self::comparable);
        let tolerance = 0.1 * own.spacing.into_iter().chain(other.spacing).fold(f64::INFINITY, f64::min);
        (0..8).all(|corner: usize| {
            let index = [0, 1, 2].map(|axis| ((corner >> axis & 1) * shape[axis].saturating_sub(1)) as f64);
            own.position(index).into_iter().zip(other.position(index)).all(|(a, b)| (a - b).abs() < tolerance)
        })
    }

    pub(crate) fn comparable(&self) -> Self {
        self.in_unit("mm").as_ref().unwrap_or(self).in_lps()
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

/// In LPS, so that two can be compared by eye.
impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { spacing, origin, orientation, unit, .. } = self.in_lps();
        let short = |vector: [f64; 3]| vector.map(|part| part as f32 + 0.0);
        let (spacing, origin, [z, y, x]) = (short(spacing), short(origin), orientation.map(short));
        let unit = unit.as_deref().unwrap_or("with no unit");
        write!(
            f,
            "the spacing {spacing:?} {unit}, and in LPS the origin {origin:?} and the directions {z:?} {y:?} {x:?}"
        )
    }
}

/// Marks the memory of a volume that has a geometry, so that no expression pairs voxels from different places.
pub(crate) struct Placement {
    pub(crate) geometry: Geometry,
    /// That of the whole volume.
    pub(crate) layout: Layout,
}

impl Placement {
    /// Shapes that do not broadcast are left to their own error.
    pub(crate) fn check_pairing(&self, other: &Self) -> Result<()> {
        let shape = [0, 1, 2].map(|axis| self.layout.shape[axis].min(other.layout.shape[axis]));
        let (a, b) = (&self.geometry, &other.geometry);
        if a != b && broadcast_shapes(&self.layout.shape, &other.layout.shape).is_some() && !a.lies_like(b, shape) {
            bail!(
                InvalidArgument,
                "the volumes differ in geometry: one has {a}, the other {b}; `resample` one like the other, or to \
                 match voxels by index all the same, take the array of one with `into_array`"
            );
        }
        Ok(())
    }
}
