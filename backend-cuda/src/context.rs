//! A GPU's primary context, which other CUDA libraries in the process share.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUcontext, CUdevice};
use twinpath_core::Result;

use crate::driver::{self, call};

/// A driver's handle.
#[derive(Clone, Copy)]
pub(crate) struct Handle<T>(pub(crate) T);

// SAFETY: the driver lets any thread use any handle, and does its own locking.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// Every resource holds its context alive. The last one to go releases it.
pub(crate) struct Context {
    device: CUdevice,
    handle: Handle<CUcontext>,
}

impl Context {
    pub(crate) fn retain(device: CUdevice) -> Result<Arc<Self>> {
        let mut handle = ptr::null_mut();
        // SAFETY: `handle` is valid for the write.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut handle, device)) }?;
        Ok(Arc::new(Self { device, handle: Handle(handle) }))
    }

    pub(crate) fn handle(&self) -> CUcontext {
        self.handle.0
    }

    /// Runs `work` with this context current, and leaves the calling thread as it was, even if it had no context:
    /// the CUDA runtime takes a thread's context as the choice of its GPU.
    #[inline]
    pub(crate) fn enter<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        driver::refuse_if_inherited()?;
        let mut current = ptr::null_mut();
        // SAFETY: `current` is valid for the write.
        unsafe { call!(cuCtxGetCurrent(&mut current)) }?;
        let _pushed = if current == self.handle() { None } else { Some(Pushed::new(self)?) };
        work()
    }

    /// Runs a destructor's driver call. Nobody could act on its failure, and a lost context shows in the next call.
    pub(crate) fn release(&self, release: impl FnOnce() -> Result<()>) {
        if driver::is_inherited() {
            // The resource is the parent's.
            return;
        }
        let mut release = Some(release);
        let _ = self.enter(|| release.take().map_or(Ok(()), |release| release()));
        // Most such calls work without a current context too, so one that could not be entered leaks nothing.
        let _ = release.map(|release| release());
    }

    pub(crate) fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are valid for the write.
        self.enter(|| unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free as u64)
    }
}

/// A context on top of the calling thread's stack.
struct Pushed;

impl Pushed {
    #[inline]
    fn new(context: &Context) -> Result<Self> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(context.handle())) }.map(|()| Self)
    }
}

impl Drop for Pushed {
    #[inline]
    fn drop(&mut self) {
        // The work is done, and an error in place of its result would leak what it made.
        // SAFETY: this pops what `new` pushed, and the pointer is valid for the write.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !driver::is_inherited() {
            // SAFETY: this undoes the retain, and nothing that holds the context is left.
            let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
        }
    }
}
