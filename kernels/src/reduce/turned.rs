//! Plans the first level of rows whose terms run across their memory: `fold_turned.cu` or `fold_skewed.cu`.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF};

use super::level::{Level, lane_size};
use crate::kernel::{Launch, WARP, kernel_file};

/// From this length on, lines are not turned in shared memory.
const LONG_LINE: usize = 1500;

/// A warp that takes shorter lines as they are still reads each cache line in a few loads.
const SHORTEST_LINE: usize = 5;

/// Shorter rows keep their cache lines in L1, and would leave most of a warp idle.
const SHORTEST_ROW: usize = 128;

const TURNED_THREADS: usize = 256;
const SKEWED_THREADS: usize = 1024;

/// The loads that a thread has in flight. Short lines take half, as their blocks are small and many.
const LOADS: usize = 16;

const SHARED_BYTES: usize = 32 << 10;

/// Windows are cut until there are about so many blocks. Each costs a leaf more to read.
const WANTED_BLOCKS: usize = 384;

/// 32-bit offsets have room for a block to run this far past the last term.
const LONGEST_WINDOW: usize = 1 << 19;

/// Memory runs along the folded axis `turn`, which is not the last. `None` if neither kernel would gain.
pub(super) fn plan(level: &Level<'_>, turn: usize) -> Option<Result<Launch>> {
    let line: usize = level.job.terms.shape[turn + 1..].iter().product();
    let capacity = SHARED_BYTES / level.job.terms.dtype().size();
    match line {
        _ if level.columns < SHORTEST_ROW || line < SHORTEST_LINE => None,
        _ if line >= LONG_LINE => Some(skewed(level, turn, line)),
        _ => (capacity >= LEAF).then(|| turned(level, turn, line, capacity)),
    }
}

fn turned(level: &Level<'_>, turn: usize, line: usize, capacity: usize) -> Result<Launch> {
    let (terms, leaf) = (level.terms(false)?, level.columns.min(LEAF));
    let (batch, unroll) = (capacity / leaf, if terms.is_long() { 1 } else { LOADS / 2 });
    let lines = (batch * leaf).div_ceil(line) + 1;
    let own = [batch, line, lines];
    let (mut kernel, words) = level.kernel(kernel_file!("fold_turned"), &own, Some((terms, 1)))?;
    kernel.constant("TURN", turn).constant("CAPACITY", capacity).constant("UNROLL", unroll);
    Launch::new(kernel, (level.rows * level.leaves()).div_ceil(batch), TURNED_THREADS, words)
}

fn skewed(level: &Level<'_>, turn: usize, line: usize) -> Result<Launch> {
    let (terms, lines) = (level.terms(false)?, level.columns / line);
    let room = 1 << (SHARED_BYTES / LANES / lane_size(level.job)).ilog2();
    let across = lines.next_power_of_two().min(WARP).min(room);
    let threads = (across * LANES).min(SKEWED_THREADS);
    let own_lanes = across * LANES / threads;
    let unroll = if terms.is_long() { 1 } else { (LOADS / own_lanes).max(1) };
    let bands = lines.div_ceil(across);
    let wanted = (WANTED_BLOCKS * SKEWED_THREADS / threads / (level.rows * bands)).max(1);
    let window = line.div_ceil(wanted).next_multiple_of(LEAF).min(LONGEST_WINDOW);
    let windows = line.div_ceil(window);
    let (mut kernel, words) =
        level.kernel(kernel_file!("fold_skewed"), &[line, window, bands, windows], Some((terms, 1)))?;
    kernel.constant("ACROSS", across).constant("UNROLL", unroll).constant("TURN", turn);
    Launch::new(kernel, level.rows * bands * windows, threads, words)
}
