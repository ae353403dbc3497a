//! What SciPy's `ndimage` has: filters over a window, and values between elements. All are composed of expressions.

mod arithmetic;
mod border;
mod dense;
mod interpolate;
mod network;
mod rank;
mod window;

pub use self::border::Border;
pub(crate) use self::border::pad_into;
pub use self::interpolate::Interpolation;
pub(crate) use self::interpolate::{Sampling, mapped, with_samples};
