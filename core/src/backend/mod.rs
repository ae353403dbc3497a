//! What a backend implements, and the pieces that help with it. Programs that only compute need none of this.

mod buffer;
mod characters;
mod cone;
mod convolve;
mod count;
mod evaluation;
mod fft;
#[doc(hidden)]
pub mod fork;
mod gather;
mod host;
mod info;
mod keyword_table;
mod map;
mod matmul;
mod memory;
pub mod order;
mod phrases;
pub(crate) mod pipeline;
mod reduce;
mod scan;
mod scatter;
mod select;
mod sort;
mod stopwatch;
#[doc(hidden)]
pub mod threads;
mod transfer;

use std::any::Any;

use self::pipeline::{Operations, Queue};
pub use buffer::{Buffer, Place, StridedPlace};
pub use characters::Characters;
pub use cone::{Pose, Project, Projection, Ray, Stack};
pub use convolve::{Convolve, VoxelBox};
pub use count::CountKeywords;
pub use evaluation::{Evaluation, Input, Source, Table};
pub use fft::{Fft, Form, Lines};
pub use gather::Gather;
pub use host::HostBuffer;
pub use info::{DeviceInfo, GpuInfo};
pub use keyword_table::KeywordTable;
pub use map::{Map, MapRows};
pub use matmul::{Accumulation, MatMul};
pub use memory::{ByteSize, MemoryLedger, MemoryUsage, Reservation};
pub(crate) use phrases::PhraseTree;
pub use phrases::Phrases;
pub use pipeline::{Block, Pipeline};
pub use reduce::{Level, Reduce};
pub use scan::Scan;
pub use scatter::{Combine, Scatter};
pub use select::Select;
pub use sort::{Ranking, Sort};
pub use stopwatch::Stopwatch;
pub use transfer::{Download, Handover, Upload};

pub use crate::ir::{BinaryOp, CompareOp, Composite, Fold, Function, Op, Step, UnaryOp};
use crate::{DType, Error, ErrorKind, Phase, Result};

/// A place where arrays live and operations run.
///
/// Work arrives validated: in bounds, well typed, never empty, and on buffers that this backend takes. Only this crate
/// can build the descriptors. A backend may queue work and return early, as long as the results are those of
/// running it in the order of the calls, and a buffer that is dropped outlives the work queued on it. What a
/// backend lacks, such as an [`Op`] or a [`DType`] added after it was written, it refuses as
/// [`Unsupported`](ErrorKind::Unsupported).
///
/// # Safety
///
/// Safe code relies on these:
/// - A method that returns `Ok` writes every element of its destination, with 0 or 1 for a bool.
/// - It reads and writes only the elements that its descriptor names, and passes a descriptor on only unchanged.
/// - It does not touch borrowed host memory after it returns, even with an error.
/// - It calls the steps of a [`Pipeline`] only as their documentation says.
/// - If [`shares_host_memory`](Self::shares_host_memory) is true, every buffer's address is a host pointer aligned
///   for its elements, and all work is finished when its method returns.
pub unsafe trait ComputeBackend: Any + Send + Sync {
    /// Describes the device.
    fn info(&self) -> DeviceInfo;

    /// Whether arrays are ordinary host memory. If so, host data is borrowed or moved in place of a copy, and
    /// the backend must accept buffers that it did not allocate.
    fn shares_host_memory(&self) -> bool {
        false
    }

    /// Whether this backend takes the buffers of `other` like its own, with the work of both in the order of the
    /// calls. Their arrays mix if both say so.
    fn mixes_with(&self, other: &dyn ComputeBackend) -> bool {
        self.shares_host_memory() && other.shares_host_memory()
    }

    /// The account of the memory that this backend holds.
    fn ledger(&self) -> &MemoryLedger;

    /// The clock that this backend counts its phases on.
    fn stopwatch(&self) -> &Stopwatch;

    /// Takes uninitialised memory for `len` elements, where `len` may be 0, and enters it in the ledger.
    fn allocate(&self, dtype: DType, len: usize) -> Result<Buffer>;

    /// Takes uninitialised host memory that transfers at full speed. Its address is a host pointer.
    fn allocate_pinned(&self, dtype: DType, len: usize) -> Result<Buffer> {
        Ok(HostBuffer::uninit(dtype, len)?.into_buffer(None))
    }

    /// The bytes held for reuse that no array occupies.
    fn pooled_bytes(&self) -> Result<u64> {
        Ok(0)
    }

    /// Gives the pooled memory back to the system, and from now on pools no more than the ledger's limit allows.
    fn trim(&self) -> Result<()> {
        Ok(())
    }

    /// Copies host memory to the device.
    fn upload(&self, job: Upload<'_>) -> Result<()>;

    /// Copies device memory to the host, after the work queued so far.
    fn download(&self, job: Download<'_>) -> Result<()>;

    /// Stores the value of an expression at every position.
    fn map(&self, job: &Map<'_>) -> Result<()>;

    /// Reduces each row of an expression to one result.
    fn reduce(&self, job: &Reduce<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "reductions"))
    }

    /// Whether [`map_rows`](Self::map_rows) takes this job. If not, it arrives as a [`reduce`](Self::reduce) for each
    /// fold and then a map, which give the same bits.
    fn holds_rows(&self, job: &MapRows<'_>) -> bool {
        let _ = job;
        false
    }

    /// Stores an expression that folds its own rows, while it holds each in fast memory.
    fn map_rows(&self, job: &MapRows<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "row programs"))
    }

    /// Copies the slices that some indices name.
    fn gather(&self, job: &Gather<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "gathers"))
    }

    /// Stores the running totals of rows.
    fn scan(&self, job: &Scan<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "scans"))
    }

    /// Stores the values under a mask.
    fn select(&self, job: &Select<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "selections"))
    }

    /// Sorts rows.
    fn sort(&self, job: &Sort<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "sorts"))
    }

    /// Combines values into the bins that they name.
    fn scatter(&self, job: &Scatter<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "scatters"))
    }

    /// Whether products of this type should come with no fixed order, since the backend has a faster way. It may say
    /// so only if the caller has asked for the fastest product, or has asked the backend itself to give up the bits.
    fn reorders_products(&self, dtype: DType, wants_fastest: bool) -> bool {
        let _ = (dtype, wants_fastest);
        false
    }

    /// Multiplies a batch of matrices.
    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "matrix products"))
    }

    /// Computes a batch of short Fourier transforms.
    fn fft(&self, job: &Fft<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "Fourier transforms"))
    }

    /// Filters a volume along each of its axes.
    fn convolve(&self, job: &Convolve<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "convolutions"))
    }

    /// Adds a cone-beam projection of a volume to its views, or one of the views to the volume.
    fn project(&self, job: &Project<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "cone-beam projections"))
    }

    /// Adds the keywords in a text to their counts.
    fn count_keywords(&self, job: &CountKeywords<'_>) -> Result<()> {
        let _ = job;
        Err(unsupported(self, "keyword counts"))
    }

    /// Uploads a job's text and counts it. The copy needs to wait only for the last call with the same `stream`, a
    /// number below [`MAX_STREAMS`](crate::limits::MAX_STREAMS): no other queued work uses its destination.
    fn upload_and_count_keywords(&self, text: Upload<'_>, job: &CountKeywords<'_>, stream: usize) -> Result<()> {
        let _ = stream;
        self.upload(text)?;
        self.count_keywords(job)
    }

    /// Takes every chunk of a job through its steps, and waits for them. A backend may overlap the chunks.
    fn run_pipeline(&self, job: &Pipeline<'_>) -> Result<()> {
        run_in_turn(self, job)
    }

    /// Gives jobs that do the work of these at less cost, such as a CUDA graph. It runs none of the work.
    ///
    /// # Safety
    ///
    /// The jobs call only this trait's operations, with descriptors for this backend. Those that it gives are run on
    /// this backend, all in order, by one thread at a time, and only when the given ones could be.
    unsafe fn prepare_replay(&self, jobs: Vec<Recorded>) -> Result<Vec<Recorded>> {
        Ok(jobs)
    }

    /// Orders this backend's work and that of other libraries which share its memory. The default waits for its own.
    fn hand_over(&self, _: Handover) -> Result<()> {
        self.synchronize()
    }

    /// Waits for all queued work, and adds its time to the stopwatch.
    fn synchronize(&self) -> Result<()>;
}

/// A part of a [`Replay`](crate::Replay): it queues its work on the backend that it was recorded for.
pub type Recorded = Box<dyn Fn(&dyn ComputeBackend) -> Result<()> + Send + Sync>;

fn unsupported(backend: &(impl ComputeBackend + ?Sized), what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the {} backend has no {what}", backend.info().id))
}

impl<B: ComputeBackend + ?Sized> Operations for &B {
    fn map(&self, job: &Map<'_>) -> Result<()> {
        B::map(self, job)
    }

    fn reduce(&self, job: &Reduce<'_>) -> Result<()> {
        B::reduce(self, job)
    }
}

impl Pipeline<'_> {
    /// Queues a chunk's operations on `backend`.
    ///
    /// # Safety
    ///
    /// It is this chunk's turn for this step in this block, and `backend` can use the job's memory.
    pub unsafe fn compute(&self, backend: &(impl ComputeBackend + ?Sized), chunk: usize, block: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.steps.compute(Queue(&backend), chunk, self.blocks[block]) }
    }
}

fn run_in_turn(backend: &(impl ComputeBackend + ?Sized), job: &Pipeline<'_>) -> Result<()> {
    let (mut input, mut output) =
        (HostBuffer::zeroed_vec::<u8>(job.input_bytes)?, HostBuffer::uninit(DType::U8, job.output_bytes)?);
    let (block, stopwatch) = (job.blocks[0], backend.stopwatch());
    for chunk in 0..job.chunks {
        if job.input_bytes > 0 {
            // SAFETY: this is the same memory, and `fill` writes only initialised bytes.
            let bytes = unsafe { std::slice::from_raw_parts_mut(input.as_mut_ptr().cast(), input.len()) };
            stopwatch.time(Phase::Convert, || job.fill(chunk, bytes));
            backend.upload(Upload { destination: block.input, source: &input })?;
        }
        // SAFETY: the chunk has been uploaded to this block, and has it to itself.
        unsafe { job.compute(backend, chunk, 0) }?;
        if job.output_bytes > 0 {
            backend.download(Download { destination: output.bytes_mut(), source: block.output })?;
            // SAFETY: this is the chunk's download.
            stopwatch.time(Phase::Convert, || unsafe { job.drain(chunk, output.bytes_mut()) });
        }
    }
    Ok(())
}
