//! Plans the launch of `count.cu`.

use std::num::NonZero;

use twinpath_core::Result;
use twinpath_core::backend::CountKeywords;
use twinpath_core::limits::MAX_GAP_BYTES;

use crate::kernel::{Chip, Kernel, Launch, MOST_THREADS, WARP, WIDEST_ACCESS, kernel_file};

const THREADS: usize = 256;

/// The counts that a block keeps in shared memory.
const KEPT: usize = 2048;

/// The bytes that a warp answers for at a time: 32 for each lane but the outer two.
const TILE: usize = 32 * (WARP - 2);

/// The shared memory of a warp's text and marks, of its walks, and of the rest of a block. The kernel checks the first two.
const TILE_BYTES: usize = 1200;
const STACK_BYTES: usize = 1024;
const BLOCK_BYTES: usize = 20 << 10;

/// Enough to keep a GPU busy to the end. Each block pays for clearing and adding its counts.
const WARPS: usize = 1 << 15;

/// Keeps a block's counts far below 32 bits: a keyword starts at most once at each byte.
const MOST_TILES_PER_WARP: usize = 1024;

/// Counts the whole job in one launch.
pub fn plan(job: &CountKeywords<'_>, chip: Chip) -> Result<Launch> {
    let (text, table, has_phrases) = (job.text.address(), job.table, job.table.phrases().is_some());
    let starts = if job.width.is_some() || table.has_alone { TILE } else { TILE / 2 };
    let warp_bytes = TILE_BYTES + starts * size_of::<u16>() + if has_phrases { STACK_BYTES } else { 0 };
    // One large block leaves most of the cache to the tree of phrases.
    let most_warps = if has_phrases { MOST_THREADS } else { THREADS } / WARP;
    let warps = most_warps.min(1 << ((chip.shared_bytes - BLOCK_BYTES) / warp_bytes).ilog2());
    let misalignment = (text + job.starts.start) % WIDEST_ACCESS;
    let tiles = (misalignment + job.starts.len()).div_ceil(TILE);
    let tiles_per_block = warps * tiles.div_ceil(WARPS).clamp(2, MOST_TILES_PER_WARP);

    let table_word = |index: usize| job.table_words.address() + index * size_of::<u32>();
    let wide = |words: &[usize]| words.iter().map(|&word| word as u64).collect::<crate::Words>();
    let mut words =
        wide(&[text, job.len, job.starts.start, job.starts.end, job.width.map_or(0, NonZero::get), job.phase]);
    words.extend(wide(&[0, table.pilots_at, table.characters_at, table.phrases_at].map(table_word)));
    words.extend([table.slots.into(), table.buckets.into(), table.seeds[0], table.seeds[1]]);
    words.extend(wide(&[
        table.longest,
        table.folds_case.into(),
        table.edges as usize,
        table.counts as usize,
        job.counts.address(),
    ]));
    words.extend([job.starts.start as i64 - misalignment as i64].map(i64::cast_unsigned));
    words.extend(wide(&[tiles, tiles_per_block]));

    let mut kernel = Kernel::new(kernel_file!("count"));
    kernel.constant("SLOTTED", job.width.is_some()).constant("KEPT", KEPT).constant("MAX_GAP", MAX_GAP_BYTES);
    kernel.constant("HAS_ALONE", table.has_alone).constant("HAS_PHRASES", has_phrases);
    kernel.constant("WARP_BYTES", warp_bytes).share(warps * warp_bytes);
    Launch::new(kernel, tiles.div_ceil(tiles_per_block), warps * WARP, words)
}
