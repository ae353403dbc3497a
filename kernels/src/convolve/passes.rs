//! Plans the launches of `convolve.cu`: one along y and x together, and one along z.

use twinpath_core::backend::{Convolve, VoxelBox};
use twinpath_core::{DType, Error, ErrorKind, Result};

use crate::kernel::{Kernel, Launch, WARP, kernel_file};

/// The results that a thread computes.
const RUN: usize = 16;

/// The results along x in a block.
const TILE_WIDTH: usize = 128;

/// The columns that a tile holds beyond its results.
const HALO: usize = WARP;

/// The taps as the kernels read them: those of z, y and x in the job's type, and then a 1.
pub fn tap_words(job: &Convolve<'_>) -> Vec<u64> {
    let taps = job.taps.into_iter().flatten().chain(&[1.0]);
    if job.dtype == DType::F64 {
        return taps.map(|tap| tap.to_bits()).collect();
    }
    let bits: Vec<_> = taps.map(|&tap| u64::from((tap as f32).to_bits())).collect();
    bits.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 32)).collect()
}

/// The launches, in order. `taps` is the address of the [`tap_words`], and `take_scratch` gives the address of so
/// many bytes, which must last until the launches have run.
pub fn plan(
    job: &Convolve<'_>,
    taps: usize,
    mut take_scratch: impl FnMut(usize) -> Result<usize>,
) -> Result<Vec<Launch>> {
    if !matches!(job.dtype, DType::F32 | DType::F64) {
        return Err(Error::new(
            ErrorKind::Unsupported,
            format!("the cuda backend has no convolution for {}", job.dtype),
        ));
    }
    let filters = |axis: usize| job.taps[axis] != [1.0];
    // The axes that each pass filters.
    let mut passes: Vec<&[usize]> = match (filters(1), filters(2)) {
        (true, true) if job.taps[2].len() <= HALO + 1 => vec![&[1, 2]],
        (true, true) => vec![&[1], &[2]],
        (true, false) => vec![&[1]],
        (false, true) => vec![&[2]],
        (false, false) => vec![],
    };
    if filters(0) || passes.is_empty() {
        passes.push(&[0]);
    }

    let tap_address =
        |axis: usize| taps + job.dtype.size() * job.taps[..axis].iter().map(|taps| taps.len()).sum::<usize>();
    let (mut source, mut start, mut launches) = (Voxels::of(&job.source), job.start, Vec::new());
    for (index, pass) in passes.iter().enumerate() {
        // An axis stays whole until it is filtered.
        let is_waiting = |axis: usize| passes[index + 1..].iter().any(|later| later.contains(&axis));
        let destination = if index + 1 == passes.len() {
            Voxels::of(&job.destination)
        } else {
            let shape = [0, 1, 2].map(|axis| if is_waiting(axis) { source.shape } else { job.destination.shape }[axis]);
            let address = take_scratch(shape.iter().product::<usize>() * job.dtype.size())?;
            Voxels { address, shape, strides: [(shape[1] * shape[2]) as isize, shape[2] as isize, 1] }
        };
        let axes = [0, 1, 2].map(|axis| {
            let (taps, tap_count) =
                if pass.contains(&axis) { (tap_address(axis), job.taps[axis].len()) } else { (tap_address(3), 1) };
            let first_result = if is_waiting(axis) { 0 } else { std::mem::take(&mut start[axis]) };
            Axis {
                taps,
                tap_count,
                first: first_result as isize - (tap_count as isize - 1) / 2,
                source_len: source.shape[axis],
                source_stride: source.strides[axis],
                len: destination.shape[axis],
                stride: destination.strides[axis],
            }
        });
        launches.push(launch(job.dtype, [source.address, destination.address], axes, pass)?);
        source = destination;
    }
    Ok(launches)
}

#[derive(Clone, Copy)]
struct Voxels {
    address: usize,
    shape: [usize; 3],
    strides: [isize; 3],
}

impl Voxels {
    fn of(grid: &VoxelBox<'_>) -> Self {
        Self { address: grid.place.address(), shape: grid.shape, strides: [grid.strides[0], grid.strides[1], 1] }
    }
}

/// The kernel's struct of this name, less its `tiles`.
#[derive(Clone, Copy)]
struct Axis {
    taps: usize,
    tap_count: usize,
    first: isize,
    source_len: usize,
    source_stride: isize,
    len: usize,
    stride: isize,
}

fn launch(dtype: DType, addresses: [usize; 2], [z, y, x]: [Axis; 3], filtered: &[usize]) -> Result<Launch> {
    let is_in_plane = filtered.contains(&2);
    let mut kernel = Kernel::new(kernel_file!("convolve"));
    kernel.alias("Value", dtype).define("IN_PLANE", if is_in_plane { "1" } else { "0" }).constant("RUN", RUN);
    kernel.constant("ONE_SLIDE", is_in_plane && y.tap_count.max(x.tap_count) <= RUN + 1);
    let (axes, tile, threads) = if is_in_plane {
        kernel.constant("TILE_WIDTH", TILE_WIDTH).constant("SEVERAL_ROUNDS", x.tap_count > HALO + 1);
        ([z, y, x], [1, RUN, TILE_WIDTH], TILE_WIDTH + HALO)
    } else {
        (if filtered == [1] { [y, z, x] } else { [z, y, x] }, [RUN, 1, TILE_WIDTH], TILE_WIDTH)
    };
    let tiles = [0, 1, 2].map(|axis| axes[axis].len.div_ceil(tile[axis]));
    let fields = axes.into_iter().zip(tiles).flat_map(|(axis, tiles)| {
        let Axis { taps, tap_count, first, source_len, source_stride, len, stride } = axis;
        [taps, tap_count, first as usize, source_len, source_stride as usize, len, stride as usize, tiles]
    });
    let words = addresses.into_iter().chain(fields).map(|word| word as u64).collect();
    Launch::new(kernel, tiles.iter().product(), threads, words)
}
