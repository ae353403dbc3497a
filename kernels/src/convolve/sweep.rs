//! Plans the launch of `convolve_sweep.cu`, which filters along all three axes at once.

use twinpath_core::backend::{Convolve, VoxelBox};
use twinpath_core::{DType, Result};

use crate::kernel::{Chip, Kernel, Launch, WIDEST_ACCESS, Words, kernel_file};

/// A thread keeps a sum for each tap along z, for each of its columns.
const MOST_TAPS: usize = 17;

/// Each count of taps is a kernel to compile, which fewer voxels would not repay.
const FEWEST_VOXELS: usize = 1 << 20;

/// The rows and the columns of a block.
const TILE: [usize; 2] = [32, 64];

/// The columns of a thread.
const OWN: usize = 8;

/// The planes that a block has in shared memory, or on their way there.
const STAGES: usize = 4;

const PACK: usize = WIDEST_ACCESS / size_of::<f32>();

const THREADS: usize = TILE[0] * TILE[1] / OWN;

fn suits(job: &Convolve<'_>) -> bool {
    let (taps, [planes, height, width]) = (job.taps.map(<[f64]>::len), job.destination.shape);
    let is_packed = |grid: &VoxelBox<'_>| {
        let steps = [grid.place.address() / size_of::<f32>(), grid.shape[2]];
        steps.into_iter().chain(grid.strides.map(isize::unsigned_abs)).all(|step| step.is_multiple_of(PACK))
    };
    let plane_span = job.source.shape[1] * job.source.strides[1].unsigned_abs() + job.source.shape[2];
    let fills_tiles = 2 * height.next_multiple_of(TILE[0]) * width.next_multiple_of(TILE[1]) <= 3 * height * width;
    job.dtype == DType::F32
        && (is_packed(&job.source) && is_packed(&job.destination))
        && ((2..=planes).contains(&taps[0]) && taps[1] * taps[2] > 1)
        && taps.iter().all(|&count| count <= MOST_TAPS)
        && (planes * height * width >= FEWEST_VOXELS && fills_tiles)
        && job.source.shape[0].max(plane_span) < 1 << 29
}

/// `None` if the job does not suit the kernel, or the kernel the GPU.
pub fn plan(job: &Convolve<'_>, chip: Chip) -> Option<Result<Launch>> {
    if !suits(job) {
        return None;
    }
    let (taps, [planes, height, width]) = (job.taps.map(<[f64]>::len), job.destination.shape);
    let wide = TILE[1] + taps[2] - 1;
    let run = TILE[0].div_ceil(THREADS / wide);
    let rows = TILE[0].next_multiple_of(run);
    // A raw row starts at a whole pack. Its buffer has room for all that is read, and for a pack from every thread.
    let (raw_pitch, pitch) = ((wide + PACK - 1).next_multiple_of(PACK), wide.next_multiple_of(2 * PACK) + PACK);
    let [read, copied] = [rows, TILE[0]].map(|rows| (rows + taps[1] - 1) * raw_pitch);
    let raw_size = read.max(copied.next_multiple_of(THREADS * PACK));
    let shared_bytes = (STAGES * raw_size + 2 * rows * pitch) * size_of::<f32>();
    if shared_bytes > chip.shared_bytes {
        return None;
    }

    // A sweep starts with planes that give no result, so more sweeps are worth it only to fill the GPU.
    let tiles = [height.div_ceil(TILE[0]), width.div_ceil(TILE[1])];
    let blocks = |depth: usize| planes.div_ceil(depth) * tiles[0] * tiles[1];
    let time = |&depth: &usize| blocks(depth).div_ceil(chip.multiprocessors) * (depth + taps[0] + STAGES);
    let depth = (1..=chip.multiprocessors).map(|sweeps| planes.div_ceil(sweeps)).min_by_key(time)?;

    let mut words = Words::new();
    for grid in [&job.source, &job.destination] {
        words
            .extend([grid.place.address(), grid.strides[0] as usize, grid.strides[1] as usize].map(|word| word as u64));
        words.extend(grid.shape.map(|len| len as u64));
    }
    words.extend([0, 1, 2].map(|axis| job.start[axis].wrapping_sub((taps[axis] - 1) / 2) as u64));
    words.extend([depth, tiles[0], tiles[1]].map(|count| count as u64));
    words.extend(job.taps.into_iter().flatten().map(|&tap| u64::from((tap as f32).to_bits())));

    let mut kernel = Kernel::new(kernel_file!("convolve_sweep"));
    kernel.constant("Z_TAPS", taps[0]).constant("Y_TAPS", taps[1]).constant("X_TAPS", taps[2]);
    kernel.constant("TILE_HEIGHT", TILE[0]).constant("TILE_WIDTH", TILE[1]).constant("OWN", OWN).constant("RUN", run);
    kernel.constant("STAGES", STAGES).constant("RAW_PITCH", raw_pitch).constant("PITCH", pitch);
    kernel.constant("RAW_SIZE", raw_size).share(shared_bytes);
    Some(Launch::new(kernel, blocks(depth), THREADS, words))
}
