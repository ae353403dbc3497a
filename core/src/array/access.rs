//! How an [`ArrayBase`](super::ArrayBase) holds its memory. These names matter only to code that is generic over
//! owned arrays and views.

use std::marker::PhantomData;

use crate::Device;
use crate::backend::Buffer;

/// A buffer and the device that it belongs to.
#[doc(hidden)]
pub struct Storage {
    // First, so that it is freed while its backend still exists.
    pub(crate) buffer: Buffer,
    pub(crate) device: Device,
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
