//! Plans the launch of `gather.cu`.

use twinpath_core::Result;
use twinpath_core::backend::Gather;

use crate::expression::divider;
use crate::kernel::{Kernel, Launch, WIDEST_ACCESS, Words, kernel_file};

const THREADS: usize = 256;
const UNROLL: usize = 4;

/// The one launch that a gather takes.
pub fn plan(job: &Gather<'_>) -> Result<Launch> {
    let ([outer, count, inner], [outer_stride, index_stride, inner_stride]) = (job.shape, job.strides);
    let (source, destination, size) = (job.source.address(), job.destination.address(), job.dtype.size());
    // The most elements that every slice's start and length are a multiple of.
    let multiples = inner | (outer_stride | index_stride) as usize | ((source | destination) / size);
    let width = if inner_stride == 1 { 1 << (multiples | (WIDEST_ACCESS / size)).trailing_zeros() } else { 1 };

    let units = outer * count * (inner / width);
    let mut words: Words =
        [source, job.indices.address(), destination, units].map(|word| word as u64).into_iter().collect();
    words.extend([count, inner / width].into_iter().flat_map(|len| divider(len as u64, 64)));
    words.extend(
        [outer_stride / width as isize, index_stride / width as isize, inner_stride].map(|stride| stride as u64),
    );
    let mut kernel = Kernel::new(kernel_file!("gather"));
    kernel.constant("BYTES", width * size).constant("UNROLL", UNROLL);
    Launch::new(kernel, units.div_ceil(THREADS * UNROLL), THREADS, words)
}
