//! Compiled code on the GPU.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{
    self, CUfunction, CUfunction_attribute, CUjit_option, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
    CUmodule, CUresult,
};
use twinpath_core::{Error, ErrorKind, Result};

use crate::context::Handle;
use crate::driver::{call, check};
use crate::loading;
use crate::stream::Stream;

/// Room for what the driver says of PTX that it cannot compile.
const LOG_BYTES: usize = 16 << 10;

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
        let (mut handle, mut log) = (ptr::null_mut(), vec![0_u8; LOG_BYTES + 1]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
        // SAFETY: the caller's promise. `handle` is valid for the write, and the log has the size that is given.
        let load = || unsafe {
            call!(cuModuleLoadDataEx(&mut handle, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
        };
        stream.context().enter(|| loading::alone(load)).map_err(|error| {
            match CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim() {
                "" => error,
                log => Error::new(ErrorKind::Compile, format!("{error}\n{log}")),
            }
        })?;
        Ok(Self { handle: Handle(handle), stream: Arc::clone(stream) })
    }

    pub(crate) fn function(&self, name: &str) -> Result<Option<Function>> {
        let mut function = ptr::null_mut();
        let found = self.find(name, "cuModuleGetFunction", |name| {
            // SAFETY: the module is alive, and both pointers are valid.
            unsafe { sys::cuModuleGetFunction(&mut function, self.handle.0, name.as_ptr()) }
        })?;
        Ok(found.then_some(Function(Handle(function))))
    }

    /// The address and the size of a variable.
    pub(crate) fn global(&self, name: &str) -> Result<Option<(usize, usize)>> {
        let (mut address, mut bytes) = (0, 0);
        let found = self.find(name, "cuModuleGetGlobal_v2", |name| {
            // SAFETY: the module is alive, and the pointers are valid.
            unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, self.handle.0, name.as_ptr()) }
        })?;
        Ok(found.then_some((address as usize, bytes)))
    }

    fn find(&self, name: &str, function: &str, look_up: impl FnOnce(&CStr) -> CUresult) -> Result<bool> {
        // No symbol is empty or holds a NUL.
        let Some(name) = CString::new(name).ok().filter(|name| !name.is_empty()) else { return Ok(false) };
        self.stream.context().enter(|| match loading::alone(|| look_up(&name)) {
            CUresult::CUDA_ERROR_NOT_FOUND => Ok(false),
            result => check(result, function).map(|()| true),
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: its kernels have finished.
        self.stream.context().release(|| loading::alone(|| unsafe { call!(cuModuleUnload(self.handle.0)) }));
    }
}

/// How a kernel's threads are laid out.
#[derive(Clone, Copy)]
pub(crate) struct LaunchShape {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) shared_bytes: u32,
    /// Lets the kernel start before the one in front of it has finished. Needs sm_90.
    pub(crate) starts_early: bool,
}

/// What a kernel's block may have.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) threads: usize,
    /// Beside what the kernel declares itself.
    pub(crate) shared_bytes: usize,
}

impl Function {
    pub(crate) fn handle(self) -> CUfunction {
        self.0.0
    }

    /// Lets a launch ask for all that the kernel leaves of the device's `shared_bytes`.
    ///
    /// # Safety
    ///
    /// The module is alive, and its context is current.
    pub(crate) unsafe fn allow_all_shared_memory(self, shared_bytes: usize) -> Result<Limits> {
        use CUfunction_attribute::*;
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the caller's promise, and `value` is valid for the write.
            unsafe { call!(cuFuncGetAttribute(&mut value, attribute, self.0.0)) }.map(|()| value.max(0) as usize)
        };
        let shared_bytes = shared_bytes.saturating_sub(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the caller's promise.
        unsafe { call!(cuFuncSetAttribute(self.0.0, attribute, shared_bytes as i32)) }?;
        Ok(Limits { threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?, shared_bytes })
    }

    /// The bytes of each parameter, which drivers tell from CUDA 12.4 on.
    ///
    /// # Safety
    ///
    /// The module is alive, and its context is current.
    pub(crate) unsafe fn parameter_sizes(self) -> Result<Option<Vec<usize>>> {
        const NAME: &str = "cuFuncGetParamInfo";
        type Query = unsafe extern "C" fn(CUfunction, usize, *mut usize, *mut usize) -> CUresult;
        // SAFETY: the driver is loaded, and the type is that in cuda.h.
        let Ok(query) = (unsafe { sys::culib().get::<Query>(NAME.as_bytes()) }) else { return Ok(None) };
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the caller's promise, and both pointers are valid for the write.
            match unsafe { query(self.0.0, sizes.len(), &mut offset, &mut size) } {
                // The answer to an index past the last.
                CUresult::CUDA_ERROR_INVALID_VALUE => return Ok(Some(sizes)),
                CUresult::CUDA_ERROR_NOT_SUPPORTED => return Ok(None),
                result => check(result, NAME)?,
            }
            sizes.push(size);
        }
    }

    /// # Safety
    ///
    /// The module is alive, `arguments` point to values of the kernel's parameter types, and on this grid the
    /// kernel touches only memory that it may. If it starts early, it first waits for the earlier kernels.
    #[inline]
    pub(crate) unsafe fn launch(
        self,
        stream: &Stream,
        shape: LaunchShape,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        // SAFETY: it is plain data, and its enum has a variant 0.
        let mut early: CUlaunchAttribute = unsafe { std::mem::zeroed() };
        early.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        early.value.programmaticStreamSerializationAllowed = 1;
        let config = CUlaunchConfig {
            gridDimX: shape.blocks[0],
            gridDimY: shape.blocks[1],
            gridDimZ: shape.blocks[2],
            blockDimX: shape.threads[0],
            blockDimY: shape.threads[1],
            blockDimZ: shape.threads[2],
            sharedMemBytes: shape.shared_bytes,
            hStream: stream.handle(),
            attrs: &mut early,
            numAttrs: shape.starts_early.into(),
        };
        let (arguments, _turn) = (arguments.as_mut_ptr(), stream.turn_to_launch());
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        stream.context().enter(|| unsafe { call!(cuLaunchKernelEx(&config, self.0.0, arguments, ptr::null_mut())) })
    }
}
