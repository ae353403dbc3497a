//! Compiled code on the GPU.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunction, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig, CUmodule};
use twinpath_core::{Error, ErrorKind, Result};

use crate::context::Handle;
use crate::driver::call;
use crate::stream::Stream;

pub(crate) struct Module {
    handle: Handle<CUmodule>,
    stream: Arc<Stream>,
}

/// A kernel of a [`Module`], valid while that lives.
#[derive(Clone, Copy)]
pub(crate) struct Function(Handle<CUfunction>);

impl Module {
    /// # Safety
    ///
    /// `image` is a whole cubin, or PTX that ends in a NUL: the driver is not told its length.
    pub(crate) unsafe fn load(stream: &Arc<Stream>, image: &[u8]) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the caller's promise, and `handle` is valid for the write.
        stream.context().enter(|| unsafe { call!(cuModuleLoadData(&mut handle, image.as_ptr().cast())) })?;
        Ok(Self { handle: Handle(handle), stream: Arc::clone(stream) })
    }

    pub(crate) fn function(&self, name: &str) -> Result<Function> {
        let has_nul = |_| Error::new(ErrorKind::InvalidArgument, format!("the kernel name {name:?} holds a NUL"));
        let (name, mut function) = (CString::new(name).map_err(has_nul)?, ptr::null_mut());
        self.stream
            .context()
            // SAFETY: the module is alive, and both pointers are valid.
            .enter(|| unsafe { call!(cuModuleGetFunction(&mut function, self.handle.0, name.as_ptr())) })?;
        Ok(Function(Handle(function)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: its kernels have finished.
        self.stream.context().release(|| unsafe { call!(cuModuleUnload(self.handle.0)) });
    }
}

/// How a kernel's threads are laid out.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) shared_bytes: u32,
    /// Lets the kernel start before the one in front of it has finished. Needs sm_90.
    pub(crate) starts_early: bool,
}

impl Function {
    /// # Safety
    ///
    /// The module is alive, `arguments` point to values of the kernel's parameter types, and on this grid the
    /// kernel touches only memory that it may. If it starts early, it first waits for the earlier kernels.
    #[inline]
    pub(crate) unsafe fn launch(self, stream: &Stream, grid: Grid, arguments: &mut [*mut c_void]) -> Result<()> {
        // SAFETY: it is plain data, and its enum has a variant 0.
        let mut early: CUlaunchAttribute = unsafe { std::mem::zeroed() };
        early.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        early.value.programmaticStreamSerializationAllowed = 1;
        let config = CUlaunchConfig {
            gridDimX: grid.blocks[0],
            gridDimY: grid.blocks[1],
            gridDimZ: grid.blocks[2],
            blockDimX: grid.threads[0],
            blockDimY: grid.threads[1],
            blockDimZ: grid.threads[2],
            sharedMemBytes: grid.shared_bytes,
            hStream: stream.handle(),
            attrs: &mut early,
            numAttrs: grid.starts_early.into(),
        };
        let (arguments, _turn) = (arguments.as_mut_ptr(), stream.turn_to_launch());
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        stream.context().enter(|| unsafe { call!(cuLaunchKernelEx(&config, self.0.0, arguments, ptr::null_mut())) })
    }
}
