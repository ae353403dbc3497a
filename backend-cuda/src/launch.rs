//! Running the built-in kernels, each compiled and loaded on its first use.

use std::sync::Arc;

use twinpath_core::{Error, ErrorKind, Phase, Result};
use twinpath_kernels::{Compiled, Kernel, Launch};

use crate::memory::DeviceMemory;
use crate::module::{Function, LaunchShape, Module};
use crate::notes::{NotedLaunch, if_noting};
use crate::{CudaBackend, driver};

impl CudaBackend {
    /// Queues a launch that the kernels crate planned from a descriptor.
    pub(crate) fn launch(&self, launch: &Launch) -> Result<()> {
        driver::refuse_if_inherited()?;
        let kernel = self.function(&launch.kernel)?;
        let in_memory = launch.kernel.takes_words_in_memory().then(|| self.upload_words(&launch.words)).transpose()?;
        let address = in_memory.as_ref().map(|memory| [memory.address() as u64]);
        let words = address.as_ref().map_or(&launch.words[..], |address| address);
        let shape = LaunchShape {
            blocks: [launch.blocks, 1, 1],
            threads: [launch.threads, 1, 1],
            shared_bytes: launch.kernel.shared_bytes() as u32,
            starts_early: launch.kernel.waits_for_earlier_kernels() && self.chip.architecture.major() >= 9,
        };
        let noted = || NotedLaunch { kernel: Arc::clone(&kernel), shape, words: words.into() };
        if if_noting(|notes| notes.launches.push(noted())).is_some() {
            return Ok(());
        }
        // SAFETY: the module is held, the words are the kernel's one parameter, and the plan stays inside
        // the ranges that the core checked.
        self.timeline.time(&self.stream, Phase::Compute, || unsafe {
            kernel.1.launch(&self.stream, shape, &mut [words.as_ptr().cast_mut().cast()])
        })
    }

    /// Queues the launches of a plan, which takes the scratch that it needs.
    pub(crate) fn launch_with_scratch(
        &self,
        plan: impl FnOnce(&mut dyn FnMut(usize) -> Result<usize>) -> Result<Vec<Launch>>,
    ) -> Result<()> {
        let mut scratch = Vec::new();
        let launches = plan(&mut |bytes| {
            scratch.push(self.take_memory(bytes)?);
            Ok(scratch[scratch.len() - 1].address())
        })?;
        launches.iter().try_for_each(|launch| self.launch(launch))
    }

    fn function(&self, kernel: &Kernel) -> Result<Arc<(Module, Function)>> {
        if let Some(loaded) = self.kernels.get(kernel) {
            return Ok(loaded);
        }
        self.timeline.stopwatch.time(Phase::Compile, || {
            // With no lock held, so that other threads launch and compile meanwhile.
            let (mut program, architecture) = (kernel.program()?, self.chip.architecture);
            if architecture != self.gpu.architecture() {
                program = program.with_option(architecture.ptx_option());
            }
            let compiled = self.compiler.compile(&program, architecture)?;
            self.kernels.get_or_make(kernel, || self.load(kernel, &compiled))
        })
    }

    fn load(&self, kernel: &Kernel, compiled: &Compiled) -> Result<(Module, Function)> {
        self.making_room(|| {
            // SAFETY: the image is what the compiler gave.
            let module = unsafe { Module::load(&self.stream, &compiled.image) }?;
            let missing = || Error::new(ErrorKind::Compile, format!("`{}` is not in its module", kernel.name()));
            let function = module.function(kernel.name())?.ok_or_else(missing)?;
            if kernel.shared_bytes() > 0 {
                self.stream
                    .context()
                    // SAFETY: the module is held.
                    .enter(|| unsafe { function.allow_all_shared_memory(self.chip.shared_bytes) })?;
            }
            Ok((module, function))
        })
    }

    pub(crate) fn upload_words(&self, words: &[u64]) -> Result<DeviceMemory> {
        let memory = self.take_constant_memory(size_of_val(words))?;
        // SAFETY: both hold that many bytes, and the copy is waited for.
        let queued = unsafe { self.stream.copy_to_device(memory.address(), words.as_ptr().cast(), size_of_val(words)) };
        queued.and(self.stream.synchronize()).map(|()| memory)
    }
}
