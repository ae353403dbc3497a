//! Checking and launching a user's kernel.

use std::fmt;

use smallvec::SmallVec;
use twinpath_core::backend::threads::lock;
use twinpath_core::{Error, ErrorKind, Phase, Result};

use super::argument::{Bytes, Passing};
use super::grid::Dimensions;
use super::{Argument, Grid, Module};
use crate::module::{Function, LaunchShape, Limits};

/// A `__global__` function, from [`Module::kernel`]. Any number of threads may launch it at once.
#[derive(Clone)]
pub struct Kernel {
    module: Module,
    name: String,
    function: Function,
    limits: Limits,
    parameter_sizes: Option<Vec<usize>>,
}

/// A copy from an array into a global.
struct Fill {
    destination: usize,
    source: usize,
    bytes: usize,
}

impl Module {
    /// The `__global__` function of this name. It needs `extern "C"` only if it is overloaded or in a namespace.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::new(self, name, self.find_function(name)?)
    }
}

impl Kernel {
    fn new(module: &Module, name: &str, function: Function) -> Result<Self> {
        let gpu = module.gpu();
        // SAFETY: the module is alive.
        let (limits, parameter_sizes) = gpu.stream.context().enter(|| unsafe {
            Ok((function.allow_all_shared_memory(gpu.gpu.most_shared_bytes)?, function.parameter_sizes()?))
        })?;
        Ok(Self { module: module.clone(), name: name.to_owned(), function, limits, parameter_sizes })
    }

    /// The module that holds it.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The most threads that a block may have, given the device, the kernel's registers and its launch bounds.
    pub fn max_threads_per_block(&self) -> usize {
        self.limits.threads
    }

    /// The most that [`Grid::with_shared_bytes`] may ask for.
    pub fn max_shared_bytes(&self) -> usize {
        self.limits.shared_bytes
    }

    /// Queues the kernel, in order with all other work on its device. An empty grid does nothing.
    ///
    /// It checks the block, the shared memory and the arrays' device. With a driver for CUDA 12.4 or later, it also
    /// checks the number of arguments and the size of each. Arrays may be dropped as soon as this returns.
    ///
    /// # Safety
    ///
    /// - The arguments match the kernel's parameters in number, order and type. Only sizes can be checked, so an
    ///   `f32` would pass for an `int`, and an array for any pointer.
    /// - On this grid, the kernel reads only its arguments' elements and its module's globals.
    /// - It writes only the elements of arguments that were passed as writable, and its globals. A volume's
    ///   [padding](twinpath_core::Padding) may be read, and with a writable volume written.
    /// - It writes only 0 or 1 to a `bool`.
    /// - Where an address is passed as a number or kept in a global, its memory lives until the kernel is queued,
    ///   and is written only if the caller could borrow it mutably.
    ///
    /// A kernel that faults loses the GPU's context: every later call fails with
    /// [`ContextLost`](ErrorKind::ContextLost) until the process restarts.
    pub unsafe fn launch<'a>(&self, grid: Grid, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<()> {
        let arguments: SmallVec<[_; 8]> = arguments.into_iter().collect();
        // SAFETY: the caller's promise.
        unsafe { self.check_and_queue(&grid, &arguments) }
            .map_err(|error| error.context(format_args!("cannot launch `{}`", self.name)))
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    unsafe fn check_and_queue(&self, grid: &Grid, arguments: &[Argument<'_>]) -> Result<()> {
        crate::driver::refuse_if_inherited()?;
        let (mut values, fills) = (self.parameters(arguments)?, self.fills(arguments)?);
        if grid.shared_bytes > self.limits.shared_bytes {
            let (wanted, most) = (grid.shared_bytes, self.limits.shared_bytes);
            let message = format!("a block asks for {wanted} bytes of shared memory, and this GPU leaves it {most}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let Some(Dimensions { blocks, threads }) = grid.dimensions(self.limits.threads)? else { return Ok(()) };
        let shape = LaunchShape { blocks, threads, shared_bytes: grid.shared_bytes as u32, starts_early: false };
        let mut pointers: SmallVec<[_; 16]> = values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();

        let gpu = self.module.gpu();
        let _turn = (!fills.is_empty()).then(|| lock(&gpu.filling_globals));
        // SAFETY: each fill was checked against its global, the module is alive, and the rest is the caller's promise.
        gpu.timeline.time(&gpu.stream, Phase::Compute, || unsafe {
            fills.iter().try_for_each(|fill| gpu.stream.copy_on_device(fill.destination, fill.source, fill.bytes))?;
            self.function.launch(&gpu.stream, shape, &mut pointers)
        })
    }

    fn parameters(&self, arguments: &[Argument<'_>]) -> Result<SmallVec<[Bytes; 8]>> {
        let mut values = SmallVec::new();
        let mut misfit = None;
        for (index, argument) in arguments.iter().enumerate() {
            argument.check(index, self.module.device())?;
            let Some(value) = argument.to_parameter() else { continue };
            let wanted = self.parameter_sizes.as_ref().and_then(|sizes| sizes.get(values.len()));
            misfit = misfit.or(wanted.filter(|&&size| size != value.len()).map(|size| (index, value.len(), size)));
            values.push(value);
        }
        // A wrong count comes first, since a missing argument makes later ones misfit.
        if let Some(count) = self.parameter_sizes.as_ref().map(Vec::len).filter(|&count| count != values.len()) {
            let message =
                format!("it has {count} parameter{}, not {}", if count == 1 { "" } else { "s" }, values.len());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let Some((index, given, wanted)) = misfit else { return Ok(values) };
        let message =
            format!("argument {index}, {:?}, has {given} bytes, but its parameter has {wanted}", arguments[index]);
        Err(Error::new(ErrorKind::Type, message))
    }

    fn fills(&self, arguments: &[Argument<'_>]) -> Result<Vec<Fill>> {
        let mut fills = Vec::new();
        for argument in arguments {
            let Some((array, Passing::Global(name))) = argument.array() else { continue };
            let ((destination, room), bytes) = (self.module.find_global(name)?, array.len() * array.dtype().size());
            if bytes > room {
                let message = format!("the global `{name}` has {room} bytes, too few for the {bytes} of {argument:?}");
                return Err(Error::new(ErrorKind::Shape, message));
            }
            fills.extend((bytes > 0).then_some(Fill { destination, source: array.address(), bytes }));
        }
        Ok(fills)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} of {:?})", self.name, self.module)
    }
}
