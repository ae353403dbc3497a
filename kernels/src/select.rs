//! Plans the launch of `select.cu`.

use twinpath_core::Result;
use twinpath_core::backend::Select;
use twinpath_core::backend::order::LEAF;

use crate::expression::Expression;
use crate::kernel::{Kernel, Launch, Words, kernel_file};

const THREADS: usize = 256;

/// The one launch that a selection takes.
pub fn plan(job: &Select<'_>) -> Result<Launch> {
    let values = Expression::new(&job.values, None)?;
    let (unroll, blocks) = (if values.is_long() { 2_usize } else { 8 }, values.positions().div_ceil(LEAF));
    let mut words: Words = [job.destination, job.mask, job.starts].iter().map(|place| place.address() as u64).collect();
    let mut kernel = Kernel::evaluating(kernel_file!("select"), values.pass(1, &mut words));
    kernel.start_early().constant("UNROLL", unroll);
    Launch::new(kernel, blocks, THREADS, words)
}
