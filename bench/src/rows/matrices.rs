//! Segments, copies, products and the steps of training.

#[allow(dead_code, reason = "only the step on one sample is timed")]
#[path = "../../../examples/train/network.rs"]
mod network;

use twinpath::backend::order;
use twinpath::{Device, Vector, f16, s};

use self::network::Network;
use crate::harness::{Bench, Outcome, check};

type Row = fn(&Bench, &str) -> Outcome;

const ROWS: &[(&str, Row)] = &[
    ("segments/4", |bench, row| equal(bench, row, 4)),
    ("segments/32", |bench, row| equal(bench, row, 32)),
    ("segments/1000", |bench, row| equal(bench, row, 1000)),
    ("segments/65536", |bench, row| equal(bench, row, 65_536)),
    ("segments/ragged-4", |bench, row| ragged(bench, row, |unit| 9.0 * unit)),
    ("segments/ragged-32", |bench, row| ragged(bench, row, |unit| 65.0 * unit)),
    ("segments/ragged-1000", |bench, row| ragged(bench, row, |unit| 2001.0 * unit)),
    // Pareto's law: half have under 8 elements, and a few have millions.
    ("segments/ragged-skewed", |bench, row| ragged(bench, row, |unit| 4.0 / (1.0 - unit).max(1e-6))),
    ("segments/argmax-1000", argmax),
    ("matrix/transpose", transpose),
    ("matrix/gather-rows", gather_rows),
    ("matrix/rank-1", rank_one),
    ("matrix/matvec-f16", |bench, row| half_product(bench, row, false)),
    ("matrix/matvec-t-f16", |bench, row| half_product(bench, row, true)),
    ("matrix/uniform", uniform),
    ("train/784-128-10", |bench, row| step(bench, row, [784, 128, 10])),
    ("train/3072-10000-10", |bench, row| step(bench, row, [3072, 10_000, 10])),
];

pub(super) fn run(bench: &Bench) -> Outcome {
    ROWS.iter().filter(|(row, _)| bench.wants(row)).try_for_each(|(row, run)| run(bench, row))
}

/// Some indices below `len`, with both ends.
fn spread(len: usize) -> impl Iterator<Item = usize> {
    (0..=6).map(move |step| (len - 1) * step / 6)
}

fn check_sums(row: &str, values: &Vector<f32>, sums: &Vector<f32>, start: impl Fn(usize) -> usize) -> Outcome {
    spread(sums.len()).try_for_each(|at| {
        let terms = values.slice(s![start(at)..start(at + 1)])?.to_vec()?;
        check(row, &[sums.get(at)?], |_| order::sum(&terms))
    })
}

fn equal(bench: &Bench, row: &str, width: usize) -> Outcome {
    let values = bench.random(bench.large() / width * width, 1)?;
    let segments = values.chunks(width)?;
    check_sums(row, &values, &segments.sum()?, |at| at * width)?;
    bench.time_ours(row, 4 * (values.len() + values.len() / width), || segments.sum())
}

/// `length` turns a uniform number into a segment's length.
fn ragged(bench: &Bench, row: &str, length: fn(f32) -> f32) -> Outcome {
    let values = bench.random(bench.large(), 1)?;
    let units = bench.random(values.len() / 4, 2)?.into_vec()?;
    let ends = units.into_iter().scan(0, |end, unit| {
        *end += length(unit) as usize;
        Some(*end)
    });
    let borders: Vec<_> = [0].into_iter().chain(ends.take_while(|&end| end <= values.len())).collect();
    let offsets = bench.device.offsets(&borders)?;
    let segments = values.segments(&offsets)?;
    check_sums(row, &values, &segments.sum()?, |at| borders[at])?;
    bench.time_ours(row, 4 * borders[borders.len() - 1] + (8 + 4) * borders.len(), || segments.sum())
}

fn argmax(bench: &Bench, row: &str) -> Outcome {
    let matrix = bench.random((bench.large() / 1000, 1000), 1)?;
    let found = matrix.along(1)?.argmax()?;
    for at in spread(matrix.nrows()) {
        let greatest = matrix.row(at)?.max()?.item()?;
        check(row, &[matrix.get((at, found.get(at)? as usize))?], |_| greatest)?;
    }
    bench.time_ours(row, 4 * matrix.len(), || matrix.along(1)?.argmax())
}

fn transpose(bench: &Bench, row: &str) -> Outcome {
    let side = bench.large().isqrt();
    let matrix = bench.random((side, side), 1)?;
    let mut turned = matrix.transpose()?;
    for at in spread(side) {
        let column = matrix.column(at)?.to_vec()?;
        check(row, &turned.row(at)?.to_vec()?, |index| column[index])?;
    }
    bench.time_ours(row, 8 * matrix.len(), || turned.assign(matrix.t()))
}

fn gather_rows(bench: &Bench, row: &str) -> Outcome {
    let rows = bench.large() / 256;
    let matrix = bench.random((rows, 256), 1)?;
    let picks: Vec<_> = (0..rows).map(|at| at * 40_503 % rows).collect();
    let indices = bench.device.indices(&picks)?;
    let picked = matrix.gather(0, &indices)?;
    for at in spread(rows) {
        let source = matrix.row(picks[at])?.to_vec()?;
        check(row, &picked.row(at)?.to_vec()?, |index| source[index])?;
    }
    bench.time_ours(row, 8 * matrix.len(), || matrix.gather(0, &indices))
}

fn rank_one(bench: &Bench, row: &str) -> Outcome {
    let side = bench.large().isqrt();
    let (mut weights, deltas, inputs) =
        (bench.random((side, side), 1)?, bench.random(side, 2)?, bench.random(side, 3)?);
    let (old, delta, factors) = (weights.row(side - 1)?.to_vec()?, deltas.get(side - 1)?, inputs.to_vec()?);
    weights.add_outer(0.1, &deltas, &inputs)?;
    check(row, &weights.row(side - 1)?.to_vec()?, |at| old[at] + 0.1 * delta * factors[at])?;
    bench.time_ours(row, 8 * side * side, || weights.add_outer(0.1, &deltas, &inputs))
}

fn half_product(bench: &Bench, row: &str, is_transposed: bool) -> Outcome {
    let side = bench.large().isqrt();
    let (stored, x) = (bench.random((side, side), 1)?.cast::<f16>().eval()?, bench.random(side, 2)?);
    let matrix = if is_transposed { stored.t() } else { stored.view() };
    let mut y = matrix.matvec(&x)?;
    for at in spread(side) {
        let dot = matrix.row(at)?.cast::<f32>().dot(&x)?.item()?;
        check(row, &[y.get(at)?], |_| dot)?;
    }
    bench.time_ours(row, 2 * matrix.len(), || y.assign_matvec(&matrix, &x))
}

fn uniform(bench: &Bench, row: &str) -> Outcome {
    let mut values = bench.device.uniform(bench.large(), 0.0..1.0_f32, 1)?;
    check(row, &[(values.mean()?.item()? - 0.5).abs() < 1e-3], |_| true)?;
    bench.time_ours(row, 4 * bench.large(), || values.fill_uniform(0.0..1.0, 1))
}

/// The step of the training example, on rows of a data set that lives on the device.
fn step(bench: &Bench, row: &str, sizes: [usize; 3]) -> Outcome {
    const SAMPLES: usize = 256;
    let start = |device: &Device| -> twinpath::Result<_> {
        let (inputs, targets) =
            (device.uniform((SAMPLES, sizes[0]), 0.0..1.0, 8)?, device.uniform((SAMPLES, sizes[2]), 0.0..1.0, 9)?);
        let mut network = Network::new(device, &sizes, 1)?;
        network.sample_steps(&inputs, &targets, 0.01)?(0)?;
        Ok((network, inputs, targets))
    };
    let (mut network, inputs, targets) = start(&bench.device)?;
    let expected = start(&twinpath::cpu())?.0.layers[0].weights.to_vec()?;
    check(row, &network.layers[0].weights.to_vec()?, |at| expected[at])?;
    let (mut sample, mut learn) = (0, network.sample_steps(&inputs, &targets, 0.01)?);
    bench.time_ours(row, 0, || {
        sample = (sample + 1) % SAMPLES;
        learn(sample)
    })
}
