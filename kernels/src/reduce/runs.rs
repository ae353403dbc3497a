//! Plans a launch of `fold_runs.cu`.

use twinpath_core::Result;
use twinpath_core::backend::order::LANES;
use twinpath_core::backend::{self, Fold};

use super::level::{Level, total_size};
use crate::kernel::{Launch, WARP, kernel_file};

const THREADS: usize = 128;

/// Earlier totals keep only a few warps busy, so each needs many loads in flight.
const BYTES_IN_FLIGHT: usize = 256;

pub(super) fn plan(level: &Level<'_>) -> Result<Launch> {
    let ragged = level.job.segments.get(level.depth);
    let (group, packs): (usize, usize) =
        match ragged.map_or(level.columns.next_power_of_two(), |ragged| ragged.usual_len) {
            // A few rows are not worth a kernel for each length.
            _ if level.job.fold == Fold::Moments || (ragged.is_none() && level.rows <= THREADS) => (WARP, 8),
            ..=8 => (1, 8),
            lanes @ 16..=LANES => (lanes / 16, 16),
            256 => (WARP / 2, 8),
            _ => (WARP, 8),
        };
    let loads = if ragged.is_some() { 8 } else { (BYTES_IN_FLIGHT / total_size(level.job)).min(32) / 4 * 4 };
    let lists = ragged.map_or([0; 3], |ragged| {
        [ragged.cuts.address(), ragged.long_leaves.address(), if group == WARP { 0 } else { ragged.long_count }]
    });
    let terms = (level.depth == 0).then(|| level.terms(false).map(|terms| (terms, 1))).transpose()?;
    let (mut kernel, words) =
        level.kernel(kernel_file!("fold_runs"), &[level.earlier.unwrap_or(0), lists[0], lists[1], lists[2]], terms)?;
    kernel.constant("RAGGED", ragged.is_some()).constant("LONG", backend::Level::LONG);
    kernel.constant("GROUP", group).constant("PACKS", packs).constant("LOADS", loads);
    let threads = lists[2] * WARP + level.rows * level.leaves() * group;
    Launch::new(kernel, threads.div_ceil(THREADS), THREADS, words)
}
