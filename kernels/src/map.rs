//! Plans the launch of `map.cu`; of `tiled_map.cu` if an input lies across the destination; or of `shifted_map.cu`.

use smallvec::SmallVec;
use twinpath_core::Result;
use twinpath_core::backend::{Evaluation, Input, Map, Source};

use crate::expression::Expression;
use crate::kernel::{Kernel, Launch, WARP, WIDEST_ACCESS, Words, kernel_file};

const THREADS: usize = 256;

/// A thread must move this much to fill the memory bus. More than that is slower.
const BYTES_PER_THREAD: usize = 32;

/// An interpolation in a plane has this many.
const MANY_LOOK_UPS: usize = 4;

/// Work of this cost hides behind the memory.
const CHEAP: usize = 16;

/// Fewer positions need all the threads that they can have, and would not repay a slower compile.
const FEWEST_UNROLLED: usize = 1 << 21;

/// The greatest cost of a position that is unrolled, and of all those of a thread.
const LONGEST_UNROLLED: usize = 256;
const MOST_COST: usize = 512;

/// The positions in a tile, and the most of them down one column.
const TILE: usize = 64 * 64;
const TILE_ROWS: usize = 64;
const TILE_THREADS: usize = 512;

/// With fewer columns, the rows that a warp takes are neighbours in every array anyway.
const FEWEST_TILED_COLUMNS: usize = 16;

/// The columns of a block that reads shifted views, and the most rows of its threads.
const SHIFTED_COLUMNS: usize = 64;
const SHIFTED_ROWS: usize = 8;

/// Fewer positions than this need all the threads that they can have.
const FEWEST_SHIFTED_POSITIONS: usize = 1 << 19;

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
    let mut expression = Expression::new(&job.evaluation, Some((job.destination.address(), job.strides)))?;
    if has_room_for_shifts(job.evaluation.shape) && expression.share_shifted_loads() {
        return plan_shifted(expression, job.evaluation.shape);
    }
    let (cost, is_large) = (expression.cost(), expression.positions() >= FEWEST_UNROLLED);
    let is_long = if is_large { cost > LONGEST_UNROLLED } else { expression.is_long() };
    // The look-ups of a warp touch the fewest cache lines if its positions are neighbours.
    let widest = match () {
        () if expression.look_ups() >= MANY_LOOK_UPS => 1,
        () if is_long => 2,
        () => WIDEST_ACCESS,
    };
    let width = expression.width(widest, true);
    // While a thread computes, none of its loads is in flight, so it must have had more.
    let bytes = if is_large && cost > CHEAP { 4 * BYTES_PER_THREAD } else { BYTES_PER_THREAD };
    let wanted = bytes.div_ceil(width * expression.bytes_per_position()).next_power_of_two();
    let unroll = if is_long { 1 } else { wanted.min(8).min(1 << (MOST_COST / (width * cost)).max(1).ilog2()) };

    let (positions, tile) = (expression.positions(), THREADS * unroll * width);
    let blocks = positions / tile + (positions % tile).div_ceil(THREADS);
    let mut words = Words::new();
    let mut kernel = Kernel::evaluating(kernel_file!("map"), expression.pass(width, &mut words));
    kernel.start_early().constant("WIDTH", width).constant("UNROLL", unroll);
    Launch::new(kernel, blocks, THREADS, words)
}

fn has_room_for_shifts(shape: &[usize]) -> bool {
    matches!(*shape, [.., rows, columns] if rows >= 2 * SHIFTED_ROWS && 2 * columns > SHIFTED_COLUMNS)
        && shape.iter().product::<usize>() >= FEWEST_SHIFTED_POSITIONS
}

fn plan_shifted(expression: Expression<'_>, shape: &[usize]) -> Result<Launch> {
    let (height, width) = (shape[shape.len() - 2], shape[shape.len() - 1]);
    let lines = THREADS / SHIFTED_COLUMNS;
    let rows = if expression.is_long() { SHIFTED_ROWS / 2 } else { SHIFTED_ROWS };
    let (planes, blocks_across) = (expression.positions() / (height * width), width.div_ceil(SHIFTED_COLUMNS));
    let (deep, runs) = (lines.min(1 << planes.ilog2()), height.div_ceil(rows));
    let blocks = blocks_across * (planes.next_multiple_of(deep) * runs).div_ceil(lines);
    let mut words = Words::from_slice(&[planes, height, width, blocks_across].map(|count| count as u64));
    let mut kernel = Kernel::evaluating(kernel_file!("shifted_map"), expression.pass(1, &mut words));
    kernel.start_early().constant("ROWS", rows).constant("ACROSS", SHIFTED_COLUMNS).constant("DEEP", deep);
    Launch::new(kernel, blocks, THREADS, words)
}
