//! Plans the first level of rows of equal length: `fold_along.cu` or `fold_down.cu`, and how its threads are laid out.

use twinpath_core::Result;
use twinpath_core::backend::order::LANES;
use twinpath_core::backend::{Evaluation, Input, Source};

use super::level::{Level, lane_size};
use super::turned;
use crate::kernel::{Launch, WARP, kernel_file};

/// The bytes that the memory system fetches together.
const CACHE_LINE: usize = 128;

/// Up to here a large GPU has room to spare, and it pays to spread the work over more threads.
const FEW_WARPS: usize = 4096;
const FEW_BLOCKS: usize = 128;

/// Enough rows for a thread each to fill a large GPU.
const MANY_ROWS: usize = 1 << 17;

/// The most bytes of lanes that a block can hand over in shared memory.
const SHARED_BYTES: usize = 32 << 10;

pub(super) fn plan(level: &Level<'_>) -> Result<Launch> {
    let Some(strides) = largest(&level.job.terms).map(|input| input.strides) else { return along(level) };
    let (kept, stride) = (level.job.kept, |axis: usize| strides[axis].unsigned_abs());
    let finest = (kept..strides.len()).rev().filter(|&axis| stride(axis) > 0).min_by_key(|&axis| stride(axis));
    match finest {
        // Its elements are then loaded once, and the threads of a warp share each of the other inputs'.
        None if level.rows >= WARP => down(level),
        Some(axis) if level.rows > 1 && (1..stride(axis)).contains(&stride(kept - 1)) => down(level),
        Some(axis) if stride(axis) < stride(strides.len() - 1) => {
            turned::plan(level, axis).unwrap_or_else(|| along(level))
        }
        _ => along(level),
    }
}

/// The first of the arrays that have the most elements.
pub(crate) fn largest<'a>(evaluation: &Evaluation<'a>) -> Option<&'a Input<'a>> {
    let arrays =
        evaluation.inputs.iter().filter(|input| matches!(input.source, Source::Array(_) | Source::Destination(_)));
    arrays.rev().max_by_key(|input| {
        evaluation
            .shape
            .iter()
            .zip(input.strides)
            .filter(|&(_, &stride)| stride != 0)
            .map(|(len, _)| len)
            .product::<usize>()
    })
}

/// The bytes that a term reads and shares with no other.
fn own_bytes(level: &Level<'_>) -> usize {
    let Evaluation { shape, inputs, .. } = level.job.terms;
    let is_own = |input: &&Input<'_>| input.strides.iter().zip(shape).all(|(&stride, &len)| stride != 0 || len == 1);
    inputs.iter().filter(is_own).map(|input| input.dtype.size()).sum()
}

/// How many packs a thread should have in flight.
fn packs_in_flight(level: &Level<'_>, width: usize, is_long: bool) -> usize {
    let bytes = width * own_bytes(level);
    match bytes {
        _ if is_long => 1,
        0 => 4,
        1..8 => 16,
        _ => (128 / bytes.next_power_of_two()).clamp(1, 8 + 8 * usize::from(level.job.terms.dtype().size() < 8)),
    }
}

fn along(level: &Level<'_>) -> Result<Launch> {
    const THREADS: usize = 128;
    let (terms, is_single) = (level.terms(false)?, level.rows == 1);
    let width = terms.width(LANES / WARP, true);
    // A single row needs no kernel for each length.
    let (lanes, steps) = match is_single {
        true => (LANES, WARP),
        false => (level.columns.min(LANES).next_power_of_two(), level.columns.div_ceil(LANES).next_power_of_two()),
    };
    let row_packs = lanes / width;
    // A thread reads a very short row alone: L1 serves its neighbouring loads, and nothing is shuffled.
    let group = match width {
        _ if is_single => WARP,
        1 if row_packs <= 8 => 1,
        1 => (row_packs / 2).min(WARP),
        _ => row_packs.min(WARP),
    };
    let packs = row_packs / group;
    let slots = (packs_in_flight(level, width, terms.is_long()) / packs).max(1);
    // Two rows at once halve the loads of what all rows share, but also the warps.
    let is_shared = |input: &Input<'_>| input.strides[..level.job.kept].iter().all(|&stride| stride == 0);
    let shares = !is_single && level.rows * level.leaves() > FEW_WARPS && level.job.terms.inputs.iter().any(is_shared);
    let unroll = steps.min(if shares { slots.div_ceil(2) } else { slots });
    // A row's lanes take registers too.
    let lane_bytes = lane_size(level.job) * if level.rounds() { packs * width } else { 1 };
    let rows = (slots / unroll).min(8).min((256 / lane_bytes).max(1));

    let tiles = level.rows.div_ceil(rows * WARP / group) * level.leaves();
    let has_partial_pack = is_single && level.job.terms.shape.len() == 2;
    let (mut kernel, words) = level.kernel(kernel_file!("fold_along"), &[tiles], Some((terms, width)))?;
    kernel.constant("WIDTH", width).constant("GROUP", group).constant("PACKS", packs).constant("ROWS", rows);
    kernel.constant("UNROLL", unroll).constant("ONE_ROUND", steps <= unroll).constant("PARTIAL_PACK", has_partial_pack);
    Launch::new(kernel, tiles.div_ceil(THREADS / WARP), THREADS, words)
}

fn down(level: &Level<'_>) -> Result<Launch> {
    let (terms, rows, columns) = (level.terms(true)?, level.rows, level.columns);
    let width = terms.width(LANES / WARP, false);
    let packs = if width == 1 { 2 } else { 1 };
    let slots = (packs_in_flight(level, width, terms.is_long()) / packs).max(1);
    let lanes = columns.min(LANES).next_power_of_two();
    let most_threads = (SHARED_BYTES / (packs * width * lane_size(level.job))).min(1024);
    // Tiles as narrow as a cache line give the most blocks. Unaligned ones need two to waste little.
    let stored = largest(&level.job.terms).map_or(4, |input| input.dtype.size());
    let full = (CACHE_LINE / (width * stored)).min(WARP);
    let is_wide = columns <= LANES || (!level.rounds() && rows >= MANY_ROWS * packs * width);
    let (across, deep) = if is_wide {
        let deep = if level.rounds() || rows < MANY_ROWS { (lanes / slots.max(4)).max(1) } else { 1 };
        (256 / deep, deep)
    } else {
        let across = rows.div_ceil(width * packs).min(full).next_power_of_two();
        let spreads = rows.div_ceil(across * packs * width) * level.leaves() <= FEW_BLOCKS;
        (across, if spreads { (most_threads / across).min(LANES) } else { (most_threads.min(512) / across).min(64) })
    };
    let own_lanes = if level.rounds() { lanes / deep } else { 1 };
    let steps = columns.div_ceil(own_lanes * deep).next_power_of_two();
    let unroll = (slots / own_lanes).clamp(1, steps);
    // Left to choose (0), the compiler saves registers by loading a deep tile's terms one after another. That
    // suits only a few rows.
    let is_light = own_bytes(level) <= 4 && !terms.is_long() && (lane_size(level.job) <= 4 || !level.rounds());
    let resident = if is_wide || across < full { 0 } else { 1 + usize::from(is_light && across * deep <= 512) };

    let (mut kernel, words) = level.kernel(kernel_file!("fold_down"), &[], Some((terms, width)))?;
    kernel.constant("WIDTH", width).constant("ACROSS", across).constant("PACKS", packs).constant("RESIDENT", resident);
    kernel.constant("OWN_LANES", own_lanes).constant("UNROLL", unroll).constant("ONE_ROUND", steps <= unroll);
    Launch::new(kernel, rows.div_ceil(across * packs * width) * level.leaves(), across * deep, words)
}
