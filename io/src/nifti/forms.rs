//! NIfTI's two ways to place voxels in RAS: the qform, a rotation with a spacing, and the sform, any matrix.

use std::array;

use twinpath_core::space::{Vector3, cross, dot};
use twinpath_core::{Geometry, Space};

use super::header::{Header, PIXDIM, QFORM_CODE, QOFFSET_X, QUATERN_B, SROW_X};
use crate::placement::{from_steps, is_placed, steps};

/// The code for the scanner's anatomical coordinates. 0 turns a form off.
const SCANNER: f64 = 1.0;

/// Along z, y and x.
pub(super) fn spacing(header: &Header) -> [f64; 3] {
    let [_, x, y, z] = header.get(PIXDIM);
    [z, y, x].map(|step| if step.is_normal() { step.abs() } else { 1.0 })
}

/// The qform and the sform. One that is degenerate counts as off.
pub(super) fn read(header: &Header) -> [Option<Geometry>; 2] {
    let ([z, y, x], [handedness]) = (spacing(header), header.get(PIXDIM));
    let (rotation, scales) = (rotation(header.get(QUATERN_B)), [x, y, if handedness < 0.0 { -z } else { z }]);
    let qform =
        from_steps(&[0, 1, 2].map(|axis| rotation[axis].map(|part| part * scales[axis])), header.get(QOFFSET_X));
    let rows: [f64; 12] = header.get(SROW_X);
    let column = |column: usize| [0, 1, 2].map(|row| rows[4 * row + column]);
    let [qform_code, sform_code] = header.get(QFORM_CODE);
    [(qform, qform_code), (from_steps(&[0, 1, 2].map(column), column(3)), sform_code)].map(|(form, code)| {
        let mut geometry = form.ok().filter(|_| code > 0.0)?;
        geometry.space = Some(Space::Ras);
        Some(geometry)
    })
}

/// Sets the forms and `pixdim`. A geometry with only a spacing gets neither form.
pub(super) fn write(header: &mut Header, given: &Geometry, time_step: f64) {
    let geometry = given.in_lps().in_space(Space::Ras).expect("both name the patient's directions");
    let ([z, y, x], steps, [along_z, along_y, along_x]) = (geometry.spacing, steps(&geometry), geometry.orientation);
    let handedness = dot(cross(along_x, along_y), along_z).signum();
    header.set(PIXDIM, &[handedness, x, y, z, time_step, 1.0, 1.0, 1.0]);
    if is_placed(given) {
        let cosines = [dot(along_x, along_y), dot(along_x, along_z), dot(along_y, along_z)];
        let is_sheared = cosines.iter().any(|cosine| cosine.abs() > 1e-4);
        header.set(QFORM_CODE, &[if is_sheared { 0.0 } else { SCANNER }, SCANNER]);
        header.set(QUATERN_B, &quaternion([along_x, along_y, along_z.map(|part| part * handedness)]));
        header.set(QOFFSET_X, &geometry.origin);
        let rows: [f64; 12] = array::from_fn(|index| steps.get(index % 4).unwrap_or(&geometry.origin)[index / 4]);
        header.set(SROW_X, &rows);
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
