//! Plans a launch of the kernels of `rows.cuh`: which of them, and how threads are laid over the matrix.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF};

use crate::kernel::{Kernel, Launch, WARP, WIDEST_ACCESS, Words};

/// The bytes that the memory system fetches together.
const CACHE_LINE: usize = 128;

/// Up to here a large GPU has room to spare, and it pays to spread the work over more threads.
const FEW_WARPS: usize = 4096;
const FEW_BLOCKS: usize = 128;

/// The most bytes of lanes that a thread of a block of 1,024 can hand over in shared memory.
const SHARED_PER_THREAD: usize = 32;

/// One level of leaves. It gives a result for each row and leaf, with a row's results side by side.
pub(crate) struct Pass {
    pub(crate) matrix: usize,
    pub(crate) stored_size: usize,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: isize,
    pub(crate) column_stride: isize,
    pub(crate) vector: Option<usize>,
    /// The size of the type of the arithmetic, and at least that of a register.
    pub(crate) value_size: usize,
    /// The size of a lane.
    pub(crate) total_size: usize,
    /// The columns of the first level.
    pub(crate) terms: usize,
    pub(crate) destination: usize,
}

struct Grid {
    threads: usize,
    tile_rows: usize,
    tiles_per_block: usize,
}

impl Pass {
    pub(crate) fn plan(&self, mut kernel: Kernel) -> Result<Launch> {
        let along_rows = self.rows == 1
            || self.columns == 1
            || self.row_stride == 0
            || (self.column_stride != 0 && self.column_stride.unsigned_abs() <= self.row_stride.unsigned_abs());
        let [(len, stride), (other_len, other_stride)] = match along_rows {
            true => [(self.columns, self.column_stride), (self.rows, self.row_stride)],
            false => [(self.rows, self.row_stride), (self.columns, self.column_stride)],
        };
        let widest = WIDEST_ACCESS / self.stored_size.max(self.value_size);
        let packs_fit = stride == 1
            && len.is_multiple_of(widest)
            && (other_len == 1 || other_stride.unsigned_abs().is_multiple_of(widest))
            && self.matrix.is_multiple_of(widest * self.stored_size)
            && (!along_rows || self.vector.is_none_or(|vector| vector.is_multiple_of(widest * self.value_size)));
        let width = if packs_fit { widest } else { 1 };

        kernel
            .define("ALONG_ROWS", if along_rows { "1" } else { "0" })
            .constant("HAS_VECTOR", self.vector.is_some())
            .constant("UNIT_STRIDE", stride == 1)
            .constant("WIDTH", width)
            .constant("STREAMED", width > 1)
            .constant("ONE_ROUND", self.columns <= LANES);
        let grid = if along_rows {
            self.lay_along_rows(&mut kernel, width)
        } else {
            self.lay_down_columns(&mut kernel, width)
        };

        let (tiles, leaves) = (self.rows.div_ceil(grid.tile_rows), self.columns.div_ceil(LEAF));
        let words = [self.matrix, self.vector.unwrap_or(0), self.destination, self.rows, self.columns]
            .into_iter()
            .chain([self.row_stride as usize, self.column_stride as usize, tiles, leaves, self.terms]);
        let words: Words = words.map(|word| word as u64).collect();
        Launch::new(kernel, (tiles * leaves).div_ceil(grid.tiles_per_block), grid.threads, words)
    }

    /// The lanes that a row's terms reach.
    fn lanes(&self) -> usize {
        self.columns.min(LANES).next_power_of_two()
    }

    /// How many loads of the matrix a thread should have in flight.
    fn loads(&self, width: usize) -> usize {
        if width * self.stored_size == WIDEST_ACCESS || self.value_size == 8 { 8 } else { 16 }
    }

    fn lay_along_rows(&self, kernel: &mut Kernel, width: usize) -> Grid {
        let threads = 128;
        let row_packs = self.lanes() / width;
        // A thread reads a very short row alone: L1 serves its neighbouring loads, and nothing is shuffled.
        let group = match width {
            1 if row_packs <= 8 => 1,
            1 => (row_packs / 2).min(WARP),
            _ => row_packs.min(WARP),
        };
        let packs = row_packs / group;
        let slots = (self.loads(width) / packs).max(1);
        // Two rows at once halve the loads of the vector, but also the warps.
        let deepest = if self.rows * self.columns.div_ceil(LEAF) <= FEW_WARPS { slots } else { slots.div_ceil(2) };
        let unroll = self.columns.div_ceil(LANES).next_power_of_two().min(deepest);
        let rows = (slots / unroll).min(8);
        kernel.constant("GROUP", group).constant("PACKS", packs).constant("ROWS", rows).constant("UNROLL", unroll);
        Grid { threads, tile_rows: rows * WARP / group, tiles_per_block: threads / WARP }
    }

    fn lay_down_columns(&self, kernel: &mut Kernel, width: usize) -> Grid {
        let packs = if width == 1 { 2 } else { 1 };
        let slots = self.loads(width) / packs;
        let (across, deep) = if self.columns <= LANES {
            let deep = (self.lanes() / slots).max(1);
            (256 / deep, deep)
        } else {
            // Tiles as narrow as a cache line give the most blocks. Unaligned ones need two to waste little.
            let full = (CACHE_LINE / (width * self.stored_size)).min(WARP);
            let across = self.rows.div_ceil(width * packs).min(full).next_power_of_two();
            let blocks = self.rows.div_ceil(across * packs * width) * self.columns.div_ceil(LEAF);
            let spreads = blocks <= FEW_BLOCKS && packs * width * self.total_size <= SHARED_PER_THREAD;
            (across, if spreads { (1024 / across).min(LANES) } else { (512 / across).min(64) })
        };
        let own_lanes = self.lanes() / deep;
        let unroll = if self.columns <= LANES { 1 } else { (slots / own_lanes).max(1) };
        kernel
            .constant("ACROSS", across)
            .constant("PACKS", packs)
            .constant("OWN_LANES", own_lanes)
            .constant("UNROLL", unroll);
        Grid { threads: across * deep, tile_rows: across * packs * width, tiles_per_block: 1 }
    }
}
