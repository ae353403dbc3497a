//! Streams and events.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use cudarc::driver::sys::{CUdevice, CUevent, CUevent_flags, CUstream, CUstream_flags};
use twinpath_core::backend::Handover;
use twinpath_core::backend::threads::lock;
use twinpath_core::{Error, ErrorKind, Result};

use crate::context::{Context, Handle};
use crate::driver::call;

/// `CU_STREAM_LEGACY`, which PyTorch and CuPy use unless they are told otherwise.
const LEGACY_DEFAULT_STREAM: usize = 1;

/// A queue of work that runs in order, and independently of other libraries' default stream.
pub(crate) struct Stream {
    handle: Handle<CUstream>,
    context: Arc<Context>,
    launching: Mutex<()>,
}

impl Stream {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let mut handle = ptr::null_mut();
        context
            // SAFETY: `handle` is valid for the write.
            .enter(|| unsafe { call!(cuStreamCreate(&mut handle, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) })?;
        Ok(Self { handle: Handle(handle), context: Arc::clone(context), launching: Mutex::new(()) })
    }

    /// The stream that every backend on this GPU computes on, so that their arrays mix with no events.
    pub(crate) fn shared(gpu: CUdevice) -> Result<Arc<Self>> {
        // A forked child is refused before it gets here.
        static OPEN: Mutex<BTreeMap<CUdevice, Weak<Stream>>> = Mutex::new(BTreeMap::new());
        let mut open = lock(&OPEN);
        if let Some(stream) = open.get(&gpu).and_then(Weak::upgrade) {
            return Ok(stream);
        }
        let stream = Arc::new(Self::new(&Context::retain(gpu)?)?);
        open.insert(gpu, Arc::downgrade(&stream));
        Ok(stream)
    }

    pub(crate) fn handle(&self) -> CUstream {
        self.handle.0
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The driver takes one launch at a time anyway, but racecheck fails if two are asked for at once.
    pub(crate) fn turn_to_launch(&self) -> MutexGuard<'_, ()> {
        lock(&self.launching)
    }

    /// Callers go on to free host memory that queued copies use, even after an error, so a failed wait is repeated.
    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        let wait = || self.context.enter(|| unsafe { call!(cuStreamSynchronize(self.handle())) });
        wait().inspect_err(|_| drop(wait()))
    }

    /// Gives a lost context in place of a library's own error, which hides that cause.
    pub(crate) fn explain(&self, error: Error) -> Error {
        self.synchronize().err().filter(|cause| cause.kind() == ErrorKind::ContextLost).unwrap_or(error)
    }

    /// Holds back the work that is queued from now on until the GPU reaches the event.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both are alive.
        self.context.enter(|| unsafe { call!(cuStreamWaitEvent(self.handle(), event.handle.0, 0)) })
    }

    /// Holds back the later work of the second stream until the first has done what it has now.
    ///
    /// # Safety
    ///
    /// Both are live streams of this one's context, or its default ones.
    pub(crate) unsafe fn chain(&self, [first, second]: [CUstream; 2]) -> Result<()> {
        let event = Event::new(&self.context)?;
        // SAFETY: the caller's promise. The driver keeps the event for as long as the wait needs it.
        self.context.enter(|| unsafe {
            call!(cuEventRecord(event.handle.0, first))?;
            call!(cuStreamWaitEvent(second, event.handle.0, 0))
        })
    }

    pub(crate) fn hand_over(&self, handover: Handover) -> Result<()> {
        let default = ptr::without_provenance_mut(LEGACY_DEFAULT_STREAM);
        // SAFETY: this stream is alive, and every context has a default one.
        unsafe {
            match handover {
                Handover::FromDefault => self.chain([default, self.handle()]),
                Handover::ToDefault => self.chain([self.handle(), default]),
                _ => self.context.enter(|| call!(cuCtxSynchronize())),
            }
        }
    }

    /// # Safety
    ///
    /// Both ranges are valid for `bytes`, and the host's stays so, unchanged, until the copy has run.
    pub(crate) unsafe fn copy_to_device(&self, destination: usize, source: *const u8, bytes: usize) -> Result<()> {
        self.context
            // SAFETY: the caller's promise.
            .enter(|| unsafe { call!(cuMemcpyHtoDAsync_v2(destination as u64, source.cast(), bytes, self.handle())) })
    }

    /// # Safety
    ///
    /// Both ranges are valid for `bytes`, and the host's stays so, untouched, until the copy has run.
    pub(crate) unsafe fn copy_to_host(&self, destination: *mut u8, source: usize, bytes: usize) -> Result<()> {
        self.context
            // SAFETY: the caller's promise.
            .enter(|| unsafe { call!(cuMemcpyDtoHAsync_v2(destination.cast(), source as u64, bytes, self.handle())) })
    }

    /// # Safety
    ///
    /// Both ranges are valid for `bytes` when the copy runs, and do not overlap.
    pub(crate) unsafe fn copy_on_device(&self, destination: usize, source: usize, bytes: usize) -> Result<()> {
        self.context
            // SAFETY: the caller's promise.
            .enter(|| unsafe { call!(cuMemcpyDtoDAsync_v2(destination as u64, source as u64, bytes, self.handle())) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing uses the stream any more. The driver lets its queued work finish.
        self.context.release(|| unsafe { call!(cuStreamDestroy_v2(self.handle())) });
    }
}

/// A point in a stream.
pub(crate) struct Event {
    handle: Handle<CUevent>,
    context: Arc<Context>,
}

impl Event {
    /// An event to wait for.
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        Self::with_flags(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    /// An event that also notes when the GPU reaches it.
    pub(crate) fn timed(context: &Arc<Context>) -> Result<Self> {
        Self::with_flags(context, CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn with_flags(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: `handle` is valid for the write.
        context.enter(|| unsafe { call!(cuEventCreate(&mut handle, flags as u32)) })?;
        Ok(Self { handle: Handle(handle), context: Arc::clone(context) })
    }

    /// Moves the event to the end of the work that `stream` has now.
    pub(crate) fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive.
        self.context.enter(|| unsafe { call!(cuEventRecord(self.handle.0, stream.handle())) })
    }

    /// Waits until the GPU reaches the event. Returns at once if it was never recorded.
    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.enter(|| unsafe { call!(cuEventSynchronize(self.handle.0)) })
    }

    /// Waits for this event, and gives the time from `start` to it.
    pub(crate) fn since(&self, start: &Self) -> Result<Duration> {
        self.synchronize()?;
        let mut milliseconds = 0.0;
        self.context
            // SAFETY: both events are alive, and `milliseconds` is valid for the write.
            .enter(|| unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.handle.0, self.handle.0)) })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing uses the event any more. The driver allows this while it is pending.
        self.context.release(|| unsafe { call!(cuEventDestroy_v2(self.handle.0)) });
    }
}
