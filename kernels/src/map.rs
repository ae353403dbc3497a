//! Plans the launch of `map.cu`, or of `tiled_map.cu` if an input lies across the destination.

use smallvec::SmallVec;
use twinpath_core::Result;
use twinpath_core::backend::{Evaluation, Input, Map, Source};

use crate::expression::Expression;
use crate::kernel::{Kernel, Launch, WARP, WIDEST_ACCESS, Words, kernel_file};

const THREADS: usize = 256;

/// A thread must move this much to fill the memory bus. More than that is slower.
const BYTES_PER_THREAD: usize = 32;

/// The positions in a tile, and the most of them down one column.
const TILE: usize = 64 * 64;
const TILE_ROWS: usize = 64;
const TILE_THREADS: usize = 512;

/// With fewer columns, the rows that a warp takes are neighbours in every array anyway.
const FEWEST_TILED_COLUMNS: usize = 16;

/// The one launch that a map takes.
pub fn plan(job: &Map<'_>) -> Result<Launch> {
    match crossing_axis(&job.evaluation) {
        Some(axis) => plan_tiles(job, axis),
        None => plan_runs(job),
    }
}

/// An axis other than the last along which some input's memory runs, if tiles over the two would be worth it.
fn crossing_axis(evaluation: &Evaluation<'_>) -> Option<usize> {
    let (&columns, others) = evaluation.shape.split_last()?;
    let axis = evaluation.inputs.iter().find_map(finer_axis)?;
    (columns >= FEWEST_TILED_COLUMNS && others[axis] * columns >= TILE / 4).then_some(axis)
}

fn finer_axis(input: &Input<'_>) -> Option<usize> {
    let (last, others) = input.strides.split_last().filter(|_| matches!(input.source, Source::Array(_)))?;
    let is_finer = |&axis: &usize| (1..last.unsigned_abs()).contains(&others[axis].unsigned_abs());
    (0..others.len()).filter(is_finer).min_by_key(|&axis| others[axis].unsigned_abs())
}

fn plan_tiles(job: &Map<'_>, axis: usize) -> Result<Launch> {
    fn moved<T: Copy>(values: &[T], axis: usize) -> SmallVec<[T; 4]> {
        let mut moved = SmallVec::from_slice(values);
        moved[axis..values.len() - 1].rotate_left(1);
        moved
    }
    // The order of a map is free, so the crossing axis becomes the second-last.
    let (mut evaluation, mut inputs) = (job.evaluation, job.evaluation.inputs.to_vec());
    let (shape, strides) = (moved(evaluation.shape, axis), moved(job.strides, axis));
    let input_strides: Vec<_> = inputs.iter().map(|input| moved(input.strides, axis)).collect();
    inputs.iter_mut().zip(&input_strides).for_each(|(input, strides)| input.strides = strides);
    (evaluation.shape, evaluation.inputs) = (&shape, &inputs);
    let expression = Expression::new(&evaluation, Some((job.destination.address(), &strides)))?;

    let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
    // The widest elements would overflow shared memory.
    let shrink = evaluation.dtype().size().div_ceil(8);
    let (tile, threads) = (TILE / shrink, TILE_THREADS / shrink);
    let tile_rows = rows.next_power_of_two().clamp(2, TILE_ROWS);
    // If some inputs run along the rows, a warp covers a patch that suits both kinds.
    let runs_along = |input: &Input<'_>| {
        let [.., down, along] = *input.strides else { return false };
        !matches!(input.source, Source::Offset) && (1..down.unsigned_abs()).contains(&along.unsigned_abs())
    };
    let down = tile_rows.min(if inputs.iter().any(runs_along) { 8 } else { WARP });
    let unroll = if expression.is_long() { 1 } else { (tile / threads / inputs.len().next_power_of_two()).max(1) };

    let blocks =
        evaluation.positions() / (rows * columns) * rows.div_ceil(tile_rows) * columns.div_ceil(tile / tile_rows);
    let mut words = Words::new();
    let mut kernel = Kernel::evaluating(kernel_file!("tiled_map"), expression.pass(1, &mut words));
    kernel.constant("TILE_ROWS", tile_rows).constant("TILE_COLUMNS", tile / tile_rows);
    kernel.constant("DOWN", down).constant("UNROLL", unroll);
    Launch::new(kernel, blocks, threads, words)
}

fn plan_runs(job: &Map<'_>) -> Result<Launch> {
    let expression = Expression::new(&job.evaluation, Some((job.destination.address(), job.strides)))?;
    let is_long = expression.is_long();
    let width = expression.width(if is_long { 2 } else { WIDEST_ACCESS }, true);
    let wanted = BYTES_PER_THREAD.div_ceil(width * expression.bytes_per_position());
    let unroll = if is_long { 1 } else { wanted.next_power_of_two().min(8) };

    let (positions, tile) = (expression.positions(), THREADS * unroll * width);
    let blocks = positions / tile + (positions % tile).div_ceil(THREADS);
    let mut words = Words::new();
    let mut kernel = Kernel::evaluating(kernel_file!("map"), expression.pass(width, &mut words));
    kernel.start_early().constant("WIDTH", width).constant("UNROLL", unroll);
    Launch::new(kernel, blocks, THREADS, words)
}
