//! Plans the launches of `reduce.cu`, `moments.cu` and `merge_moments.cu`.
//!
//! Each launch turns a row into one result for each of its leaves.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF, Moments};
use twinpath_core::backend::{Reduce, ReduceOp};

use crate::expression::{Expression, unsupported};
use crate::kernel::{Kernel, Launch, WARP, Words};

const THREADS: usize = 128;

/// The loads that a thread should have in flight. Earlier results keep only a few warps busy, so each needs more.
const BYTES_FOR_VALUES: usize = 64;
const BYTES_FOR_RESULTS: usize = 256;

/// The bytes of one result.
pub fn result_size(job: &Reduce<'_>) -> usize {
    if job.op == ReduceOp::Moments { size_of::<Moments>() } else { job.evaluation.dtype().size() }
}

/// Reduces the leaves of the expression.
pub fn plan_values(job: &Reduce<'_>, destination: usize) -> Result<Launch> {
    plan(job.op, Expression::new(&job.evaluation, destination, None)?, BYTES_FOR_VALUES)
}

/// Reduces the leaves of `count` earlier results.
pub fn plan_results(job: &Reduce<'_>, results: usize, count: usize, destination: usize) -> Result<Launch> {
    if job.op == ReduceOp::Moments {
        let words = Words::from_slice(&[count as u64, destination as u64, results as u64]);
        return Launch::new(Kernel::new("merge_moments"), count.div_ceil(LEAF), WARP, words);
    }
    plan_stored(job, results, count, destination)
}

/// Reduces the leaves of `count` values that lie side by side.
pub(crate) fn plan_stored(job: &Reduce<'_>, values: usize, count: usize, destination: usize) -> Result<Launch> {
    plan(job.op, Expression::row(values, job.evaluation.dtype(), &count, destination), BYTES_FOR_RESULTS)
}

fn plan(op: ReduceOp, expression: Expression<'_>, bytes_in_flight: usize) -> Result<Launch> {
    let (name, reduction) = match op {
        ReduceOp::Sum => ("reduce", Some("Sum")),
        ReduceOp::Min => ("reduce", Some("Min")),
        ReduceOp::Max => ("reduce", Some("Max")),
        ReduceOp::Moments => ("moments", None),
        other => return Err(unsupported(format_args!("{other:?}"))),
    };
    let width = expression.width(LANES / WARP);
    let packs = LANES / WARP / width;
    let wanted = bytes_in_flight.div_ceil(width * expression.bytes_per_position()).next_power_of_two();
    let unroll = if expression.is_long() { packs } else { wanted.clamp(packs, 16) };

    let blocks = expression.positions().div_ceil(LEAF).div_ceil(THREADS / WARP);
    let (signature, words) = expression.split(width);
    let mut kernel = Kernel::evaluating(name, signature);
    kernel.constant("WIDTH", width).constant("UNROLL", unroll);
    if let Some(reduction) = reduction {
        kernel.define("REDUCTION", reduction);
    }
    Launch::new(kernel, blocks, THREADS, words)
}
