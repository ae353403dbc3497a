//! The backend: one GPU, with one stream that all work is queued on.

use std::ffi::c_void;
use std::num::NonZero;
use std::sync::{Arc, Mutex};

use twinpath_core::backend::{
    Buffer, ComputeBackend, Convolve, CountKeywords, DeviceInfo, Download, Fft, Gather, Map, MapRows, MatMul,
    MemoryLedger, Pipeline, Recorded, Reduce, Stopwatch, Upload,
};
use twinpath_core::{DType, Phase, Result};
use twinpath_kernels::{Architecture, Compiler};

use crate::context::Context;
use crate::count::{self, TextLanes};
use crate::gpu::{Gpu, GpuChoice};
use crate::launch::LoadedKernels;
use crate::matmul::{self, Products};
use crate::memory::{PinnedMemory, Pool};
use crate::pipeline::{self, Pipes};
use crate::stream::Stream;
use crate::timing::Timeline;
use crate::transfer::Staging;
use crate::{convolve, driver, fft, reduce, replay};

/// Computes on an NVIDIA GPU. [`Device::downcast`](twinpath_core::Device::downcast) reaches it from a device.
pub struct CudaBackend {
    pub(crate) kernels: LoadedKernels,
    pub(crate) fft_plans: fft::Plans,
    pub(crate) products: Products,
    pub(crate) staging: Staging,
    pub(crate) text_lanes: TextLanes,
    pub(crate) pipes: Pipes,
    /// Held from filling a global until its kernel is queued.
    pub(crate) filling_globals: Mutex<()>,
    pub(crate) timeline: Timeline,
    pub(crate) stream: Arc<Stream>,
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) architecture: Architecture,
    pub(crate) pool: Arc<Pool>,
    pub(crate) gpu: Gpu,
}

impl CudaBackend {
    /// Opens a GPU. If the driver, the GPU or NVRTC is missing, the error says what to do.
    ///
    /// A choice by memory passes over the GPUs that do not open, such as one that is too old or that another process
    /// has to itself.
    pub fn open(choice: GpuChoice) -> Result<Self> {
        Gpu::open_first(choice, Self::on)
    }

    fn on(gpu: Gpu) -> Result<Self> {
        let (major, minor) = gpu.properties.compute_capability;
        let architecture = Architecture::new(major, minor);
        let compiler = Compiler::load(Some(driver::load()?), Some(architecture))?;
        let stream = Arc::new(Stream::new(&Context::retain(gpu.handle)?)?);
        Ok(Self {
            kernels: LoadedKernels::default(),
            fft_plans: fft::Plans::default(),
            products: Products::default(),
            staging: Staging::new(std::thread::available_parallelism().map_or(1, NonZero::get)),
            text_lanes: TextLanes::new(),
            pipes: Pipes::default(),
            filling_globals: Mutex::new(()),
            timeline: Timeline::default(),
            pool: Pool::new(&gpu, &stream)?,
            stream,
            compiler,
            architecture,
            gpu,
        })
    }

    /// Limits the host threads that take part in a large transfer.
    #[must_use]
    pub fn with_transfer_threads(self, threads: usize) -> Self {
        Self { staging: Staging::new(threads), ..self }
    }

    /// The `CUstream` that all work is queued on. Another library that queues its own work there sees the arrays
    /// in order. It is valid while this backend lives.
    pub fn stream_handle(&self) -> *mut c_void {
        self.stream.handle().cast()
    }

    /// The `CUcontext`: the GPU's primary one, which the CUDA runtime uses too. twinpath leaves it current on no
    /// thread, so push it around driver calls of your own.
    pub fn context_handle(&self) -> *mut c_void {
        self.stream.context().handle().cast()
    }

    pub(crate) fn most_shared_bytes(&self) -> usize {
        self.gpu.most_shared_bytes
    }
}

// SAFETY: the kernels write every element of their destination and nothing else, work and frees run in the order
// of one stream, and each transfer waits until it is done with the host's memory.
unsafe impl ComputeBackend for CudaBackend {
    fn info(&self) -> DeviceInfo {
        self.gpu.describe(self.stream.context().free_memory().ok())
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
        self.fft_plans.clear();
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

    fn matmul(&self, job: &MatMul<'_>) -> Result<()> {
        driver::refuse_if_inherited()?;
        matmul::run(self, job)
    }

    fn fft(&self, job: &Fft<'_>) -> Result<()> {
        driver::refuse_if_inherited()?;
        fft::run(self, job)
    }

    fn convolve(&self, job: &Convolve<'_>) -> Result<()> {
        convolve::run(self, job)
    }

    fn count_keywords(&self, job: &CountKeywords<'_>) -> Result<()> {
        self.launch(&twinpath_kernels::count::plan(job)?)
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

    fn synchronize(&self) -> Result<()> {
        self.stream.synchronize()?;
        self.timeline.settle()
    }
}
