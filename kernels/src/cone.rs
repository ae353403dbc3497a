//! Plans the launches of a cone-beam projection.

use twinpath_core::Result;
use twinpath_core::backend::{Project, Projection, Stack};

use crate::kernel::{Kernel, KernelFile, Launch, Words, kernel_file};

const THREADS: usize = 128;

/// How threads lie over a stack. With a narrow warp, its rays or spots stay within few cache lines in every view.
#[derive(Clone, Copy)]
struct Spread {
    /// The threads of a block along the last axis.
    across: usize,
    /// The elements of a thread along the first.
    run: usize,
}

const OVER_PIXELS: Spread = Spread { across: 32, run: 1 };
const BACK: Spread = Spread { across: 16, run: 16 };
const TRANSPOSED: Spread = Spread { across: 8, run: 4 };

/// The blocks of a back-projection that a multiprocessor should hold. Left alone, the compiler leaves room for too few.
const RESIDENT: usize = 6;

/// The launches, in order. `take_scratch` gives the address of so many bytes, which must last until they have run.
pub fn plan(job: &Project<'_>, mut take_scratch: impl FnMut(usize) -> Result<usize>) -> Result<Vec<Launch>> {
    match job.projection {
        Projection::Back { is_upright } => {
            let mut launch = launch(job, kernel_file!("cone_back"), job.volume, BACK, 0)?;
            launch.kernel.constant("UPRIGHT", is_upright).constant("RESIDENT", RESIDENT);
            Ok(vec![launch])
        }
        Projection::Forward { .. } => {
            let turned = job.turned.unwrap_or(job.volume.place).address();
            Ok(vec![launch(job, kernel_file!("cone_forward"), job.views, OVER_PIXELS, turned)?])
        }
        Projection::Transposed { .. } => {
            let rays = take_scratch(job.views.shape.iter().product::<usize>() * Project::RAY_LEN * size_of::<f32>())?;
            Ok(vec![
                launch(job, kernel_file!("cone_rays"), job.views, OVER_PIXELS, rays)?,
                launch(job, kernel_file!("cone_transposed"), job.volume, TRANSPOSED, rays)?,
            ])
        }
    }
}

fn launch(job: &Project<'_>, file: KernelFile, over: Stack<'_>, spread: Spread, other: usize) -> Result<Launch> {
    let (spacing, heights) = match job.projection {
        Projection::Back { .. } => ([0.0; 3], [0; 2]),
        Projection::Forward { spacing, heights } => (spacing, heights),
        Projection::Transposed { spacing } => (spacing, [0; 2]),
    };
    let [layers, down, across] = over.shape;
    let blocks = [across.div_ceil(spread.across), down.div_ceil(THREADS / spread.across)];

    let addresses = [job.volume.place.address(), other, job.views.place.address(), job.poses.address()];
    let mut words = Words::from_slice(&addresses.map(|address| address as u64));
    let counts = |Stack { shape: [a, b, c], first, .. }| [a, b, c, first];
    let counts = counts(job.volume).into_iter().chain(counts(job.views)).chain(blocks).map(|count| count as u32);
    let halves =
        Vec::from_iter(counts.chain(heights.map(i32::cast_unsigned)).chain(spacing.map(f32::to_bits)).chain([0]));
    words.extend(halves.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32));
    let mut kernel = Kernel::new(file);
    kernel.constant("ACROSS", spread.across).constant("RUN", spread.run);
    Launch::new(kernel, blocks[0] * blocks[1] * layers.div_ceil(spread.run), THREADS, words)
}
