//! One view's source and rays, in space and in a volume's indices.

use twinpath_core::backend::Pose;
use twinpath_core::space::{Vector3, dot, duals, length};
use twinpath_core::{__bail as bail, Geometry, Result};

use crate::geometry::Matrix;

/// The voxels of a volume that is centred on the origin, along z, y and x.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Voxels {
    pub(crate) shape: [usize; 3],
    pub(crate) spacing: [f64; 3],
}

impl Voxels {
    /// Along x, y and z, as is the next.
    pub(crate) fn sides(&self) -> Vector3 {
        [2, 1, 0].map(|axis| self.spacing[axis])
    }

    /// The index of the origin.
    fn middle(&self) -> Vector3 {
        [2, 1, 0].map(|axis| (self.shape[axis] as f64 - 1.0) / 2.0)
    }

    pub(crate) fn geometry(&self) -> Geometry {
        let mut geometry = Geometry::with_spacing(self.spacing);
        geometry.origin = [0, 1, 2].map(|axis| 0.0 - self.middle()[axis] * self.sides()[axis]);
        geometry
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Camera {
    /// Its last row gives the depth: the distance from the source along the detector's normal.
    matrix: Matrix,
    pub(crate) source: Vector3,
    /// The ray of a pixel, to a depth of 1, is the sum of these times its column, its row and 1.
    pub(crate) rays: [Vector3; 3],
}

fn direction(row: [f64; 4]) -> Vector3 {
    [row[0], row[1], row[2]]
}

impl Camera {
    pub(crate) fn new(view: usize, given: Matrix) -> Result<Self> {
        let largest = given.as_flattened().iter().fold(0.0, |largest, entry| entry.abs().max(largest));
        let scaled = |matrix: Matrix, size: f64| matrix.map(|row| row.map(|entry| entry / size));
        let matrix = scaled(given, largest);
        let matrix = scaled(matrix, length(direction(matrix[2])).copysign(matrix[2][3]));
        let is_finite = matrix.as_flattened().iter().all(|entry| entry.is_finite());
        let Some(rays) = duals(matrix.map(direction)).filter(|_| is_finite) else {
            bail!(
                InvalidArgument,
                "the matrix of view {view} is singular or not finite, so it has no source: {given:?}"
            );
        };
        let source = [0, 1, 2].map(|axis| -dot(rays.map(|ray| ray[axis]), matrix.map(|row| row[3])));
        Ok(Self { matrix, source, rays })
    }

    /// That of the origin.
    pub(crate) fn depth(&self) -> f64 {
        self.matrix[2][3]
    }

    pub(crate) fn ray(&self, column: f64, row: f64) -> Vector3 {
        [0, 1, 2].map(|axis| dot(self.rays.map(|ray| ray[axis]), [column, row, 1.0]))
    }

    /// With rows for columns.
    pub(crate) fn turned(mut self) -> Self {
        self.matrix.swap(0, 1);
        self.rays.swap(0, 1);
        self
    }

    /// With more columns and rows before the first.
    pub(crate) fn shifted(mut self, columns: f64, rows: f64) -> Self {
        for (row, shift) in [columns, rows].into_iter().enumerate() {
            self.matrix[row] = [0, 1, 2, 3].map(|axis| self.matrix[row][axis] + shift * self.matrix[2][axis]);
        }
        self.rays[2] = self.ray(-columns, -rows);
        self
    }

    pub(crate) fn check_faces(&self, view: usize, voxels: &Voxels) -> Result<()> {
        // A voxel's value reaches to its neighbour's centre.
        let reach = [0, 1, 2].map(|axis| (voxels.middle()[axis] + 1.1) * voxels.sides()[axis]);
        if dot(direction(self.matrix[2]).map(f64::abs), reach) >= self.depth() {
            let ([x, y, z], Voxels { shape, spacing }) =
                (self.source.map(|part| ((part * 1e9).round() / 1e9) as f32 + 0.0), voxels);
            bail!(
                InvalidArgument,
                "the source of view {view}, at ({x}, {y}, {z}), is inside the volume or level with it: the shape \
                 {shape:?} and the spacing {spacing:?} are too large for this scan, or in another unit"
            );
        }
        Ok(())
    }

    /// In it, the origin has a depth of 1.
    pub(crate) fn pose(&self, voxels: &Voxels) -> Pose {
        let (sides, middle, depth) = (voxels.sides(), voxels.middle(), self.depth());
        let matrix = self.matrix.map(|row| {
            let steps @ [x, y, z] = [0, 1, 2].map(|axis| row[axis] * sides[axis]);
            [x, y, z, row[3] - dot(steps, middle)].map(|entry| (entry / depth) as f32)
        });
        let source = [0, 1, 2].map(|axis| self.source[axis] / sides[axis] + middle[axis]);
        let crossing = [0, 1, 2].map(|axis| {
            let [by_column, by_row, first] = self.rays.map(|ray| ray[axis] * depth / sides[axis]);
            [by_column, by_row, first + source[axis]].map(|entry| entry as f32)
        });
        Pose { matrix, source: source.map(|part| part as f32), crossing }
    }
}
