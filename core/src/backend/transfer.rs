//! Descriptors of copies between the host and a device. Both sides are contiguous.

use std::mem::MaybeUninit;

use super::Place;

/// A copy to the device.
#[non_exhaustive]
pub struct Upload<'a> {
    /// Where the first byte goes.
    pub destination: Place<'a>,
    /// The bytes.
    pub source: &'a [u8],
}

/// A copy from the device.
#[non_exhaustive]
pub struct Download<'a> {
    /// The host memory to fill.
    pub destination: &'a mut [MaybeUninit<u8>],
    /// Where the first byte comes from.
    pub source: Place<'a>,
}
