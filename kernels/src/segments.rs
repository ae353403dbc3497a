//! Plans the launches of `segments.cu` and `ragged.cu`, one for each level of leaves.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF};
use twinpath_core::backend::{Level, ReduceSegments, SegmentOp, Segmentation};

use crate::expression::unsupported;
use crate::kernel::{Kernel, Launch, WARP};
use crate::rows::Pass;

const RAGGED_THREADS: usize = 128;

/// The size of `Ranked` in `segments.cuh`.
const RANKED_BYTES: usize = 16;

/// For each level but the last, the bytes of the totals that it leaves for the next.
pub fn scratch_bytes(job: &ReduceSegments<'_>) -> Vec<usize> {
    match job.segmentation {
        Segmentation::Equal { len, .. } => {
            let leaves = std::iter::successors(Some(len), |terms| Some(terms.div_ceil(LEAF))).skip(1);
            leaves.take_while(|&leaves| leaves > 1).map(|leaves| job.count * leaves * total_size(job)).collect()
        }
        Segmentation::Ragged { levels: [lower @ .., _], .. } => {
            lower.iter().map(|level| level.leaves * total_size(job)).collect()
        }
        _ => Vec::new(),
    }
}

/// The launch for one level, given the addresses of the [scratch](scratch_bytes) of all.
pub fn plan(job: &ReduceSegments<'_>, level: usize, scratch: &[usize]) -> Result<Launch> {
    let (is_first, is_last) = (level == 0, level == scratch.len());
    let (source, stride) = if is_first { (job.values.address(), job.stride) } else { (scratch[level - 1], 1) };
    let destination = if is_last { job.destination.address() } else { scratch[level] };
    let reduction = match job.op {
        SegmentOp::Sum | SegmentOp::Mean => "Sum",
        SegmentOp::Min | SegmentOp::ArgMin => "Min",
        SegmentOp::Max | SegmentOp::ArgMax => "Max",
        other => return Err(unsupported(format_args!("{other:?}"))),
    };
    let kernel_named = |name| {
        let mut kernel = Kernel::new(name);
        kernel
            .alias("Element", if is_first { job.values_dtype } else { job.dtype })
            .alias("Value", job.dtype)
            .alias("Output", job.empty.dtype())
            .define("REDUCTION", reduction)
            .constant("RANKED", is_ranked(job))
            .constant("MEAN", is_last && job.op == SegmentOp::Mean)
            .constant("FIRST_LEVEL", is_first)
            .constant("LAST_LEVEL", is_last);
        kernel
    };
    match job.segmentation {
        Segmentation::Equal { len, pitch } => {
            let columns = (0..level).fold(len, |terms, _| terms.div_ceil(LEAF));
            let pass = Pass {
                matrix: source,
                stored_size: if is_first { job.values_dtype.size() } else { total_size(job) },
                rows: job.count,
                columns,
                row_stride: if is_first { pitch } else { columns as isize },
                column_stride: stride,
                vector: None,
                value_size: job.dtype.size().max(size_of::<u32>()),
                total_size: total_size(job),
                terms: len,
                destination,
            };
            pass.plan(kernel_named("segments"))
        }
        Segmentation::Ragged { offsets, levels } => {
            let Level { cuts, leaves, usual_len, long_leaves, long_count, .. } = levels[level];
            let (group, packs) = team_for(usual_len);
            let listed = if group == WARP { 0 } else { long_count };
            let mut kernel = kernel_named("ragged");
            kernel.constant("UNIT_STRIDE", stride == 1).constant("GROUP", group).constant("PACKS", packs);
            kernel.constant("LONG", Level::LONG);
            let words = [source, stride as usize, cuts.address(), leaves, offsets.address(), destination];
            let words = words.into_iter().chain([long_leaves.address(), listed]).map(|word| word as u64).collect();
            Launch::new(kernel, (listed * WARP + leaves * group).div_ceil(RAGGED_THREADS), RAGGED_THREADS, words)
        }
        _ => Err(unsupported("such segments")),
    }
}

/// The threads that share a leaf, and the loads of each, such that one round covers the usual length.
fn team_for(usual_len: usize) -> (usize, usize) {
    match usual_len {
        ..=8 => (1, 8),
        lanes @ 16..=LANES => (lanes / 16, 16),
        256 => (WARP / 2, 8),
        _ => (WARP, 8),
    }
}

fn is_ranked(job: &ReduceSegments<'_>) -> bool {
    matches!(job.op, SegmentOp::ArgMin | SegmentOp::ArgMax)
}

fn total_size(job: &ReduceSegments<'_>) -> usize {
    if is_ranked(job) { RANKED_BYTES } else { job.dtype.size() }
}
