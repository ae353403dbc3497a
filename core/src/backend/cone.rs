//! Cone-beam projections.

use std::ops::Range;

use super::buffer::Place;

/// The descriptor of [`ComputeBackend::project`](crate::backend::ComputeBackend::project). All values are f32.
///
/// It adds to its destination, term by term in a fixed order, so work that is cut into slabs of planes and batches of
/// views gives the bits of the whole. Positions are indices `[x, y, z]` of the whole volume, and `[column, row]` of a
/// whole view. Whatever the poses hold, only the two [`Stack`]s are touched.
#[non_exhaustive]
pub struct Project<'a> {
    /// What is added to what.
    pub projection: Projection,
    /// `[z][y][x]`: some planes of the volume.
    pub volume: Stack<'a>,
    /// For a forward projection, the same voxels as `[z][x][y]`.
    pub turned: Option<Place<'a>>,
    /// `[view][row][column]`: some rows of each view.
    pub views: Stack<'a>,
    /// A [`Pose`] for each view.
    pub poses: Place<'a>,
}

impl Project<'_> {
    /// The f32s of scratch that a transposed projection may take for each pixel.
    pub const RAY_LEN: usize = 6;
}

/// Contiguous images. No index of the whole passes [`Stack::MAX_SIDE`], and an image has under 2^31 elements.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Stack<'a> {
    /// The first element.
    pub place: Place<'a>,
    /// The lengths of what is here.
    pub shape: [usize; 3],
    /// The index, in the whole, of the first plane of a volume or the first row of a view.
    pub first: usize,
}

impl Stack<'_> {
    /// Up to here, an f32 places a point within a hundredth of an element.
    pub const MAX_SIDE: usize = 1 << 15;
}

/// The ways between a volume and its views.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Each voxel takes, from each view in turn, the bilinear value at its [`Pose::spot`] over the square of its depth.
    /// The spot is first clamped to the pixels that have a next row and column; a view has at least two of each.
    Back {
        /// Whether z is left out of the column and the depth.
        is_upright: bool,
    },
    /// Each pixel takes the samples of its [`Ray`], in Joseph's way. Voxels that are not here count as 0.
    Forward {
        /// The sides of a voxel along x, y and z.
        spacing: [f32; 3],
        /// A sample is taken if its z is from the first of these to below the second.
        heights: [i32; 2],
    },
    /// The transpose of `Forward`. A voxel takes its terms in the order of the pixels.
    Transposed {
        /// The sides of a voxel along x, y and z.
        spacing: [f32; 3],
    },
}

/// Where one view's source and detector are.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Pose {
    /// Takes `[x, y, z, 1]` to `[column·depth, row·depth, depth]`.
    pub matrix: [[f32; 4]; 3],
    /// The position of the source.
    pub source: [f32; 3],
    /// Takes `[column, row, 1]` to a point on that pixel's ray. It is near the volume, which keeps rounding small.
    pub crossing: [[f32; 3]; 3],
}

impl Pose {
    /// The numbers of a pose.
    pub const LEN: usize = size_of::<Self>() / size_of::<f32>();

    /// Its numbers, as they lie in memory.
    pub fn numbers(&self) -> impl Iterator<Item = f32> {
        self.matrix.into_iter().flatten().chain(self.source).chain(self.crossing.into_iter().flatten())
    }

    /// One row of the matrix, for a voxel at z = 0. A fused multiply-add of z completes it.
    #[inline(always)]
    pub fn spot(&self, row: usize, x: f32, y: f32) -> f32 {
        let row = self.matrix[row];
        row[1].mul_add(y, row[0].mul_add(x, row[3]))
    }

    /// Those of some `rows` that a projection of any kind between this view and these planes can touch, and more.
    pub fn rows_that_see(&self, planes: Range<usize>, [height, width]: [usize; 2], rows: Range<usize>) -> Range<usize> {
        let (mut least, mut greatest) = (f32::INFINITY, f32::NEG_INFINITY);
        for corner in 0..8 {
            let side = |axis: usize, range: Range<usize>| {
                [range.start as f32 - 1.02, range.end as f32 + 0.02][corner >> axis & 1]
            };
            let (x, y, z) = (side(0, 0..width), side(1, 0..height), side(2, planes.clone()));
            let [row, depth] = [1, 2].map(|own| self.matrix[own][2].mul_add(z, self.spot(own, x, y)));
            if depth.is_nan() || depth <= 0.0 {
                return rows;
            }
            (least, greatest) = (least.min(row / depth), greatest.max(row / depth));
        }
        let start = ((least - 1.0) as usize).clamp(rows.start, rows.end);
        start..((greatest + 3.0) as usize).clamp(start, rows.end)
    }

    /// The ray of a pixel.
    #[inline(always)]
    pub fn ray(&self, column: f32, row: f32, spacing: [f32; 3]) -> Ray {
        let at = |axis: usize| {
            let [by_column, by_row, first] = self.crossing[axis];
            by_row.mul_add(row, by_column.mul_add(column, first))
        };
        let point = [at(0), at(1), at(2)];
        let toward = [point[0] - self.source[0], point[1] - self.source[1], point[2] - self.source[2]];
        let [x, y, z] = [toward[0].abs(), toward[1].abs(), toward[2].abs()];
        let axes @ [along, across, up] = match () {
            () if z > x && z > y => [2, 0, 1],
            () if x > y => [0, 1, 2],
            () => [1, 0, 2],
        };
        let inverse = 1.0 / toward[along];
        let slopes = [toward[across] * inverse, toward[up] * inverse];
        let starts = [slopes[0].mul_add(-point[along], point[across]), slopes[1].mul_add(-point[along], point[up])];
        let sides = [spacing[along], slopes[0] * spacing[across], slopes[1] * spacing[up]];
        let step = sides[2].mul_add(sides[2], sides[1].mul_add(sides[1], sides[0] * sides[0])).sqrt();
        Ray { axes, slopes, starts, step }
    }
}

/// A line through the voxels. It has a sample at each whole `k` along its first axis, which is bilinear in the other
/// two, at `slopes[i].mul_add(k, starts[i])`. The samples come in the order in which z rises, and else `k`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ray {
    /// The axis along which it runs fastest, and then the other two.
    pub axes: [usize; 3],
    /// How the other two change from one sample to the next.
    pub slopes: [f32; 2],
    /// Where they are at `k` = 0.
    pub starts: [f32; 2],
    /// The length that a sample stands for.
    pub step: f32,
}
