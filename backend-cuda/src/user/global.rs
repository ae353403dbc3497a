//! A module's `__constant__` and `__device__` variables.

use std::fmt;
use std::marker::PhantomData;

use twinpath_core::backend::HostBuffer;
use twinpath_core::{Error, ErrorKind, Number, Phase, Result};

use super::Module;

/// A `__constant__` or `__device__` variable, from [`Module::global`].
///
/// Changes and reads take their turn among the device's work: a kernel that was launched earlier sees the old values.
/// To fill one from an array that is already on the GPU, use [`Argument::global`](super::Argument::global).
pub struct Global<T> {
    module: Module,
    name: String,
    address: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl Module {
    /// The `__constant__` or `__device__` variable of this name, as elements of type `T`. Use `u8` for a struct.
    pub fn global<T: Number>(&self, name: &str) -> Result<Global<T>> {
        let (address, bytes) = self.find_global(name)?;
        Global::new(self, name, address, bytes)
    }
}

#[allow(clippy::len_without_is_empty, reason = "C++ has no empty variables")]
impl<T: Number> Global<T> {
    fn new(module: &Module, name: &str, address: usize, bytes: usize) -> Result<Self> {
        if !bytes.is_multiple_of(size_of::<T>()) {
            let message = format!("the global `{name}` has {bytes} bytes, which is no whole number of {}s", T::DTYPE);
            return Err(Error::new(ErrorKind::Type, message));
        }
        let len = bytes / size_of::<T>();
        Ok(Self { module: module.clone(), name: name.to_owned(), address, len, element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Replaces every element.
    pub fn set(&self, values: &[T]) -> Result<()> {
        if values.len() != self.len {
            let advice = if values.len() < self.len { "; `update` changes a part" } else { "" };
            return Err(Error::new(ErrorKind::Shape, format!("{}, not {}{advice}", self.size(), values.len())));
        }
        self.update(0, values)
    }

    /// Replaces the elements from index `start` on.
    pub fn update(&self, start: usize, values: &[T]) -> Result<()> {
        if start.checked_add(values.len()).is_none_or(|end| end > self.len) {
            let message = format!("{}, so {} do not fit from index {start}", self.size(), values.len());
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        if values.is_empty() {
            return Ok(());
        }
        let (gpu, destination) = (self.module.gpu(), self.address + start * size_of::<T>());
        // SAFETY: the range was checked, and the copy is waited for.
        gpu.copy_directly(Phase::Upload, || unsafe {
            gpu.stream.copy_to_device(destination, values.as_ptr().cast(), size_of_val(values))
        })
    }

    /// Downloads the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (gpu, mut values) = (self.module.gpu(), HostBuffer::zeroed_vec::<T>(self.len)?);
        // SAFETY: both hold `len` elements, any bits are a valid number, and the copy is waited for.
        gpu.copy_directly(Phase::Download, || unsafe {
            gpu.stream.copy_to_host(values.as_mut_ptr().cast(), self.address, self.len * size_of::<T>())
        })?;
        Ok(values)
    }

    /// Downloads the value of a variable that is one element.
    pub fn item(&self) -> Result<T> {
        if self.len != 1 {
            return Err(Error::new(ErrorKind::Shape, format!("item: {}, not one", self.size())));
        }
        Ok(self.to_vec()?[0])
    }

    fn size(&self) -> String {
        format!("the global `{}` holds {} of {}", self.name, self.len, T::DTYPE)
    }
}

impl<T: Number> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({} {}[{}] of {:?})", T::DTYPE, self.name, self.len, self.module)
    }
}
