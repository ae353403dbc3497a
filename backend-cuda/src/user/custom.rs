//! A kernel with a twin for the CPU.

use std::fmt;

use twinpath_core::ndarray::{ArrayView, ArrayViewMut, Dimension};
use twinpath_core::{Device, Element, Error, ErrorKind, Phase, Result};
use twinpath_kernels::Program;

use super::argument::Passed;
use super::{Argument, Grid, Kernel, Module};
use crate::CudaBackend;

/// What every GPU allows.
const MOST_THREADS: usize = 1024;

type Twin = dyn Fn(&mut HostArguments<'_>) -> Result<()> + Send + Sync;

/// An operation of your own that runs on either backend: as a kernel on a GPU, and as a Rust closure on the CPU.
///
/// `twinpath::compare_backends` holds the two against each other.
pub struct CustomOp {
    device: Device,
    name: String,
    kernel: Option<Kernel>,
    on_cpu: Box<Twin>,
}

impl CustomOp {
    /// On a GPU, compiles `program` and finds its kernel `name`. On the CPU, it needs neither CUDA nor NVRTC.
    ///
    /// `on_cpu` is called once for each run, on the calling thread, and does the work of the whole grid.
    pub fn new(
        device: &Device,
        program: &Program,
        name: &str,
        on_cpu: impl Fn(&mut HostArguments<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_gpu = device.downcast::<CudaBackend>().is_some();
        let kernel = is_gpu.then(|| Module::compile(device, program)?.kernel(name)).transpose()?;
        Ok(Self { device: device.clone(), name: name.to_owned(), kernel, on_cpu: Box::new(on_cpu) })
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The kernel, if the device is a GPU.
    pub fn kernel(&self) -> Option<&Kernel> {
        self.kernel.as_ref()
    }

    /// Launches the kernel, or calls the closure. An empty grid does nothing on either.
    ///
    /// # Safety
    ///
    /// That of [`Kernel::launch`].
    pub unsafe fn run<'a>(&self, grid: Grid, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<()> {
        match &self.kernel {
            // SAFETY: the caller's promise.
            Some(kernel) => unsafe { kernel.launch(grid, arguments) },
            None => (self.run_on_cpu(&grid, arguments.into_iter().collect()))
                .map_err(|error| error.context(format_args!("cannot run `{}`", self.name))),
        }
    }

    /// Refuses what any GPU would, so that such a mistake shows on a machine without one.
    fn run_on_cpu(&self, grid: &Grid, arguments: Vec<Argument<'_>>) -> Result<()> {
        arguments.iter().enumerate().try_for_each(|(index, argument)| argument.check(index, &self.device))?;
        if grid.dimensions(MOST_THREADS)?.is_none() {
            return Ok(());
        }
        let mut arguments = HostArguments(arguments.into_iter().map(Some).collect());
        self.device.timed(Phase::Compute, || (self.on_cpu)(&mut arguments))
    }
}

impl fmt::Debug for CustomOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomOp({} on {})", self.name, self.device)
    }
}

/// The arguments of [`CustomOp::run`] as its closure gets them, numbered from 0. Arrays come in place, with no copy.
#[derive(Debug)]
pub struct HostArguments<'a>(Vec<Option<Argument<'a>>>);

impl<'a> HostArguments<'a> {
    /// An array, a view, a volume's voxels or a global's values, that was passed for reading.
    pub fn array<T: Element, D: Dimension>(&self, index: usize) -> Result<ArrayView<'a, T, D>> {
        let Passed::Read(array, _) = &self.get(index)?.0 else { return Err(self.is_not(index, "an array to read")) };
        let typed = array.clone().into_typed::<T>().and_then(|array| array.into_dimensionality::<D>());
        typed
            .and_then(|array| array.into_ndarray_view())
            .map_err(|error| error.context(format_args!("argument {index}")))
    }

    /// One that was passed for writing. It can be taken once.
    pub fn array_mut<T: Element, D: Dimension>(&mut self, index: usize) -> Result<ArrayViewMut<'a, T, D>> {
        self.get(index)?;
        let Some(Argument(Passed::Written(array, _))) =
            self.0[index].take_if(|argument| matches!(argument.0, Passed::Written(..)))
        else {
            return Err(self.is_not(index, "an array to write"));
        };
        let typed = array.into_typed::<T>().and_then(|array| array.into_dimensionality::<D>());
        typed
            .and_then(|array| array.into_ndarray_view())
            .map_err(|error| error.context(format_args!("argument {index}")))
    }

    /// A number or a `bool`. A `usize` comes as a `u64`, and an `isize` as an `i64`.
    pub fn scalar<T: Element>(&self, index: usize) -> Result<T> {
        match self.get(index)?.0 {
            Passed::Scalar(scalar) if scalar.dtype() == T::DTYPE => Ok(scalar.cast()),
            _ => Err(self.is_not(index, format_args!("one {}", T::DTYPE))),
        }
    }

    /// What [`Argument::bytes`] was given.
    pub fn bytes(&self, index: usize) -> Result<&'a [u8]> {
        if let Passed::Bytes(bytes) = self.get(index)?.0 { Ok(bytes) } else { Err(self.is_not(index, "a struct")) }
    }

    fn get(&self, index: usize) -> Result<&Argument<'a>> {
        let Some(slot) = self.0.get(index) else {
            let message = format!("there is no argument {index} among the {} that were passed", self.0.len());
            return Err(Error::new(ErrorKind::OutOfRange, message));
        };
        let taken =
            || Error::new(ErrorKind::InvalidArgument, format!("argument {index} was already taken for writing"));
        slot.as_ref().ok_or_else(taken)
    }

    fn is_not(&self, index: usize, wanted: impl fmt::Display) -> Error {
        let argument = self.0[index].as_ref().expect("`get` has found it");
        let role = match argument.0 {
            Passed::Read(..) => " to read",
            Passed::Written(..) => " to write",
            _ => "",
        };
        Error::new(ErrorKind::Type, format!("argument {index} is {argument:?}{role}, not {wanted}"))
    }
}
