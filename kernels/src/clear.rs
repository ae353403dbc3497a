//! Plans the launch of `clear.cu`.

use twinpath_core::Result;

use crate::kernel::{Kernel, Launch, WIDEST_ACCESS, Words, kernel_file};

const THREADS: usize = 256;

/// Zeroes scratch, which has been rounded up to whole [`WIDEST_ACCESS`]es.
pub(crate) fn plan(address: usize, bytes: usize) -> Result<Launch> {
    let (mut kernel, count) = (Kernel::new(kernel_file!("clear")), bytes.div_ceil(WIDEST_ACCESS));
    kernel.start_early();
    Launch::new(kernel, count.div_ceil(THREADS), THREADS, Words::from_slice(&[address as u64, count as u64]))
}
