//! Plans the launch of `map_rows.cu`.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF};
use twinpath_core::backend::{MapRows, Op};

use crate::compiler::Architecture;
use crate::expression::{Expression, Words, unsupported};
use crate::kernel::{Kernel, Launch, MOST_THREADS, REGISTERS, WARP, kernel_file};
use crate::reduce::{largest, rule_sizes};

const FEWEST_THREADS: usize = 128;

/// The registers that a thread needs beside its values.
const OTHER_REGISTERS: usize = 32;

/// The blocks in a cluster that every GPU with clusters can run.
const MOST_BLOCKS: usize = 8;

/// The bytes of values that a thread should hold. With fewer, too few loads are in flight.
const WANTED_BYTES: usize = 128;

/// Past so many instructions for a thread, the compiler takes too long.
const LONGEST_KERNEL: usize = 12_000;

const SHARED_BYTES: usize = 40 << 10;

/// An error if the rows do not fit on the chip.
pub fn plan(job: &MapRows<'_>, architecture: Architecture) -> Result<Launch> {
    let (evaluation, [rows, len], varies) = (&job.map.evaluation, job.extent(), job.varying_steps());
    let destination = Some((job.map.destination.address(), job.map.strides));
    let expression = Expression::new(evaluation, destination)?.in_rows(job.kept, false);
    let (mut is_folded, mut held_bytes, mut lane_bytes) = (vec![false; varies.len()], 0, 0);
    for (index, step) in evaluation.steps.iter().enumerate().rev() {
        if let Op::Fold(fold, terms) = step.op {
            lane_bytes += rule_sizes(fold, evaluation.steps[usize::from(terms)].dtype.size())[0];
        } else if !is_folded[index] {
            continue;
        } else if matches!(step.op, Op::Input(_)) && varies[index] {
            held_bytes += step.dtype.size().max(size_of::<f32>());
        }
        step.op.operands().for_each(|operand| is_folded[operand] = true);
    }

    let lies_across = largest(evaluation).is_some_and(|input| {
        let [row, column] = [job.kept - 1, input.strides.len() - 1].map(|axis| input.strides[axis].unsigned_abs());
        rows > 1 && (1..column).contains(&row)
    });
    let (lanes, rounds) = (len.min(LANES).next_power_of_two(), size_class(len.min(LEAF).div_ceil(LANES)));
    // The lanes of one thread.
    let own = (1 << (WANTED_BYTES / (held_bytes * rounds)).max(1).ilog2()).min(lanes);
    let width = expression.width(own.min(4), false);
    let group = match lanes / width {
        _ if lies_across => lanes / own,
        packs if width > 1 => (lanes / own).max(packs.min(8)),
        packs => (lanes / own).max(packs.div_ceil(2).min(WARP)),
    };
    let group = group.min(lanes / width);
    let packs = lanes / width / group;
    let across = if lies_across { (MOST_THREADS / group).min(WARP).min(rows.next_power_of_two()) } else { 1 };

    let leaves = len.div_ceil(LEAF);
    // Small blocks let a multiprocessor load one row while it folds another.
    let blocks = if architecture.major() >= 9 { leaves.min(MOST_BLOCKS) } else { 1 };
    let own_leaves = leaves.div_ceil(blocks);
    let blocks = leaves.div_ceil(own_leaves);
    let threads = if leaves > 1 { group * own_leaves } else { (group * across).max(FEWEST_THREADS) };
    let values = rounds * packs * width;
    let registers = values * held_bytes / size_of::<u32>() + OTHER_REGISTERS;
    if (lies_across && leaves > 1)
        || leaves > WARP
        || threads > MOST_THREADS
        || registers > (REGISTERS / threads).min(224)
        || values * expression.cost() > LONGEST_KERNEL
        || (group * across > WARP && threads * width * lane_bytes > SHARED_BYTES)
    {
        return Err(unsupported(format_args!("this program over rows of {len}")));
    }

    let mut words = Words::from_slice(&[rows as u64, len as u64]);
    let mut kernel = Kernel::evaluating(kernel_file!("map_rows"), expression.pass(width, &mut words));
    kernel.constant("WIDTH", width).constant("GROUP", group).constant("PACKS", packs).constant("ROUNDS", rounds);
    kernel.start_early().constant("ACROSS", across).constant("LEAVES", own_leaves).constant("BLOCKS", blocks);
    kernel.constant("PER_ROW", !varies[varies.len() - 1]).flag("HAS_CLUSTERS", blocks > 1);
    // Given its way, the compiler takes half as many registers again, and too few rows are then in flight.
    kernel.constant("RESIDENT", (REGISTERS / threads / registers).clamp(1, 2 * MOST_THREADS / threads).min(8));
    let tile_rows = threads / (group * own_leaves);
    Launch::new(kernel, rows.div_ceil(tile_rows) * blocks, threads, words)
}

/// Rounds up to a power of two or to one and a half times one, so that few kernels serve all lengths.
fn size_class(count: usize) -> usize {
    let power = count.next_power_of_two();
    if 4 * count <= 3 * power { power / 4 * 3 } else { power }
}
