//! Cutting rows into chunks that suit a device and its memory limit.

use std::ops::Range;

use twinpath_core::backend::ComputeBackend;
use twinpath_core::backend::order::LEAF;

use super::data::Rows;

/// The bytes that a chunk copies either way. The most still stays in the cache of the core that fills it.
const COPIED_BYTES: Range<usize> = 512 << 10..2 << 20;

/// Two for each thread that fills pinned memory. More threads only compete for the host's memory.
const MOST_BLOCKS_FOR_COPIES: usize = 24;

/// What a chunk may keep in a core's cache from one step to the next.
const CACHED_BYTES: usize = 512 << 10;

/// The rows of a chunk that is computed in place.
const ROWS_IN_PLACE: Range<usize> = 32 << 10..1 << 20;

/// The operations on all rows of such a chunk. An interruption waits for its end.
const MOST_STEPS_IN_PLACE: usize = 16 << 20;

/// A block for each thread, on any machine whose memory can feed them.
const MOST_BLOCKS_IN_PLACE: usize = 64;

/// Fewer rows go a chunk at a time, and the backend shares each operation among its threads if that pays.
const FEWEST_ROWS_SIDE_BY_SIDE: usize = 256 << 10;

/// The fewest rows in a chunk, where no reduction needs a whole leaf.
const GRAIN: usize = 64;

/// What a chunk needs.
pub(super) struct Demand {
    /// The bytes that a row takes in a block.
    pub(super) held_per_row: usize,
    /// The bytes of a block that do not depend on its rows.
    pub(super) held_besides: usize,
    /// The bytes that a row copies, in the direction that has more.
    pub(super) copied_per_row: usize,
    /// Whether chunks must start where leaves do.
    pub(super) has_leaves: bool,
    /// The operations on a row.
    pub(super) steps: usize,
}

pub(super) struct Chunks {
    pub(super) ranges: Vec<Range<usize>>,
    /// The rows of the longest.
    pub(super) most_rows: usize,
    /// How many may be under way at once.
    pub(super) blocks: usize,
}

/// There is at least one row.
pub(super) fn cut(backend: &dyn ComputeBackend, rows: &Rows<'_>, demand: &Demand) -> Chunks {
    let (len, in_place) = (rows.len(), backend.shares_host_memory());
    let (wanted_rows, wanted_blocks) = if !in_place {
        let per_row = demand.copied_per_row.max(1);
        let bytes = (len.saturating_mul(per_row) / MOST_BLOCKS_FOR_COPIES).clamp(COPIED_BYTES.start, COPIED_BYTES.end);
        // Each block has pinned memory too, so there are fewer where even a leaf of rows is large.
        let blocks = MOST_BLOCKS_FOR_COPIES * COPIED_BYTES.end / (LEAF * per_row);
        (bytes / per_row, blocks.clamp(4, MOST_BLOCKS_FOR_COPIES))
    } else if len < FEWEST_ROWS_SIDE_BY_SIDE {
        (len.next_multiple_of(LEAF).min(8 * CACHED_BYTES / demand.held_per_row.max(1)), 1)
    } else {
        let share = (len / MOST_BLOCKS_IN_PLACE)
            .min(MOST_STEPS_IN_PLACE / demand.steps.max(1))
            .clamp(ROWS_IN_PLACE.start, ROWS_IN_PLACE.end);
        (CACHED_BYTES.checked_div(demand.held_per_row).map_or(share, |cached| cached.min(share)), MOST_BLOCKS_IN_PLACE)
    };

    // Half of what the limit leaves, so that other work can go on.
    let ledger = backend.ledger();
    let spare = ledger.limit().map_or(u64::MAX, |limit| limit.saturating_sub(ledger.in_use()));
    let budget = usize::try_from(spare / 2).unwrap_or(usize::MAX);
    // Four blocks keep the steps overlapping, so the chunks shrink before there are fewer.
    let affordable =
        (budget / wanted_blocks.min(4)).saturating_sub(demand.held_besides).checked_div(demand.held_per_row);
    let grain = if demand.has_leaves { LEAF } else { GRAIN };
    let most_rows = (wanted_rows.max(LEAF).min(affordable.unwrap_or(usize::MAX)) / grain).max(1) * grain;
    // Every chunk copies as much as the longest, so they are made even.
    let most_rows = len.div_ceil(len.div_ceil(most_rows)).next_multiple_of(grain);

    let end_of = |start: usize| {
        let end = len.min(start + most_rows);
        match rows.batch_end(start) {
            batch_end if !in_place || end <= batch_end => end,
            batch_end if !demand.has_leaves => batch_end,
            // The leaf that crosses a batch's end is a chunk of its own, and the only one that is copied.
            batch_end => (batch_end / LEAF * LEAF).max(len.min(start + LEAF)),
        }
    };
    let next = |start: usize| (start < len).then(|| start..end_of(start));
    let ranges: Vec<_> = std::iter::successors(next(0), |last| next(last.end)).collect();
    let block_bytes = most_rows * demand.held_per_row + demand.held_besides;
    let blocks = wanted_blocks.min(ranges.len()).min(budget / block_bytes.max(1)).max(1);
    Chunks { ranges, most_rows, blocks }
}
