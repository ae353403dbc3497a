//! How an [`ArrayBase`](super::ArrayBase) holds its memory. These names matter only to code that is generic over
//! owned arrays and views.
//!
//! # What the borrow rules forbid
//!
//! An array is never read while it is written, except through [`update`](super::ArrayBase::update):
//!
//! ```
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! x.update(|x| x + 1.0)?;
//! let reversed = x.slice(s![..;-1])?.to_array()?;
//! x.assign(&reversed)?;
//! # Ok(()) }
//! ```
//!
//! So a destination cannot be its own source,
//!
//! ```compile_fail,E0502
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! x.assign(x.slice(s![..;-1])?)?;
//! # Ok(()) }
//! ```
//!
//! nor can it change under an expression that reads it:
//!
//! ```compile_fail,E0502
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! let doubled = &x * 2.0;
//! x.assign(0.0)?;
//! doubled.eval()?;
//! # Ok(()) }
//! ```
//!
//! There is one writable view at a time:
//!
//! ```compile_fail,E0499
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! let mut head = x.slice_mut(s![..2])?;
//! x.slice_mut(s![1..])?.assign(1.0)?;
//! head.assign(2.0)?;
//! # Ok(()) }
//! ```
//!
//! A view cannot outlive its array:
//!
//! ```compile_fail,E0505
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! let view = x.view();
//! drop(x);
//! view.sum()?;
//! # Ok(()) }
//! ```
//!
//! A broadcast cannot be written, since its positions share elements:
//!
//! ```compile_fail,E0599
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! x.broadcast((2, 3))?.assign(0.0)?;
//! # Ok(()) }
//! ```
//!
//! Borrowed host data cannot be written through the array,
//!
//! ```compile_fail,E0599
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! let host = vec![1.0_f32];
//! device.borrow(&host)?.assign(0.0)?;
//! # Ok(()) }
//! ```
//!
//! nor changed behind its back:
//!
//! ```compile_fail,E0502
//! # use twinpath_core::{Device, Result, Vector, s};
//! # fn run(device: Device, mut x: Vector<f32>) -> Result<()> {
//! let mut host = vec![1.0_f32];
//! let borrowed = device.borrow(&host)?;
//! host.clear();
//! borrowed.sum()?;
//! # Ok(()) }
//! ```

use std::marker::PhantomData;

use std::sync::{Arc, OnceLock};

use crate::Device;
use crate::backend::Buffer;
use crate::geometry::Placement;

/// A buffer and the device that it belongs to.
#[doc(hidden)]
pub struct Storage {
    // First, so that it is freed while its backend still exists.
    pub(crate) buffer: Buffer,
    device: Device,
    /// Takes the place of the device once a `+=` has failed.
    pub(crate) failed: OnceLock<Box<Device>>,
    pub(crate) placement: Option<Arc<Placement>>,
}

impl Storage {
    #[inline]
    pub(crate) fn new(buffer: Buffer, device: &Device) -> Self {
        Self { buffer, device: device.clone(), failed: OnceLock::new(), placement: None }
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        self.failed.get().map_or(&self.device, |failed| failed)
    }
}

mod sealed {
    #[allow(unreachable_pub)]
    pub trait Sealed {}
}

/// Any way of holding memory.
pub trait Access: sealed::Sealed + Send + Sync {
    /// What a view made from a borrow `'s` of this holds. A view of a view borrows the array, not the first view.
    type Lent<'s>: Access + Copy
    where
        Self: 's;

    #[doc(hidden)]
    fn storage(&self) -> &Storage;

    #[doc(hidden)]
    fn lend(&self) -> Self::Lent<'_>;
}

/// A way of holding memory that allows writing.
pub trait WriteAccess: Access {}

/// Owns its memory.
pub struct Owned(pub(crate) Storage);

/// Borrows an array for reading.
#[derive(Clone, Copy)]
pub struct Shared<'a>(pub(crate) &'a Storage);

/// Borrows an array for writing.
pub struct Exclusive<'a>(pub(crate) &'a Storage);

/// Borrows host data for reading, or owns a copy of it on the device.
pub struct Cow<'a>(pub(crate) Storage, pub(crate) PhantomData<&'a ()>);

impl sealed::Sealed for Shared<'_> {}

impl<'a> Access for Shared<'a> {
    type Lent<'s>
        = Shared<'a>
    where
        Self: 's;

    fn storage(&self) -> &Storage {
        self.0
    }

    fn lend(&self) -> Shared<'a> {
        *self
    }
}

macro_rules! lends_itself {
    ($($access:ty),+) => {$(
        impl sealed::Sealed for $access {}

        impl Access for $access {
            type Lent<'s> = Shared<'s> where Self: 's;

            fn storage(&self) -> &Storage {
                &self.0
            }

            fn lend(&self) -> Shared<'_> {
                Shared(self.storage())
            }
        }
    )+};
}

lends_itself!(Owned, Exclusive<'_>, Cow<'_>);

impl WriteAccess for Owned {}
impl WriteAccess for Exclusive<'_> {}
