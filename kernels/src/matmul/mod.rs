//! Plans the launch of `matmul.cu` or `matmul_small.cu`.

mod tilings;

use twinpath_core::backend::{Accumulation, MatMul, StridedPlace};
use twinpath_core::{Result, Scalar};

use self::tilings::Tiling;
use crate::batch::{index_type, push_axis};
use crate::expression::word_of;
use crate::kernel::{Chip, Kernel, KernelFile, Launch, WIDEST_ACCESS, Words, kernel_file};

/// A product of no more multiply-adds, or with no more terms, would leave a tile mostly idle.
const FEW_PRODUCTS: usize = 4096;
const FEW_TERMS: usize = 4;

/// The one launch that a batch of ordered products takes.
pub fn plan(job: &MatMul<'_>, chip: Chip) -> Result<Launch> {
    let is_small = job.inner <= FEW_TERMS || (job.rows * job.columns).saturating_mul(job.inner) <= FEW_PRODUCTS;
    if is_small { small(job) } else { tiled(job, chip) }
}

fn small(job: &MatMul<'_>) -> Result<Launch> {
    const THREADS: usize = 128;
    let sum_size = job.dtype.sum_type().size();
    let width =
        width(&job.right, job.dtype.size(), 1, job.columns).min(width(&job.destination, sum_size, 1, job.columns));
    let [left, right, result] = operands(job).map(StridedPlace::of_matrix);
    let axes = [
        (job.rows, [left[0], 0, result[0]]),
        (job.columns / width, [0, right[1], 1].map(|stride| stride * width as isize)),
    ];
    let count = job.count() * job.rows * (job.columns / width);
    let (index, bits) = index_type(count);
    let (mut kernel, words) = begin(kernel_file!("matmul_small"), job, count, &axes, bits);
    kernel.alias("Index", index).constant("WIDTH", width);
    Launch::new(kernel, count.div_ceil(THREADS), THREADS, words)
}

fn tiled(job: &MatMul<'_>, chip: Chip) -> Result<Launch> {
    let (tiling, size) = (Tiling::best(job, chip), job.dtype.size());
    let (mut kernel, words) = begin(kernel_file!("matmul"), job, job.count(), &[], 32);
    let sides = [
        (&job.left, 1, job.rows, ["LEFT_READS_ALONG", "LEFT_LIES_ALONG", "LEFT_WIDTH"]),
        (&job.right, 0, job.columns, ["RIGHT_READS_ALONG", "RIGHT_LIES_ALONG", "RIGHT_WIDTH"]),
    ];
    for (factor, inner, lines, names) in sides {
        let strides = factor.of_matrix();
        let reads_along = lines == 1 || strides[inner].unsigned_abs() < strides[1 - inner].unsigned_abs();
        let is_turned = reads_along && tiling.turns && strides[inner] == 1 && size >= 4;
        let width = match reads_along {
            true if is_turned => 1,
            true => width(factor, size, inner, job.inner),
            false => width(factor, size, 1 - inner, lines),
        };
        kernel.constant(names[0], reads_along).constant(names[1], reads_along && !is_turned).constant(names[2], width);
    }
    kernel.constant("RESULT_WIDTH", width(&job.destination, job.dtype.sum_type().size(), 1, job.columns));
    tiling.configure(&mut kernel, size);
    Launch::new(kernel, tiling.blocks(job), tiling.threads(), words)
}

fn operands<'a>(job: &'a MatMul<'a>) -> [&'a StridedPlace<'a>; 3] {
    [&job.left, &job.right, &job.destination]
}

/// The settings and the words of `product.cuh`. `more_axes` go in front of that of the leaves.
fn begin(
    file: KernelFile,
    job: &MatMul<'_>,
    count: usize,
    more_axes: &[(usize, [isize; 3])],
    bits: u32,
) -> (Kernel, Words) {
    let (sum_type, leaves) = (job.dtype.sum_type(), job.batch.len() - 1);
    let [left, right, result] =
        operands(job).map(|array| (array.place.address() as u64, array.of_matrix().map(|stride| stride as u64)));
    let mut words =
        Words::from_slice(&[left.0, left.1[0], left.1[1], right.0, right.1[1], right.1[0], result.0, result.1[0]]);
    words.extend([job.rows, job.columns, job.inner, job.batch[leaves], count].map(|len| len as u64));
    words.push(match job.accumulation {
        Accumulation::Replace => 0,
        Accumulation::Add(scale) => word_of(Scalar::F64(scale).cast_to(sum_type)),
    });
    let axis = |axis: usize| (job.batch[axis], operands(job).map(|array| array.strides[axis]));
    // An axis of 1 spares a second kernel for a single product.
    let idle = (leaves == 0).then_some((1, [0; 3]));
    let axes = (0..leaves).map(axis).chain(idle).chain(more_axes.iter().copied()).chain([axis(leaves)]);
    axes.clone().for_each(|(len, strides)| push_axis(&mut words, len, strides, bits));
    let mut kernel = Kernel::new(file);
    kernel.alias("Stored", job.dtype).alias("Sum", sum_type).start_early();
    kernel.constant("ADDS", job.accumulation != Accumulation::Replace).constant("BATCH_RANK", axes.count());
    (kernel, words)
}

/// The most elements that can move at once along an axis of the matrices, which has `len`.
fn width(array: &StridedPlace<'_>, size: usize, axis: usize, len: usize) -> usize {
    let along = array.strides.len() - 2 + axis;
    let others = array.strides.iter().enumerate().filter(|&(other, _)| other != along);
    let multiples = others.fold(len | (array.place.address() / size), |all, (_, &stride)| all | stride as usize);
    if array.strides[along] == 1 { 1 << (multiples | (WIDEST_ACCESS / size)).trailing_zeros() } else { 1 }
}
