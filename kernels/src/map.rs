//! Plans the launch of `map.cu`.

use twinpath_core::Result;
use twinpath_core::backend::Map;

use crate::expression::Expression;
use crate::kernel::{Kernel, Launch, WIDEST_ACCESS};

const THREADS: usize = 256;

/// A thread must move this much to fill the memory bus. More than that is slower.
const BYTES_PER_THREAD: usize = 32;

/// The one launch that a map takes.
pub fn plan(job: &Map<'_>) -> Result<Launch> {
    let expression = Expression::new(&job.evaluation, job.destination.address(), Some(job.strides))?;
    let is_long = expression.is_long();
    let width = expression.width(if is_long { 2 } else { WIDEST_ACCESS });
    let wanted = BYTES_PER_THREAD.div_ceil(width * expression.bytes_per_position());
    let unroll = if is_long { 1 } else { wanted.next_power_of_two().min(8) };

    let (positions, tile) = (expression.positions(), THREADS * unroll * width);
    let blocks = positions / tile + (positions % tile).div_ceil(THREADS);
    let (signature, words) = expression.split(width);
    let mut kernel = Kernel::evaluating("map", signature);
    kernel.constant("WIDTH", width).constant("UNROLL", unroll);
    Launch::new(kernel, blocks, THREADS, words)
}
