//! Plans the launch of `scatter.cu`.

use twinpath_core::Result;
use twinpath_core::backend::{Combine, Scatter};

use crate::expression::Expression;
use crate::kernel::{Chip, Kernel, Launch, Words, kernel_file};

const THREADS: usize = 512;

/// The positions that a thread has in flight.
const IN_FLIGHT: usize = 4;

/// The most bytes of bins that a block copies, and the positions that it must take for each bin to gain by that.
const COPY_BYTES: usize = 48 << 10;
const POSITIONS_PER_BIN: usize = 4;

/// The blocks with a copy that each multiprocessor gets.
const WAVE: usize = 8;

/// The one launch that a scatter takes.
pub fn plan(job: &Scatter<'_>, chip: Chip) -> Result<Launch> {
    let (offsets, values) = (Expression::new(&job.offsets, None)?, Expression::new(&job.values, None)?);
    let (positions, (cell, cells)) = (offsets.positions(), job.cells());
    let width = [4, 2]
        .into_iter()
        .find(|&width| [&offsets, &values].iter().all(|side| side.width(width, false) == width))
        .unwrap_or(1);
    let unroll = if offsets.is_long() || values.is_long() { 1 } else { IN_FLIGHT / width };
    let (tiles, bytes) = (positions.div_ceil(THREADS * unroll * width), job.bins.saturating_mul(cells * cell.size()));
    let has_copy = bytes <= COPY_BYTES && positions >= POSITIONS_PER_BIN * job.bins;
    let blocks = if has_copy {
        tiles.min(WAVE * chip.multiprocessors).min(positions / POSITIONS_PER_BIN / job.bins)
    } else {
        tiles
    };

    let (name, scales, base) = match job.combine {
        Combine::Add => ("Combine::ADD", 0, 0.0),
        Combine::Max => ("Combine::MAX", 0, 0.0),
        Combine::FixedPoint { scales, base } => ("Combine::FIXED_POINT", scales.address(), base),
    };
    let mut words =
        Words::from_slice(&[job.destination.address() as u64, job.bins as u64, scales as u64, base.to_bits()]);
    let mut kernel = Kernel::evaluating(kernel_file!("scatter"), offsets.pass(width, &mut words));
    kernel.finish_with(values.pass(width, &mut words));
    kernel.start_early().define("COMBINE", name).alias("Cell", cell).constant("CELLS", cells);
    kernel.constant("WIDTH", width).constant("UNROLL", unroll).constant("HAS_COPY", has_copy);
    kernel.share(if has_copy { bytes } else { 0 });
    Launch::new(kernel, blocks, THREADS, words)
}
