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

/// What [`ComputeBackend::hand_over`](crate::backend::ComputeBackend::hand_over) is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handover {
    /// Hold its later work back until the device's default queue has done what it has now.
    FromDefault,
    /// The other way round.
    ToDefault,
    /// Wait until every queue on the device has done what it has now.
    Finish,
}
