//! Custom operations, and holding their two sides against each other.

use twinpath::cuda::{Argument, CustomOp, Grid, HostArguments, Program, args};
use twinpath::ndarray::{Array2, Ix1, Ix2};
use twinpath::{Comparison, Device, ErrorKind, Matrix, Result, Tolerance, compare_backends, s};

use crate::foreign::foreign;
use crate::support::{Test, assert_error, tests};

pub(crate) const ON_EITHER: &[(&str, Test)] = tests![one_call_serves_both_backends, both_backends_refuse_alike];
pub(crate) const ON_GPU: &[(&str, Test)] = tests![the_comparison_finds_a_difference];

const SOURCE: &str = "#include <twinpath.cuh>
    __constant__ float scales[64];
    __global__ void k(twinpath::View<const float, 2> x, float offset, twinpath::View<float, 2> y) {
        const int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
        if (row < y.shape[0] && column < y.shape[1]) y(row, column) = x(row, column) * scales[column] + offset;
    }";

fn on_cpu(arguments: &mut HostArguments<'_>) -> Result<()> {
    let (x, offset) = (arguments.array::<f32, Ix2>(0)?, arguments.scalar::<f32>(1)?);
    let scales = arguments.array::<f32, Ix1>(3)?;
    arguments.array_mut::<f32, Ix2>(2)?.assign(&(&x * &scales + offset));
    Ok(())
}

fn input() -> Array2<f32> {
    Array2::from_shape_fn((40, 9), |(row, column)| 1.0 / (1 + row + 3 * column) as f32)
}

/// Reads a transposed view and writes a reversed one.
fn scaled(device: &Device, program: &Program, grid: Grid) -> Result<Matrix<f32>> {
    let operation = CustomOp::new(device, program, "k", on_cpu)?;
    assert_eq!(operation.kernel().is_some(), device.info().gpu.is_some());
    let (x, scales, mut y) =
        (device.upload(&input())?.reversed_axes(), device.full(40, 0.3_f32)?, device.zeros((9, 40))?);
    let target = Argument::view_mut(y.slice_mut(s![..;-1, ..])?);
    // SAFETY: the types match, both views are 9×40, and the kernel checks its position.
    unsafe { operation.run(grid, args![Argument::view(&x), 0.1_f32, target, Argument::global("scales", &scales)]) }?;
    Ok(y)
}

fn one_call_serves_both_backends(device: &Device) -> Result<()> {
    let program = Program::new("scale.cu", SOURCE);
    let expected = input().t().slice(s![..;-1, ..]).mapv(|x| x * 0.3 + 0.1);
    assert_eq!(scaled(device, &program, Grid::covering((9, 40)))?.to_ndarray()?, expected);
    assert_eq!(scaled(device, &program, Grid::covering((0, 40)))?.to_vec()?, [0.0; 360]);
    Ok(())
}

fn both_backends_refuse_alike(device: &Device) -> Result<()> {
    let program = Program::new("scale.cu", SOURCE);
    assert_error(scaled(device, &program, Grid::blocks(1, 2048)), ErrorKind::InvalidArgument, "2048 threads along x");
    let operation = CustomOp::new(device, &program, "k", on_cpu)?;
    let (x, elsewhere) = (device.zeros::<f32, _>((2, 2))?, foreign().zeros::<f32, _>((2, 2))?);
    let mut y = x.to_array()?;
    let run = |arguments: Vec<Argument<'_>>| {
        // SAFETY: every list here is refused.
        unsafe { operation.run(Grid::covering((2, 2)), arguments) }
    };
    assert_error(run(args![Argument::view(&elsewhere)].into()), ErrorKind::DeviceMismatch, "argument 0");
    assert_error(run(args![x.t()].into()), ErrorKind::InvalidArgument, "strides [1, 2]");
    let double = args![Argument::view(&x), 0.5, Argument::view_mut(y.view_mut())];
    assert_error(run(double.into()), ErrorKind::Type, "the f64 0.5");
    if device.info().gpu.is_none() {
        assert_error(run(args![&x].into()), ErrorKind::OutOfRange, "no argument 1 among the 1");
        let read_only = args![&x, 0.5_f32, &x, x.row(0)?];
        assert_error(run(read_only.into()), ErrorKind::Type, "argument 2 is an array of f32 [2, 2] to read, not");
        assert_error(run(args![x.row(0)?].into()), ErrorKind::Shape, "argument 0: an array of shape [2] has 1 axes");
    }
    Ok(())
}

fn the_comparison_finds_a_difference(_: &Device) -> Result<()> {
    let compare = |tolerance, program: &Program| {
        compare_backends(tolerance, |device| scaled(device, program, Grid::covering((9, 40))))
    };
    let (exact, close) = (Program::new("scale.cu", SOURCE), Tolerance::Within { absolute: 0.0, relative: 1e-6 });
    assert!(matches!(compare(Tolerance::SameBits, &exact)?, Comparison::Agreed));
    let contracted = exact.with_fast_math();
    assert_error(compare(Tolerance::SameBits, &contracted), ErrorKind::Mismatch, "of 360 elements, the first at");
    assert!(matches!(compare(close, &contracted)?, Comparison::Agreed));
    let wrong = Program::new("scale.cu", SOURCE.replace("+ offset", "- offset"));
    assert_error(compare(close, &wrong), ErrorKind::Mismatch, "360 of 360 elements, the first at [0, 0]");
    let ignores_its_device = compare_backends(close, |_| twinpath::cpu().upload(&[1]));
    assert_error(ignores_its_device, ErrorKind::DeviceMismatch, "on another device");
    Ok(())
}
