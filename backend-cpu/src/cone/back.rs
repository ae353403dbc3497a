//! Back-projection. A tile of voxels stays in the first cache while it takes every view.
//!
//! A row of the tile goes through three loops: its spots, their pixels, and the sums. The first and the last are
//! vectorised, and the second loads two pixels at a time, which is no slower than a gather.

use twinpath_core::backend::{Pose, Project};

use super::blend::blend;
use crate::CpuBackend;
use crate::simd::vectorized;

/// Along z, y and x.
const TILE: [usize; 3] = [32, 4, WIDTH];
const WIDTH: usize = 32;

/// About the time of one voxel and view, in bytes of memory traffic.
const UPDATE_COST: usize = 16;

type Row<T = f32> = [T; WIDTH];

pub(super) fn run(backend: &CpuBackend, job: &Project<'_>, poses: &[Pose], is_upright: bool) {
    let tiles = [0, 1, 2].map(|axis| job.volume.shape[axis].div_ceil(TILE[axis]));
    let (cost, simd) = (TILE.iter().product::<usize>() * poses.len() * UPDATE_COST, backend.simd);
    backend.workers.split(tiles.iter().product(), cost, &|range| {
        for tile in range {
            let index = [tile / (tiles[1] * tiles[2]), tile / tiles[2] % tiles[1], tile % tiles[2]];
            let corner = [0, 1, 2].map(|axis| index[axis] * TILE[axis]);
            // SAFETY: each tile is in the volume, and belongs to one task.
            vectorized!(simd, without gathers, unsafe { add_to_tile(job, poses, is_upright, corner) });
        }
    });
}

/// # Safety
///
/// The corner is in the volume, and nothing else touches its tile meanwhile.
#[inline(always)]
unsafe fn add_to_tile(job: &Project<'_>, poses: &[Pose], is_upright: bool, corner: [usize; 3]) {
    let ([_, height, width], [_, rows, columns]) = (job.volume.shape, job.views.shape);
    let [planes, lines, len] = [0, 1, 2].map(|axis| TILE[axis].min(job.volume.shape[axis] - corner[axis]));
    let voxels = |line: usize, plane: usize| {
        let offset = ((corner[0] + plane) * height + corner[1] + line) * width + corner[2];
        (job.volume.place.address() as *mut f32).wrapping_add(offset)
    };
    let mut sums = [[[0.0; WIDTH]; TILE[0]]; TILE[1]];
    let all_rows = || (0..lines).flat_map(|line| (0..planes).map(move |plane| (line, plane)));
    // SAFETY: these rows are in the tile.
    all_rows().for_each(|(line, plane)| unsafe { voxels(line, plane).copy_to(sums[line][plane].as_mut_ptr(), len) });

    for (view, pose) in poses.iter().enumerate() {
        let pixels = (job.views.place.address() as *const f32).wrapping_add(view * rows * columns);
        let view = View { pixels, first_row: job.views.first as i32, rows: rows as i32, columns: columns as i32 };
        for (line, sums) in sums[..lines].iter_mut().enumerate() {
            let mut spots = [[0.0; WIDTH]; 3];
            for (row, spots) in spots.iter_mut().enumerate() {
                for (x, spot) in (corner[2] as i32..).zip(spots) {
                    *spot = pose.spot(row, x as f32, (corner[1] + line) as f32);
                }
            }
            let mut across = view.across(&spots[0], &spots[2]);
            for (plane, sums) in sums[..planes].iter_mut().enumerate() {
                let z = (job.volume.first + corner[0] + plane) as f32;
                if !is_upright {
                    across =
                        view.across(&raised(&spots[0], pose.matrix[0][2], z), &raised(&spots[2], pose.matrix[2][2], z));
                }
                // SAFETY: the view is one of the job's, which has two rows and columns at least.
                unsafe { view.add(&across, &raised(&spots[1], pose.matrix[1][2], z), sums) };
            }
        }
    }
    // SAFETY: as above.
    all_rows().for_each(|(line, plane)| unsafe { voxels(line, plane).copy_from(sums[line][plane].as_ptr(), len) });
}

#[inline(always)]
fn raised(spots: &Row, slope: f32, z: f32) -> Row {
    let mut raised = *spots;
    for spot in &mut raised {
        *spot = slope.mul_add(z, *spot);
    }
    raised
}

struct View {
    pixels: *const f32,
    first_row: i32,
    rows: i32,
    columns: i32,
}

/// What does not change along z in an upright view.
struct Across {
    columns: Row<i32>,
    shares: Row,
    inverse_depths: Row,
}

/// The pixel before a position that is clamped to `first..=last`, and the share of the next. A NaN gives the first.
#[inline(always)]
fn between(position: f32, first: i32, last: i32) -> (i32, f32) {
    let position = if position > first as f32 { position } else { first as f32 };
    let position = if position < last as f32 { position } else { last as f32 };
    // SAFETY: it lies between two integers of this type.
    let whole = unsafe { position.to_int_unchecked::<i32>() };
    (whole, position - whole as f32)
}

#[allow(clippy::needless_range_loop, reason = "the lanes of several rows go together")]
impl View {
    #[inline(always)]
    fn across(&self, columns: &Row, depths: &Row) -> Across {
        let mut across = Across { columns: [0; WIDTH], shares: [0.0; WIDTH], inverse_depths: [0.0; WIDTH] };
        for x in 0..WIDTH {
            across.inverse_depths[x] = 1.0 / depths[x];
            (across.columns[x], across.shares[x]) = between(columns[x] * across.inverse_depths[x], 0, self.columns - 2);
        }
        across
    }

    /// # Safety
    ///
    /// The pixels can be read, there are two rows and two columns at least, and `across` is this view's.
    #[inline(always)]
    unsafe fn add(&self, across: &Across, rows: &Row, sums: &mut Row) {
        let (mut offsets, mut shares) = ([0_u32; WIDTH], [0.0; WIDTH]);
        for x in 0..WIDTH {
            let (row, share) =
                between(rows[x] * across.inverse_depths[x], self.first_row, self.first_row + self.rows - 2);
            offsets[x] =
                row.wrapping_sub(self.first_row).wrapping_mul(self.columns).wrapping_add(across.columns[x]) as u32;
            shares[x] = share;
        }
        // Through memory, which is faster here than taking the lanes out of registers.
        let offsets = std::hint::black_box(&offsets);
        let [mut upper, mut lower] = [[[0.0_f32; 2]; WIDTH]; 2];
        for x in 0..WIDTH {
            // SAFETY: the pixel has a next row and a next column.
            unsafe {
                let pixel = self.pixels.add(offsets[x] as usize);
                upper[x] = pixel.cast::<[f32; 2]>().read();
                lower[x] = pixel.add(self.columns as usize).cast::<[f32; 2]>().read();
            }
        }
        for x in 0..WIDTH {
            let (right, inverse) = (across.shares[x], across.inverse_depths[x]);
            let value =
                blend(blend(upper[x][0], upper[x][1], right), blend(lower[x][0], lower[x][1], right), shares[x]);
            sums[x] = value.mul_add(inverse * inverse, sums[x]);
        }
    }
}
