//! twinpath's CUDA backend.
//!
//! The driver and NVRTC are loaded at run time, so building this needs no toolkit and a program starts without
//! a GPU.
//!
//! For kernels of your own, compile a [`Program`] into a [`Module`], and launch its [`Kernel`]s on a [`Grid`] with
//! [`args!`]. A [`CustomOp`] adds a twin for the CPU.

mod allocate;
mod backend;
mod context;
mod convolve;
mod count;
mod driver;
mod gpu;
mod graph;
mod launch;
mod loading;
mod matmul;
mod memory;
mod module;
mod notes;
mod pipeline;
mod recent;
mod reduce;
mod replay;
mod stream;
mod timing;
mod transfer;
mod user;

use crate::memory::PinnedMemory;
use std::any::Any;
use std::sync::Arc;

use twinpath_core::backend::{
    Buffer, ComputeBackend, Convolve, CountKeywords, DeviceInfo, Download, Fft, Gather, Map, MapRows, MatMul,
    MemoryLedger, Pipeline, Project, Recorded, Reduce, Scan, Scatter, Select, Sort, Stopwatch, Upload,
};
use twinpath_core::{DType, Phase, Result};

pub use backend::CudaBackend;
pub use gpu::{GpuChoice, gpu_at, gpus};
pub use twinpath_kernels::{Architecture, Compiled, Program, cache, index};
pub use user::{Argument, CustomOp, Global, Grid, HostArguments, Kernel, Module, program_of};

// SAFETY: the kernels write every element of their destination and nothing else, work and frees run in the order
// of one stream, and each transfer waits until it is done with the host's memory.
unsafe impl ComputeBackend for CudaBackend {
    fn info(&self) -> DeviceInfo {
        self.gpu.describe(self.stream.context().free_memory().ok())
    }

    fn mixes_with(&self, other: &dyn ComputeBackend) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| Arc::ptr_eq(&self.stream, &other.stream))
    }

    fn ledger(&self) -> &MemoryLedger {
        self.pool.ledger()
    }

    fn stopwatch(&self) -> &Stopwatch {
        &self.timeline.stopwatch
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Buffer> {
        let memory = self.take_memory(len.saturating_mul(dtype.size()))?;
        Ok(Buffer::new(memory.address(), memory))
    }

    fn allocate_pinned(&self, dtype: DType, len: usize) -> Result<Buffer> {
        let pin = || PinnedMemory::new(self.stream.context(), len.saturating_mul(dtype.size()));
        let memory = self.timeline.stopwatch.time(Phase::Allocate, pin)?;
        Ok(Buffer::new(memory.start().expose_provenance(), memory))
    }

    fn pooled_bytes(&self) -> Result<u64> {
        self.pool.pooled_bytes()
    }

    fn trim(&self) -> Result<()> {
        driver::refuse_if_inherited()?;
        self.staging.release();
        self.products.close();
        self.text_lanes.release();
        self.pipes.release();
        self.pool.trim()
    }

    fn upload(&self, job: Upload<'_>) -> Result<()> {
        self.copy_up(job)
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        self.copy_down(job)
    }

    fn map(&self, job: &Map<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::map::plan(job)?)
    }

    fn reduce(&self, job: &Reduce<'_>) -> Result<()> {
        reduce::run(self, job)
    }

    fn holds_rows(&self, job: &MapRows<'_>) -> bool {
        reduce::holds_rows(self, job)
    }

    fn map_rows(&self, job: &MapRows<'_>) -> Result<()> {
        reduce::map_rows(self, job)
    }

    fn gather(&self, job: &Gather<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::gather::plan(job)?)
    }

    fn scan(&self, job: &Scan<'_>) -> Result<()> {
        self.launch_with_scratch(|take| twinpath_kernels::scan::plan(job, self.chip, take))
    }

    fn select(&self, job: &Select<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::select::plan(job)?)
    }

    fn sort(&self, job: &Sort<'_>) -> Result<()> {
        self.launch_with_scratch(|take| twinpath_kernels::sort::plan(job, self.chip, take))
    }

    fn scatter(&self, job: &Scatter<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::scatter::plan(job, self.chip)?)
    }

    fn reorders_products(&self, dtype: DType, wants_fastest: bool) -> bool {
        matmul::goes_to_cublas(self, dtype, wants_fastest)
    }

    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        if job.is_ordered {
            return self.launch(&twinpath_kernels::matmul::plan(job, self.chip)?);
        }
        driver::refuse_if_inherited()?;
        matmul::by_cublas(self, job).map_err(|error| self.stream.explain(error))
    }

    fn fft(&self, job: &Fft<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::fft::plan(job, self.chip)?)
    }

    fn convolve(&self, job: &Convolve<'_>) -> Result<()> {
        convolve::run(self, job)
    }

    fn project(&self, job: &Project<'_>) -> Result<()> {
        self.launch_with_scratch(|take| twinpath_kernels::cone::plan(job, take))
    }

    fn count_keywords(&self, job: &CountKeywords<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::count::plan(job, self.chip)?)
    }

    fn upload_and_count_keywords(&self, text: Upload<'_>, job: &CountKeywords<'_>, stream: usize) -> Result<()> {
        driver::refuse_if_inherited()?;
        count::stream(self, text, job, stream)
    }

    fn run_pipeline(&self, job: &Pipeline<'_>) -> Result<()> {
        driver::refuse_if_inherited()?;
        pipeline::run(self, job)
    }

    unsafe fn prepare_replay(&self, jobs: Vec<Recorded>) -> Result<Vec<Recorded>> {
        driver::refuse_if_inherited()?;
        // SAFETY: the caller's promise.
        unsafe { replay::prepare(self, jobs) }
    }

    fn hand_over(&self, handover: twinpath_core::backend::Handover) -> Result<()> {
        self.stream.hand_over(handover)
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.synchronize()?;
        self.timeline.settle()
    }
}
