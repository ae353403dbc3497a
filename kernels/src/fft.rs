//! Plans the launch of `hermitian.cu`. The transforms themselves are cuFFT's.

use twinpath_core::Result;
use twinpath_core::backend::Fft;

use crate::kernel::{Kernel, Launch, Words, kernel_file};

const THREADS: usize = 256;

/// Makes the source of a complex-to-real transform symmetric, in place.
pub fn plan_symmetry(job: &Fft<'_>) -> Result<Launch> {
    let from_end = |axis: usize| job.shape.iter().rev().nth(axis).copied().unwrap_or(1);
    let [len, rows, planes] = [0, 1, 2].map(from_end);
    let ends = if len % 2 == 0 { 2 } else { 1 };
    let count = job.batch * planes * rows * ends;
    let words = [job.source.address(), count, ends, planes, rows, len / 2 + 1].map(|word| word as u64);
    let mut kernel = Kernel::new(kernel_file!("hermitian"));
    kernel.alias("Part", job.dtype);
    Launch::new(kernel, count.div_ceil(THREADS), THREADS, Words::from_slice(&words))
}
