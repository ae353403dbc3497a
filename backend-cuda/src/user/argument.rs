//! What a launch passes to a kernel.

use std::{fmt, slice};

use smallvec::SmallVec;
use twinpath_core::access::{Access, Exclusive, Shared, WriteAccess};
use twinpath_core::ndarray::IxDyn;
use twinpath_core::{
    AnyView, ArrayBase, ArrayView, ArrayViewMut, Complex, Device, Element, Error, ErrorKind, Result, Scalar, Untyped,
    Volume, bf16, f16, with_element,
};

/// The arguments of a launch, each made by [`Argument::from`](crate::Argument): `args![&input, &mut output, 2.0_f32]`.
#[macro_export]
macro_rules! args {
    () => { ::core::iter::empty::<$crate::Argument<'_>>() };
    ($($argument:expr),+ $(,)?) => { [$($crate::Argument::from($argument)),+] };
}

/// One argument of a launch. [`args!`](crate::args) makes a list of them.
///
/// | From | The kernel's parameter |
/// |---|---|
/// | `&array` or a view, contiguous | `const T*` |
/// | `&mut array` or a writable view, contiguous | `T*` |
/// | `&volume`, `&mut volume` | The same, with rows [`pitch`](Volume::pitch) elements apart if it is padded |
/// | A number or a `bool` | The type of that size. A bare `1` is an `int`, `1.0` a `double`, a `usize` a `size_t` |
pub struct Argument<'a>(pub(super) Passed<'a>);

pub(super) enum Passed<'a> {
    Scalar(Scalar),
    Bytes(&'a [u8]),
    Read(AnyView<'a>, Passing<'a>),
    Written(ArrayViewMut<'a, Untyped, IxDyn>, Passing<'a>),
}

/// How an array reaches the kernel.
#[derive(Clone, Copy)]
pub(super) enum Passing<'a> {
    Pointer,
    /// A pointer too, whose gaps the kernel knows of.
    Volume,
    View,
    Global(&'a str),
}

pub(super) type Bytes = SmallVec<[u8; 16]>;

impl<'a> Argument<'a> {
    /// An array of any layout, for a parameter `twinpath::View<const T, RANK>` from `#include <twinpath.cuh>`.
    pub fn view<T, D>(array: impl Into<ArrayView<'a, T, D>>) -> Self {
        Self(Passed::Read(array.into().into_any(), Passing::View))
    }

    /// The same, for a `twinpath::View<T, RANK>` that the kernel writes.
    pub fn view_mut<T, D>(array: ArrayViewMut<'a, T, D>) -> Self {
        Self(Passed::Written(array.into_any(), Passing::View))
    }

    /// A number in generic code. One of a known type needs only `from`.
    pub fn scalar(value: impl Into<Scalar>) -> Self {
        Self(Passed::Scalar(value.into()))
    }

    /// A struct or a vector type by value, as the bytes of its C++ layout.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Passed::Bytes(bytes))
    }

    /// No parameter: before the launch, the contiguous `array` is copied to the start of the global `name`.
    ///
    /// The copy stays on the GPU, and no other thread's launch of this kind comes between it and the kernel.
    pub fn global<T, D>(name: &'a str, array: impl Into<ArrayView<'a, T, D>>) -> Self {
        Self(Passed::Read(array.into().into_any(), Passing::Global(name)))
    }

    pub(super) fn array(&self) -> Option<(AnyView<'_>, Passing<'a>)> {
        match &self.0 {
            Passed::Read(array, passing) => Some((array.view(), *passing)),
            Passed::Written(array, passing) => Some((array.view(), *passing)),
            Passed::Scalar(_) | Passed::Bytes(_) => None,
        }
    }

    /// What can be checked with no kernel. `index` is the argument's place in the list.
    pub(super) fn check(&self, index: usize, device: &Device) -> Result<()> {
        let Some((array, passing)) = self.array() else { return Ok(()) };
        array.device().check_sound()?;
        let (kind, problem) = match passing {
            _ if array.device().is_recording() => (
                ErrorKind::Unsupported,
                "belongs to a recording, which cannot hold a kernel of your own; launch it between two replays"
                    .to_owned(),
            ),
            _ if !array.device().mixes_with(device) => {
                let (own, other) = (device.info().id, array.device().info().id);
                (ErrorKind::DeviceMismatch, format!("is on {other}, and the kernel on {own}; move it with `to_device`"))
            }
            Passing::Pointer if !array.is_contiguous() => (
                ErrorKind::InvalidArgument,
                format!(
                    "has the strides {:?}, which a pointer does not show; pass it with `Argument::view`, copy it with \
                     `to_array`, or pass its `address()` and its strides",
                    array.strides()
                ),
            ),
            Passing::Global(_) if !array.is_contiguous() => {
                (ErrorKind::InvalidArgument, "is not contiguous; copy it with `to_array`".to_owned())
            }
            _ => return Ok(()),
        };
        Err(Error::new(kind, format!("argument {index}, {self:?}, {problem}")))
    }

    /// The value of the kernel's parameter, if this is one.
    pub(super) fn to_parameter(&self) -> Option<Bytes> {
        match (&self.0, self.array()) {
            (_, Some((_, Passing::Global(_)))) => None,
            (_, Some((array, passing))) => {
                let mut bytes = Bytes::from_slice(&array.address().to_ne_bytes());
                if matches!(passing, Passing::View) {
                    bytes.extend(array.shape().iter().flat_map(|len| len.to_ne_bytes()));
                    bytes.extend(array.strides().iter().flat_map(|stride| stride.to_ne_bytes()));
                }
                Some(bytes)
            }
            (Passed::Scalar(scalar), _) => Some(with_element!(scalar.dtype(), T => bytes_of(scalar.cast::<T>()))),
            (Passed::Bytes(bytes), _) => Some(Bytes::from_slice(bytes)),
            (Passed::Read(..) | Passed::Written(..), None) => unreachable!("these hold arrays"),
        }
    }
}

fn bytes_of<T: Element>(value: T) -> Bytes {
    // SAFETY: elements are plain numbers with no padding.
    Bytes::from_slice(unsafe { slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) })
}

macro_rules! from_scalars {
    ($($scalar:ty),+) => {$(
        impl From<$scalar> for Argument<'_> {
            fn from(value: $scalar) -> Self {
                Self::scalar(value)
            }
        }
    )+};
}

from_scalars!(bool, u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>, Scalar);

impl From<usize> for Argument<'_> {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<isize> for Argument<'_> {
    fn from(value: isize) -> Self {
        (value as i64).into()
    }
}

impl<'a, S: Access, T, D> From<&'a ArrayBase<S, T, D>> for Argument<'a> {
    fn from(array: &'a ArrayBase<S, T, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T, D> From<ArrayBase<Shared<'a>, T, D>> for Argument<'a> {
    fn from(view: ArrayBase<Shared<'a>, T, D>) -> Self {
        Self(Passed::Read(view.into_any(), Passing::Pointer))
    }
}

impl<'a, S: WriteAccess, T, D> From<&'a mut ArrayBase<S, T, D>> for Argument<'a> {
    fn from(array: &'a mut ArrayBase<S, T, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, T, D> From<ArrayBase<Exclusive<'a>, T, D>> for Argument<'a> {
    fn from(view: ArrayBase<Exclusive<'a>, T, D>) -> Self {
        Self(Passed::Written(view.into_any(), Passing::Pointer))
    }
}

impl<'a, T: Element> From<&'a Volume<T>> for Argument<'a> {
    fn from(volume: &'a Volume<T>) -> Self {
        Self(Passed::Read(volume.view().into_any(), Passing::Volume))
    }
}

impl<'a, T: Element> From<&'a mut Volume<T>> for Argument<'a> {
    fn from(volume: &'a mut Volume<T>) -> Self {
        Self(Passed::Written(volume.view_mut().into_any(), Passing::Volume))
    }
}

/// As errors name it: `the f32 1.5`, `a view of f32 [3, 4]`.
impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0, self.array()) {
            (_, Some((array, passing))) => {
                let noun = if matches!(passing, Passing::View) { "a view" } else { "an array" };
                write!(f, "{noun} of {} {:?}", array.dtype(), array.shape())
            }
            (Passed::Scalar(scalar), _) => write!(f, "the {} {scalar}", scalar.dtype()),
            _ => f.write_str("a struct"),
        }
    }
}
