//! Cutting work into slabs of planes and batches of views that fit a device.

use std::ops::Range;

use twinpath_core::backend::{ByteSize, Pose};
use twinpath_core::ndarray::Array2;
use twinpath_core::{__bail as bail, Device, Matrix, Result};

use crate::camera::{Camera, Voxels};

/// With this many views at a time, a slab's own trips through memory cost little.
const MOST_VIEWS: usize = 32;

/// Those of the views in a batch, unless it has only one.
const MOST_PIXELS: usize = 1 << 25;

/// The poses of a scan for one volume.
pub(crate) struct Poses {
    all: Vec<Pose>,
    voxels: Voxels,
    /// Those of a view.
    rows: usize,
}

impl Poses {
    pub(crate) fn new(cameras: impl Iterator<Item = Camera>, voxels: Voxels, rows: usize) -> Self {
        Self { all: cameras.map(|camera| camera.pose(&voxels)).collect(), voxels, rows }
    }

    pub(crate) fn upload(&self, device: &Device) -> Result<Matrix<f32>> {
        let numbers =
            Array2::from_shape_vec((self.all.len(), Pose::LEN), self.all.iter().flat_map(Pose::numbers).collect());
        device.adopt(numbers.expect("each pose has that many numbers"))
    }

    pub(crate) fn are_upright(&self) -> bool {
        self.all.iter().all(|pose| pose.matrix[0][2] == 0.0 && pose.matrix[2][2] == 0.0)
    }

    /// The rows in which any view sees these planes.
    pub(crate) fn rows_that_see(&self, planes: Range<usize>) -> Range<usize> {
        let [_, height, width] = self.voxels.shape;
        let seen = self.all.iter().map(|pose| pose.rows_that_see(planes.clone(), [height, width], 0..self.rows));
        seen.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }
}

/// The f32s that some work holds at once.
pub(crate) struct Needs {
    /// For each voxel of a slab.
    pub(crate) for_voxel: usize,
    /// For each row of a batch that sees the slab.
    pub(crate) for_row: usize,
    /// For each view of a batch, besides.
    pub(crate) for_view: usize,
    /// Whether the volume must be one slab.
    pub(crate) is_whole: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Pieces {
    /// The planes, and those of a slab.
    planes: [usize; 2],
    /// The views, and those of a batch.
    views: [usize; 2],
}

fn cut([len, step]: [usize; 2]) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

impl Pieces {
    /// The largest that fit what the device can spare. A view has `columns`.
    pub(crate) fn new(device: &Device, poses: &Poses, columns: usize, needs: &Needs) -> Result<Self> {
        // Tables and the rounding of allocations take a little.
        let spare = device.spare_memory()?;
        let (room, [depth, height, width], count) = (spare - spare / 16, poses.voxels.shape, poses.all.len());
        let batch = (MOST_PIXELS / (poses.rows * columns)).clamp(1, MOST_VIEWS.min(count));
        let mut pieces = Self { planes: [depth, depth], views: [count, batch] };
        loop {
            // A slab may travel with the plane after it.
            let rows =
                pieces.slabs().map(|slab| poses.rows_that_see(slab.start..slab.end + 1).len()).max().unwrap_or(0);
            let slab = depth.min(pieces.planes[1] + 1) * height * width * needs.for_voxel;
            let batch = pieces.views[1] * (rows.max(2) * needs.for_row + needs.for_view + Pose::LEN);
            let bytes = ((slab + batch + 2 * count * Pose::LEN) * size_of::<f32>()) as u64;
            if bytes <= room {
                return Ok(pieces);
            }
            let size = match (pieces.planes[1] > 1 && !needs.is_whole, pieces.views[1] > 1) {
                (true, true) if slab > 2 * batch => &mut pieces.planes[1],
                (_, true) => &mut pieces.views[1],
                (true, false) => &mut pieces.planes[1],
                (false, false) => {
                    let least = if needs.is_whole { "the volume" } else { "one plane" };
                    let [bytes, spare] = [bytes + bytes / 15 + 1, spare].map(ByteSize);
                    bail!(OutOfMemory, "{least} and one view need {bytes}, but the memory and its limit leave {spare}");
                }
            };
            *size = size.div_ceil(2);
        }
    }

    pub(crate) fn slabs(self) -> impl ExactSizeIterator<Item = Range<usize>> {
        cut(self.planes)
    }

    pub(crate) fn batches(self) -> impl Iterator<Item = Range<usize>> + Send {
        cut(self.views)
    }

    /// The share of the work that is done after a batch of a slab.
    pub(crate) fn done_after(self, slab: &Range<usize>, batch: &Range<usize>) -> f64 {
        (slab.start * self.views[0] + slab.len() * batch.end) as f64 / (self.planes[0] * self.views[0]) as f64
    }
}
