//! Running graphs over host data that passes through a device in chunks.
//!
//! For twinpath's own crates, which lay out the chunks. The descriptors are built here, as only the core may.

use smallvec::SmallVec;

pub use crate::backend::pipeline::{Queue, Steps};
use crate::backend::{Block, Buffer, Input, Map, Pipeline, Place, Reduce, Source};
use crate::graph::{Graph, Reduction};
use crate::{DType, Device, Result};

/// The device memory that chunks pass through. Sizes are in bytes, and multiples of 8.
pub struct Blocks {
    /// How many chunks may be under way at once: at least one, and no more than there are.
    pub count: usize,
    /// The size of each.
    pub bytes: usize,
    /// Where a block's upload ends and its download starts.
    pub input_end: usize,
    /// Where its download ends.
    pub output_end: usize,
}

/// Takes `chunks` chunks through their steps, and waits for them.
///
/// # Safety
///
/// `input_end <= output_end <= bytes`, and the steps keep within their block.
pub unsafe fn run(device: &Device, chunks: usize, blocks: &Blocks, steps: &dyn Steps) -> Result<()> {
    let (backend, &Blocks { count, bytes, input_end, output_end }) = (device.backend(), blocks);
    let memory = backend.allocate(DType::U64, count * bytes / size_of::<u64>())?;
    let block =
        |index| Block { input: place(&memory, index * bytes), output: place(&memory, index * bytes + input_end) };
    let blocks: Vec<_> = (0..count).map(block).collect();
    let (input_bytes, output_bytes) =
        if backend.shares_host_memory() { (0, 0) } else { (input_end, output_end - input_end) };
    backend.run_pipeline(&Pipeline { chunks, blocks: &blocks, input_bytes, output_bytes, steps })
}

/// The place that lies this many bytes into a buffer.
pub fn place(buffer: &Buffer, byte_offset: usize) -> Place<'_> {
    Place { buffer, byte_offset: byte_offset as isize }
}

/// Runs of equal length that follow each other in memory, each to be reduced to one value.
pub struct Runs<'a> {
    /// The first value.
    pub values: Place<'a>,
    /// The type that they are stored in.
    pub stored: DType,
    /// The type that they are combined in.
    pub dtype: DType,
    /// The number of runs, which is not 0.
    pub count: usize,
    /// The values in each, which is not 0.
    pub len: usize,
}

impl Queue<'_> {
    /// Stores a graph's value for each of `rows` rows. `inputs` has a place for each of its leaves.
    ///
    /// # Safety
    ///
    /// Each place has `rows` elements of its type, where `rows` is not 0, and the destination overlaps no input.
    pub unsafe fn map<'p>(
        self,
        graph: &Graph<'_>,
        rows: usize,
        inputs: impl Iterator<Item = Place<'p>>,
        destination: Place<'p>,
    ) -> Result<()> {
        let input = |(place, (_, dtype))| Input { source: Source::Array(place), dtype, strides: &[1] };
        let inputs: SmallVec<[_; 8]> = inputs.zip(graph.slots()).map(input).collect();
        graph.with_evaluation(&[rows], &inputs, &[], |evaluation| {
            self.0.map(&Map { evaluation, destination, strides: &[1], is_fresh: false })
        })
    }

    /// Stores the result of each run. An extreme has the stored type, and a sum or a product the other.
    ///
    /// # Safety
    ///
    /// The values exist, their types suit `op`, and the destination has room for the results.
    pub unsafe fn reduce(self, op: Reduction, runs: &Runs<'_>, destination: Place<'_>) -> Result<()> {
        let &Runs { values, stored, dtype, count, len } = runs;
        let (fold, terms) = op.terms(Graph::slot(0, &[], stored).cast(dtype)?)?;
        let total_type = fold.total_type(terms.dtype());
        let is_extreme = matches!(op, Reduction::Min | Reduction::Max);
        let finish = Graph::slot(0, &[], total_type).cast(if is_extreme { stored } else { dtype })?;
        let values = Input { source: Source::Array(values), dtype: stored, strides: &[len as isize, 1] };
        let totals = Input { source: Source::Total, dtype: total_type, strides: &[0] };
        terms.with_evaluation(&[count, len], &[values], &[], |terms| {
            finish.with_evaluation(&[count], &[totals], &[], |evaluation| {
                let finish = Map { evaluation, destination, strides: &[1], is_fresh: false };
                self.0.reduce(&Reduce { fold, terms, kept: 1, segments: &[], finish })
            })
        })
    }
}
