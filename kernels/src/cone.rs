//! Plans the launch of a cone-beam projection.

use twinpath_core::Result;
use twinpath_core::backend::{Project, Projection, Stack};

use crate::kernel::{Kernel, Launch, WARP, Words, kernel_file};

const THREADS: usize = 256;

/// The voxels along z that a thread of the back-projection keeps.
const RUN: usize = 16;

/// The one launch that it takes.
pub fn plan(job: &Project<'_>) -> Result<Launch> {
    let ([planes, height, width], mut heights, mut spacing) = (job.volume.shape, [0; 2], [0.0; 3]);
    let (kernel, [layers, down, across]) = match job.projection {
        Projection::Back { is_upright } => {
            let mut kernel = Kernel::new(kernel_file!("cone_back"));
            kernel.constant("RUN", RUN).constant("UPRIGHT", is_upright);
            (kernel, [planes.div_ceil(RUN), height, width])
        }
        Projection::Forward { spacing: sides, heights: taken } => {
            (spacing, heights) = (sides, taken);
            (Kernel::new(kernel_file!("cone_forward")), job.views.shape)
        }
        Projection::Transposed { spacing: sides } => {
            spacing = sides;
            (Kernel::new(kernel_file!("cone_transposed")), job.volume.shape)
        }
    };
    let blocks = [across.div_ceil(WARP), down.div_ceil(THREADS / WARP)];

    let places = [job.volume.place, job.turned.unwrap_or(job.volume.place), job.views.place, job.poses];
    let mut words: Words = places.iter().map(|place| place.address() as u64).collect();
    let counts = |Stack { shape: [a, b, c], first, .. }| [a, b, c, first];
    let counts = counts(job.volume).into_iter().chain(counts(job.views)).chain(blocks).map(|count| count as u32);
    let halves =
        Vec::from_iter(counts.chain(heights.map(i32::cast_unsigned)).chain(spacing.map(f32::to_bits)).chain([0]));
    words.extend(halves.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32));
    Launch::new(kernel, blocks[0] * blocks[1] * layers, THREADS, words)
}
