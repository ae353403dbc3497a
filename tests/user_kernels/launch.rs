//! Arguments, grids and shared memory.

use twinpath::cuda::{Argument, Grid, args};
use twinpath::ndarray::{Array2, Array3};
use twinpath::{Complex, Device, ErrorKind, Padding, Phase, Result, Volume, coordinate, f16, s};

use crate::support::{Test, assert_error, kernel, tests};

pub(crate) const ON_GPU: &[(&str, Test)] = tests![
    kernels_and_built_in_work_keep_their_order,
    scalars_of_every_size_arrive,
    grids_cover_their_shapes,
    views_keep_their_layout,
    padded_volumes_go_with_their_pitch,
    shared_memory_reaches_the_gpus_limit,
    wrong_launches_are_refused,
    threads_share_a_kernel,
];

const ADD: &str = "__global__ void k(const int* a, int b, int* sum, size_t len) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < len) sum[i] = a[i] + b;
}";

fn kernels_and_built_in_work_keep_their_order(device: &Device) -> Result<()> {
    let (add, len) = (kernel(device, ADD)?, 1 << 22);
    let mut values = device.zeros::<i32, _>(len)?;
    for _ in 0..20 {
        let doubled = (&values * 2).eval()?;
        // SAFETY: the types match, and both arrays have `len` elements.
        unsafe { add.launch(Grid::covering(len), args![doubled.view(), 1, &mut values, len]) }?;
    }
    assert_eq!((values.min()?.item()?, values.max()?.item()?), ((1 << 20) - 1, (1 << 20) - 1));

    device.set_timing(true)?;
    let (source, tail) = (device.zeros::<i32, _>(2)?, values.slice_mut(s![len - 2..])?);
    // SAFETY: the same, for two elements.
    unsafe { add.launch(Grid::covering(2), args![&source, 5, tail, 2_usize]) }?;
    device.take_timings()?;
    // SAFETY: the same.
    unsafe { add.launch(Grid::covering(1), args![&source, 6, values.slice_mut(s![-1..])?, 1_usize]) }?;
    assert!(!device.take_timings()?.get(Phase::Compute).is_zero());
    drop(add);
    assert_eq!(values.slice(s![-3..])?.to_vec()?, [(1 << 20) - 1, 5, 6]);
    Ok(())
}

fn scalars_of_every_size_arrive(device: &Device) -> Result<()> {
    let source = "struct Pair { int a, b; };
    __global__ void k(double* x, bool a, signed char b, unsigned short c, unsigned short half, double d, float e,
                      long long f, double2 g, Pair h, ptrdiff_t i) {
        const double all[] = {+a * 1.0, b * 1.0, c * 1.0, half * 1.0, d, e, f * 1.0, g.x, g.y, h.b * 1.0, i * 1.0};
        x[threadIdx.x] = all[threadIdx.x];
    }";
    let (mut x, pair) = (device.zeros::<f64, _>(11)?, [1_i32, 9].map(i32::to_ne_bytes));
    let (complex, pair) = (Complex::new(6.5, 7.5), Argument::bytes(pair.as_flattened()));
    let arguments =
        args![&mut x, true, -2_i8, 65_535_u16, f16::ONE, 3.25, 4.5_f32, -5_i64 << 40, complex, pair, -3_isize];
    // SAFETY: the types match, and each of 11 threads writes one element.
    unsafe { kernel(device, source)?.launch(Grid::blocks(1, 11), arguments) }?;
    assert_eq!(x.to_vec()?, [1.0, -2.0, 65_535.0, 15_360.0, 3.25, 4.5, (-5_i64 << 40) as f64, 6.5, 7.5, 9.0, -3.0]);
    Ok(())
}

const POSITION: &str = "#include <twinpath.cuh>
#define POSITION(axis) (blockIdx.axis * (long long)blockDim.axis + threadIdx.axis)\n";

fn grids_cover_their_shapes(device: &Device) -> Result<()> {
    let body = "__global__ void k(twinpath::View<int, 3> v) {
        const long long z = POSITION(z), y = POSITION(y), x = POSITION(x);
        if (z < v.shape[0] && y < v.shape[1] && x < v.shape[2]) atomicAdd(&v(z, y, x), 1);
    }";
    let visit = kernel(device, &[POSITION, body].concat())?;
    for (shape, grid, visits) in [
        ([1, 1, 1000], Grid::covering(1000), 1),
        ([1, 65_537, 2], Grid::covering((65_537, 2)), 1),
        ([5, 7, 33], Grid::covering([5, 7, 33]), 1),
        ([70_000, 8, 32], Grid::covering([70_000, 8, 32]), 1),
        ([5, 7, 33], Grid::covering([5, 7, 33]).with_block((2, 3, 5)), 1),
        ([1, 4, 64], Grid::blocks((2, 2), (2, 32)), 1),
        ([1, 1, 8], Grid::covering((0, 8)), 0),
    ] {
        let mut counts = device.zeros::<i32, _>(shape)?;
        // SAFETY: the kernel checks its position against the view.
        unsafe { visit.launch(grid, [Argument::view_mut(counts.view_mut())]) }?;
        assert_eq!((counts.min()?.item()?, counts.max()?.item()?), (visits, visits), "{shape:?}");
    }
    Ok(())
}

fn views_keep_their_layout(device: &Device) -> Result<()> {
    let body = "__global__ void k(twinpath::View<const short, 2> from, twinpath::View<short, 2> to) {
        const unsigned y = POSITION(y), x = POSITION(x);
        if (y < to.shape[0] && x < to.shape[1]) to(y, x) = from(y, x);
    }";
    let copy = kernel(device, &[POSITION, body].concat())?;
    let host = Array2::from_shape_fn((9, 8), |(y, x)| (10 * y + x) as i16);
    let (source, mut target) = (device.upload(&host)?, device.zeros::<i16, _>((8, 10))?);
    let (from, to) = (source.slice(s![..;-2, 1..5])?.t(), target.slice_mut(s![4..;-1, ..;2])?);
    // SAFETY: both views are 4×5, and the kernel checks its position.
    unsafe { copy.launch(Grid::covering(from.shape()), [Argument::view(&from), Argument::view_mut(to)]) }?;
    let mut expected = Array2::zeros((8, 10));
    expected.slice_mut(s![4..;-1, ..;2]).assign(&host.slice(s![..;-2, 1..5]).t());
    assert_eq!(target.to_ndarray()?, expected);
    Ok(())
}

fn padded_volumes_go_with_their_pitch(device: &Device) -> Result<()> {
    let body = "__global__ void k(const float* from, float* to, size_t height, size_t pitch) {
        const size_t at = (POSITION(z) * height + POSITION(y)) * pitch + POSITION(x);
        to[at] = 2 * from[at];
    }";
    let host = Array3::from_shape_fn((3, 17, 33), |(z, y, x)| (z * 10_000 + y * 100 + x) as f32);
    let from = Volume::upload(device, &host, Padding::BLOCK_32X16)?;
    let mut to = Volume::<f32>::zeros(device, from.dim(), from.padding())?;
    let grid = Grid::covering(from.dim()).with_block((16, 32));
    let double = kernel(device, &[POSITION, body].concat())?;
    // SAFETY: whole blocks reach exactly to the end of the padding.
    unsafe { double.launch(grid, args![&from, &mut to, from.padded_dim()[1], from.pitch()]) }?;
    assert_eq!(to.to_ndarray()?, host * 2.0);
    Ok(())
}

fn shared_memory_reaches_the_gpus_limit(device: &Device) -> Result<()> {
    let source = "__global__ void k(int* x, int len) {
        extern __shared__ int copy[];
        __shared__ int step;
        if (threadIdx.x == 0) step = blockDim.x;
        for (int i = threadIdx.x; i < len; i += blockDim.x) copy[i] = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < len; i += step) x[i] = copy[len - 1 - i];
    }";
    let reverse = kernel(device, source)?;
    let (most, grid) = (reverse.max_shared_bytes(), Grid::blocks(1, 256));
    assert!(most > 48 << 10);
    for len in [100, most as i32 / 4] {
        let mut x = device.eval(coordinate(len as usize, 0).cast::<i32>())?;
        // SAFETY: the array and the shared memory hold `len` ints.
        unsafe { reverse.launch(grid.clone().with_shared_bytes(4 * len as usize), args![&mut x, len]) }?;
        assert!(x.to_vec()?.into_iter().eq((0..len).rev()));
    }
    // SAFETY: with a length of 0 it touches nothing.
    let too_much = unsafe { reverse.launch(grid.with_shared_bytes(most + 1), args![0_usize, 0]) };
    assert_error(too_much, ErrorKind::InvalidArgument, &format!("this GPU leaves it {most}"));
    Ok(())
}

fn wrong_launches_are_refused(device: &Device) -> Result<()> {
    use ErrorKind::{DeviceMismatch, InvalidArgument, Type};
    let add = kernel(device, &ADD.replace("void k", "void __launch_bounds__(128) k"))?;
    assert_eq!(add.max_threads_per_block(), 128);
    let (a, mut sum) = (device.upload(&[1, 2, 3, 4])?, device.zeros::<i32, _>(4)?);
    let (on_cpu, on_another) = (twinpath::cpu().upload(&[1])?, twinpath::open("cuda")?.upload(&[1])?);
    let launch = |grid: &Grid, arguments: Vec<Argument<'_>>| {
        // SAFETY: a launch that the checks let through has the right types, and a length that both arrays have.
        unsafe { add.launch(grid.clone(), arguments) }
    };
    for grid in &[Grid::covering(4), Grid::covering(0)] {
        assert_error(launch(grid, args![&a, 1, &mut sum].into()), InvalidArgument, "`k`: it has 4 parameters, not 3");
        assert_error(launch(grid, args![&a, 1, &mut sum, 4_usize, 0].into()), InvalidArgument, "4 parameters, not 5");
        let message = "argument 3, the i32 4, has 4 bytes, but its parameter has 8";
        assert_error(launch(grid, args![&a, 1, &mut sum, 4].into()), Type, message);
        assert_error(launch(grid, args![Argument::view(&a), 1, &mut sum, 4_usize].into()), Type, "a view of i32 [4]");
        assert_error(launch(grid, args![&on_cpu, 1, &mut sum, 1_usize].into()), DeviceMismatch, "is on cpu");
        assert!(launch(&Grid::covering(0), args![&on_another, 1, &mut sum, 1_usize].into()).is_ok());
        let backwards = a.slice(s![..;-1])?;
        assert_error(launch(grid, args![backwards, 1, &mut sum, 4_usize].into()), InvalidArgument, "strides [-1]");
    }
    let large_blocks = launch(&Grid::blocks(1, 129), args![&a, 1, &mut sum, 4_usize].into());
    assert_error(large_blocks, InvalidArgument, "129 threads, and this kernel takes at most 128");
    assert_eq!(sum.to_vec()?, [0; 4]);
    launch(&Grid::covering(4), args![&a, 1, &mut sum, 4_usize].into())?;
    assert_eq!(sum.to_vec()?, [2, 3, 4, 5]);
    Ok(())
}

fn threads_share_a_kernel(device: &Device) -> Result<()> {
    let (add, zeros) = (&kernel(device, ADD)?, &device.zeros::<i32, _>(1000)?);
    let work = |t: i32| {
        let mut x = device.zeros::<i32, _>(1000)?;
        // SAFETY: the types match, and both arrays have 1,000 elements.
        unsafe { add.launch(Grid::covering(1000), args![zeros, t, &mut x, 1000_usize]) }?;
        x.sum()?.item()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|t| scope.spawn(move || work(t))).collect();
        threads
            .into_iter()
            .zip(0..)
            .try_for_each(|(thread, t)| thread.join().unwrap().map(|sum| assert_eq!(sum, 1000 * t)))
    })
}
