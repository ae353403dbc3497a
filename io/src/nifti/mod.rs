//! NIfTI-1 and NIfTI-2.
//!
//! The nifti crate reads only version 1, writes only whole ndarrays to paths, and panics on some qforms.

mod codes;
mod forms;
mod header;
mod read;
mod write;

pub(crate) use self::read::{open, open_pair};
pub(crate) use self::write::{axis_order, header, left_out, was_stored_as};
