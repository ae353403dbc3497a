//! Plans the first level of a reduction whose input lies across its order, as a transposed matrix does.
//!
//! A warp that walked such a leaf would use one element of each cache line. So `tiled_map.cu` stores a slab of rows
//! in C order, and the slab's leaves are reduced from there. A row is all positions with one index on the first axis.

use smallvec::SmallVec;
use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{Input, Reduce, Source};

use crate::kernel::Launch;
use crate::{map, reduce};

/// Slabs that fit the L2 cache are slower, for their many launches, and larger ones gain little.
const MOST_BYTES: usize = 64 << 20;

/// With fewer positions or columns, the caches hold a line until it is used again.
const FEWEST_POSITIONS: usize = 1 << 22;
const FEWEST_COLUMNS: usize = 48;

/// Enough rows to use whole cache lines, and the fewest that still gain.
const WANTED_ROWS: usize = 32;
const FEWEST_ROWS: usize = 8;

/// How a job is cut.
pub struct Slabs<'a> {
    job: &'a Reduce<'a>,
    /// The positions in a row, and the rows in a slab.
    row: usize,
    rows: usize,
}

/// Work for the stream.
#[expect(clippy::large_enum_variant, reason = "each is run as soon as it is made")]
pub enum Step {
    /// A kernel.
    Launch(Launch),
    /// A copy between ranges of the scratch memory that do not overlap.
    #[expect(missing_docs, reason = "the names say it all")]
    Copy { destination: usize, source: usize, bytes: usize },
}

impl<'a> Slabs<'a> {
    /// `None` if the job is better reduced directly.
    pub fn new(job: &'a Reduce<'a>) -> Option<Self> {
        let (evaluation, axis) = (&job.evaluation, map::crossing_axis(&job.evaluation)?);
        // A coordinate has no address to move from slab to slab.
        let is_movable = |input: &Input<'_>| matches!(input.source, Source::Array(_)) || input.strides[0] == 0;
        let columns: usize = evaluation.shape[axis + 1..].iter().product();
        if evaluation.positions() < FEWEST_POSITIONS
            || columns < FEWEST_COLUMNS
            || !evaluation.inputs.iter().all(is_movable)
        {
            return None;
        }
        let (all_rows, row) = (evaluation.shape[0], evaluation.positions() / evaluation.shape[0]);
        let rows = match MOST_BYTES / evaluation.dtype().size() / row {
            most if most >= all_rows => all_rows,
            most if most >= WANTED_ROWS => most - most % WANTED_ROWS,
            most if most >= FEWEST_ROWS => most - most % FEWEST_ROWS,
            most if most > 0 && axis > 0 => most,
            _ => return None,
        };
        Some(Self { job, row, rows })
    }

    /// Room for a slab, and for the start of a leaf that the one before it left.
    pub fn scratch_bytes(&self) -> usize {
        (self.rows * self.row + LEAF) * self.job.evaluation.dtype().size()
    }

    /// Gives `run` the steps that write what [`reduce::plan_values`] would.
    pub fn plan(&self, scratch: usize, destination: usize, mut run: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let (all_rows, size) = (self.job.evaluation.shape[0], self.job.evaluation.dtype().size());
        for first in (0..all_rows).step_by(self.rows) {
            let (before, rows) = (first * self.row, self.rows.min(all_rows - first));
            run(Step::Launch(self.store(first, rows, scratch + before % LEAF * size)?))?;
            let stored = before % LEAF + rows * self.row;
            let left = if first + rows < all_rows { stored % LEAF } else { 0 };
            let results = destination + before / LEAF * reduce::result_size(self.job);
            run(Step::Launch(reduce::plan_stored(self.job, scratch, stored - left, results)?))?;
            if left > 0 {
                run(Step::Copy { destination: scratch, source: scratch + (stored - left) * size, bytes: left * size })?;
            }
        }
        Ok(())
    }

    /// Stores so many rows, from `first` on, in C order.
    fn store(&self, first: usize, rows: usize, destination: usize) -> Result<Launch> {
        let (mut evaluation, mut inputs) = (self.job.evaluation, self.job.evaluation.inputs.to_vec());
        for input in &mut inputs {
            if let Source::Array(place) = &mut input.source {
                place.byte_offset += first as isize * input.strides[0] * input.dtype.size() as isize;
            }
        }
        let mut shape = SmallVec::<[_; 4]>::from_slice(evaluation.shape);
        shape[0] = rows;
        let strides: SmallVec<[_; 4]> =
            (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize).collect();
        (evaluation.shape, evaluation.inputs) = (&shape, &inputs);
        map::plan_into(evaluation, destination, &strides)
    }
}
