//! Uploads and downloads, which here are copies within host memory.

use std::mem::MaybeUninit;
use std::slice;

use twinpath_core::backend::{Download, Upload};

use crate::workers::Workers;

pub(crate) fn upload(workers: &Workers, job: Upload<'_>) {
    // SAFETY: the core checked the range, and holds the destination exclusively.
    let destination = unsafe { slice::from_raw_parts_mut(job.destination.address() as *mut _, job.source.len()) };
    copy(workers, destination, job.source);
}

pub(crate) fn download(workers: &Workers, job: Download<'_>) {
    // SAFETY: the core checked the range, whose elements are initialised and are not written meanwhile.
    let source = unsafe { slice::from_raw_parts(job.source.address() as *const u8, job.destination.len()) };
    copy(workers, job.destination, source);
}

fn copy(workers: &Workers, destination: &mut [MaybeUninit<u8>], source: &[u8]) {
    workers.split_mut(destination, 1, |start, part| {
        let source = &source[start..][..part.len()];
        // SAFETY: the slices are equally long, and one is borrowed exclusively.
        unsafe { source.as_ptr().copy_to_nonoverlapping(part.as_mut_ptr().cast(), part.len()) };
    });
}
