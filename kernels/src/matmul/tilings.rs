//! The ways to cut a product into tiles, and the choice among them. None changes a result.

use twinpath_core::DType;
use twinpath_core::backend::MatMul;

use crate::kernel::{Chip, Kernel, WARP, WIDEST_ACCESS};

/// `matmul.cu` explains the sizes.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    tile: [usize; 2],
    warp: [usize; 2],
    /// The threads of a warp that lie side by side, or 0 for tensor cores.
    across: usize,
    depth: usize,
    stages: usize,
    resident: usize,
    /// Whether a factor that runs along its terms is transposed on its way into shared memory.
    pub(super) turns: bool,
    /// Its speed beside the others, on a full Hopper.
    speed: f64,
}

const fn tiling(
    tile: [usize; 2],
    warp: [usize; 2],
    [across, depth, stages, resident]: [usize; 4],
    turns: bool,
    speed: f64,
) -> Tiling {
    Tiling { tile, warp, across, depth, stages, resident, turns, speed }
}

const FOUR_BYTES: &[Tiling] = &[
    tiling([128, 128], [32, 64], [8, 16, 3, 2], true, 0.96),
    tiling([64, 128], [32, 64], [8, 16, 3, 3], true, 0.9),
    tiling([128, 64], [32, 64], [8, 16, 3, 3], false, 0.88),
    tiling([64, 64], [32, 32], [8, 16, 3, 4], false, 0.78),
    tiling([32, 32], [16, 16], [4, 64, 4, 1], false, 0.36),
    tiling([32, 16], [16, 8], [2, 128, 4, 1], false, 0.3),
    tiling([16, 16], [16, 8], [2, 32, 3, 1], false, 0.2),
];

const WIDER: &[Tiling] =
    &[tiling([64, 64], [32, 16], [4, 16, 3, 1], false, 0.6), tiling([16, 16], [8, 8], [4, 32, 3, 1], false, 0.2)];

const TENSOR_CORES: &[Tiling] = &[
    tiling([128, 64], [64, 32], [0, 16, 3, 2], false, 0.88),
    tiling([64, 64], [32, 32], [0, 16, 3, 3], false, 0.86),
    tiling([32, 32], [16, 16], [0, 32, 4, 1], false, 0.4),
    tiling([16, 16], [16, 8], [0, 64, 4, 1], false, 0.2),
];

/// A multiprocessor has this many schedulers, each of which needs a warp to be busy.
const SCHEDULERS: usize = 4;

/// How much longer a block takes with no other to fill its waits.
const ALONE: f64 = 1.1;

impl Tiling {
    pub(super) fn best(job: &MatMul<'_>, chip: Chip) -> Self {
        let tilings = match job.dtype.sum_type() {
            // Other GPUs' tensor cores have not been shown to keep the order.
            DType::F64 if chip.architecture.major() == 9 => TENSOR_CORES,
            DType::F32 => FOUR_BYTES,
            _ => WIDER,
        };
        let fits = |tiling: &&Self| tiling.shared_bytes(job.dtype.size()) <= chip.shared_bytes;
        let time = |tiling: &Self| {
            let blocks = tiling.blocks(job).div_ceil(chip.multiprocessors) as f64;
            let idle = (SCHEDULERS as f64 / (blocks * (tiling.threads() / WARP) as f64)).max(1.0);
            let alone = if blocks == 1.0 { ALONE } else { 1.0 };
            let work = tiling.tile[0] * tiling.tile[1] * job.terms(0).next_multiple_of(tiling.depth);
            blocks * idle * alone * work as f64 / tiling.speed
        };
        *tilings.iter().filter(fits).min_by(|a, b| time(a).total_cmp(&time(b))).expect("the smallest fits every GPU")
    }

    pub(super) fn blocks(&self, job: &MatMul<'_>) -> usize {
        job.count() * job.rows.div_ceil(self.tile[0]) * job.columns.div_ceil(self.tile[1])
    }

    pub(super) fn threads(&self) -> usize {
        WARP * (self.tile[0] / self.warp[0]) * (self.tile[1] / self.warp[1])
    }

    /// Enough for slices that lie either way.
    fn shared_bytes(&self, size: usize) -> usize {
        let gap = if self.across == 0 { 4 } else { WIDEST_ACCESS / size };
        self.tile.iter().map(|lines| lines * self.depth + gap * self.depth.max(*lines)).sum::<usize>()
            * self.stages
            * size
    }

    pub(super) fn configure(&self, kernel: &mut Kernel, size: usize) {
        kernel.constant("TILE_ROWS", self.tile[0]).constant("TILE_COLUMNS", self.tile[1]);
        kernel.constant("WARP_ROWS", self.warp[0]).constant("WARP_COLUMNS", self.warp[1]);
        kernel.constant("ACROSS", self.across).flag("TENSOR_CORES", self.across == 0);
        kernel.constant("DEPTH", self.depth).constant("STAGES", self.stages).constant("RESIDENT", self.resident);
        kernel.share(self.shared_bytes(size));
    }
}
