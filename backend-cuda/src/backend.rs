//! The backend: one GPU, with one stream that all work is queued on.

use std::ffi::c_void;
use std::num::NonZero;
use std::sync::{Arc, Mutex};

use twinpath_core::Result;
use twinpath_kernels::{Chip, Compiler, Kernel};

use crate::count::lanes::TextLanes;
use crate::driver;
use crate::gpu::{Gpu, GpuChoice};
use crate::matmul::cublas::Products;
use crate::memory::Pool;
use crate::module::{Function, Module};
use crate::pipeline::pipes::Pipes;
use crate::recent::Recent;
use crate::stream::Stream;
use crate::timing::Timeline;
use crate::transfer::staging::Staging;

/// Computes on an NVIDIA GPU. [`Device::downcast`](twinpath_core::Device::downcast) reaches it from a device.
pub struct CudaBackend {
    /// They have a bound, since a program that takes expressions from its users may never see the same one twice.
    pub(crate) kernels: Recent<Kernel, (Module, Function), 1024>,
    pub(crate) products: Products,
    pub(crate) staging: Staging,
    pub(crate) text_lanes: TextLanes,
    pub(crate) pipes: Pipes,
    /// Held from filling a global until its kernel is queued.
    pub(crate) filling_globals: Mutex<()>,
    pub(crate) timeline: Timeline,
    pub(crate) stream: Arc<Stream>,
    pub(crate) compiler: Arc<Compiler>,
    /// What the built-in kernels are made for.
    pub(crate) chip: Chip,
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
        let chip = gpu.chip()?;
        let compiler = Compiler::load(Some(driver::load()?), Some(chip.architecture))?;
        let stream = Stream::shared(gpu.handle)?;
        Ok(Self {
            kernels: Recent::default(),
            products: Products::default(),
            staging: Staging::new(std::thread::available_parallelism().map_or(1, NonZero::get)),
            text_lanes: TextLanes::new(),
            pipes: Pipes::default(),
            filling_globals: Mutex::new(()),
            timeline: Timeline::default(),
            pool: Pool::new(&gpu, &stream)?,
            stream,
            compiler,
            chip,
            gpu,
        })
    }

    /// Limits the host threads that take part in a large transfer.
    #[must_use]
    pub fn with_transfer_threads(self, threads: usize) -> Self {
        Self { staging: Staging::new(threads), ..self }
    }

    /// The `CUstream` that all work is queued on. Another library that queues its own work there sees the arrays
    /// in order. It is valid while this backend lives, and every backend on this GPU has the same.
    pub fn stream_handle(&self) -> *mut c_void {
        self.stream.handle().cast()
    }

    /// Holds back another library's stream until the work that is queued here now is done.
    ///
    /// # Safety
    ///
    /// It is a live `CUstream` of this GPU's primary context, here and in the next method.
    pub unsafe fn hand_to_stream(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.chain([self.stream.handle(), stream.cast()]) }
    }

    /// Holds back the later work here until that stream has done what it has now.
    ///
    /// # Safety
    ///
    /// As for [`hand_to_stream`](Self::hand_to_stream).
    pub unsafe fn take_from_stream(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.chain([stream.cast(), self.stream.handle()]) }
    }

    /// The GPU's number among the visible ones.
    pub fn index(&self) -> usize {
        self.gpu.properties.index
    }

    /// The `CUcontext`: the GPU's primary one, which the CUDA runtime uses too. twinpath leaves it current on no
    /// thread, so push it around driver calls of your own.
    pub fn context_handle(&self) -> *mut c_void {
        self.stream.context().handle().cast()
    }
}
