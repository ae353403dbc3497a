//! NIfTI's two ways to place voxels in RAS: the qform, a rotation with a spacing, and the sform, any matrix.

use std::array;

use twinpath_core::{Geometry, Space};

use super::{Header, at};
use crate::metadata::{Vector3, cross, dot, from_steps, is_placed, steps};

/// The code for the scanner's anatomical coordinates. 0 turns a form off.
const SCANNER: i16 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Forms {
    /// Those of the qform and the sform.
    codes: [i16; 2],
    /// -1 if the qform turns z round, and then the spacing along x, y and z.
    pixdim: [f64; 4],
    /// The last three parts of a unit quaternion whose first is not negative.
    quaternion: Vector3,
    offset: Vector3,
    /// The sform: three rows of four.
    rows: [f64; 12],
}

impl Forms {
    pub(super) fn read(header: &Header) -> Self {
        Self {
            codes: header.shorts(at::QFORM_CODE),
            pixdim: header.floats(at::PIXDIM),
            quaternion: header.floats(at::QUATERN_B),
            offset: header.floats(at::QOFFSET_X),
            rows: header.floats(at::SROW_X),
        }
    }

    pub(super) fn write(&self, header: &mut Header) {
        header.set_shorts(at::QFORM_CODE, &self.codes);
        header.set_floats(at::PIXDIM, &self.pixdim);
        header.set_floats(at::QUATERN_B, &self.quaternion);
        header.set_floats(at::QOFFSET_X, &self.offset);
        header.set_floats(at::SROW_X, &self.rows);
    }

    /// From the sform, else the qform, else the spacing alone. A form that is degenerate counts as off.
    pub(super) fn geometry(&self) -> Geometry {
        let [x, y, z] =
            [1, 2, 3].map(|axis| Some(self.pixdim[axis].abs()).filter(|step| step.is_normal()).unwrap_or(1.0));
        let column = |column: usize| [0, 1, 2].map(|row| self.rows[4 * row + column]);
        let sform = from_steps(&[0, 1, 2].map(column), column(3));
        let (rotation, scales) = (rotation(self.quaternion), [x, y, if self.pixdim[0] < 0.0 { -z } else { z }]);
        let qform = from_steps(&[0, 1, 2].map(|axis| rotation[axis].map(|part| part * scales[axis])), self.offset);
        let [qform_code, sform_code] = self.codes;
        match sform.ok().filter(|_| sform_code > 0).or(qform.ok().filter(|_| qform_code > 0)) {
            Some(mut geometry) => {
                geometry.space = Some(Space::Ras);
                geometry
            }
            None => Geometry::with_spacing([z, y, x]),
        }
    }

    /// Coordinates that do not name the patient's directions are written as they are.
    pub(super) fn of(geometry: &Geometry) -> Self {
        let [z, y, x] = geometry.spacing;
        if !is_placed(geometry) {
            return Self { pixdim: [1.0, x, y, z], ..Self::default() };
        }
        let geometry = &geometry.in_space(Space::Ras).unwrap_or_else(|| geometry.clone());
        let (steps, [along_z, along_y, along_x]) = (steps(geometry), geometry.orientation);
        let handedness = dot(cross(along_x, along_y), along_z).signum();
        let cosines = [dot(along_x, along_y), dot(along_x, along_z), dot(along_y, along_z)];
        let is_sheared = cosines.iter().any(|cosine| cosine.abs() > 1e-4);
        Self {
            codes: [if is_sheared { 0 } else { SCANNER }, SCANNER],
            pixdim: [handedness, x, y, z],
            quaternion: quaternion([along_x, along_y, along_z.map(|part| part * handedness)]),
            offset: geometry.origin,
            rows: array::from_fn(|index| steps.get(index % 4).unwrap_or(&geometry.origin)[index / 4]),
        }
    }
}

/// The columns of a quaternion's rotation matrix.
fn rotation(vector: Vector3) -> [Vector3; 3] {
    // Near a half turn the first part is lost in the rounding of the others to f32, and is taken to be 0.
    let rest = 1.0 - dot(vector, vector);
    let (a, scale) = if rest < 3.0 * f64::from(f32::EPSILON) { (0.0, (1.0 - rest).sqrt()) } else { (rest.sqrt(), 1.0) };
    let [b, c, d] = vector.map(|part| part / scale);
    [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c + a * d), 2.0 * (b * d - a * c)],
        [2.0 * (b * c - a * d), a * a - b * b + c * c - d * d, 2.0 * (c * d + a * b)],
        [2.0 * (b * d + a * c), 2.0 * (c * d - a * b), a * a - b * b - c * c + d * d],
    ]
}

/// The inverse of [`rotation`].
fn quaternion([x, y, z]: [Vector3; 3]) -> Vector3 {
    // Four times the product of each two parts. Every row is a multiple of the quaternion, the largest most exactly.
    let products = [
        [1.0 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]],
        [y[2] - z[1], 1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]],
        [z[0] - x[2], x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1]],
        [x[1] - y[0], z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2]],
    ];
    let largest = (1..4).fold(0, |best, row| if products[row][row] > products[best][best] { row } else { best });
    let [a, b, c, d] = products[largest];
    let length = (a * a + b * b + c * c + d * d).sqrt().copysign(a);
    [b, c, d].map(|part| part / length)
}
