//! Scans, sorts, selections, scatters and normal numbers. A CPU takes an eighth of a GPU's elements.

use twinpath::{Indices, Order, Vector, s};

use crate::harness::{Bench, Outcome, check};

type Row = fn(&Bench, &str, Vector<f32>) -> Outcome;

/// A name, and the power of two of its elements.
const ROWS: &[(&str, u32, Row)] = &[
    ("scan/cumsum", 27, |bench, row, x| cumsum(bench, row, &x, x.len())),
    ("scan/rows-of-256", 27, |bench, row, x| cumsum(bench, row, &x, 256)),
    ("sort/values", 26, |bench, row, x| sort(bench, row, &x, x.len())),
    ("sort/indices", 26, argsort),
    ("sort/rows-of-1024", 26, |bench, row, x| sort(bench, row, &x, 1024)),
    ("sort/top-10-of-1024", 26, top_ten),
    ("sort/median", 26, median),
    ("select/half", 27, masked),
    ("scatter/histogram", 27, histogram),
    ("scatter/add-into-64", 26, |bench, row, x| scatter_add(bench, row, &x, 64)),
    ("scatter/add-into-1048576", 26, |bench, row, x| scatter_add(bench, row, &x, 1 << 20)),
    ("scatter/bincount-weighted", 26, bincount),
    ("random/normal", 27, normal),
];

pub(super) fn run(bench: &Bench) -> Outcome {
    let mut rows = ROWS.iter().filter(|(row, ..)| bench.wants(row));
    rows.try_for_each(|(row, power, run)| {
        run(bench, row, bench.random(1 << (power - if bench.is_gpu() { 0 } else { 3 }), 1)?)
    })
}

fn cumsum(bench: &Bench, row: &str, x: &Vector<f32>, len: usize) -> Outcome {
    let x = x.reshape((x.len() / len, len))?;
    let error = (x.cumsum(1)?.column(len - 1)? / x.over(1).sum() - 1.0).abs().max()?.item()?;
    check(row, &[error < 1e-6], |_| true)?;
    bench.time_ours(row, 8 * x.len(), || x.cumsum(1))
}

fn sort(bench: &Bench, row: &str, x: &Vector<f32>, len: usize) -> Outcome {
    let x = x.reshape((x.len() / len, len))?;
    let mut last = x.slice(s![-1, ..])?.to_vec()?;
    last.sort_unstable_by_key(|value| value.to_bits());
    check(row, &x.sort(1, Order::Rising)?.slice(s![-1, ..])?.to_vec()?, |at| last[at])?;
    bench.time_ours(row, 0, || x.sort(1, Order::Rising))
}

fn argsort(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let order = x.argsort(0, Order::Rising)?;
    check(row, &[x.at([&order]).equal(x.sort(0, Order::Rising)?).all()?.item()?], |_| true)?;
    bench.time_ours(row, 0, || x.argsort(0, Order::Rising))
}

fn top_ten(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let x = x.reshape((x.len() / 1024, 1024))?;
    let (top, sorted) = (x.top_k(1, 10, Order::Falling)?.0, x.sort(1, Order::Falling)?);
    check(row, &[top.equal(sorted.slice(s![.., ..10])?).all()?.item()?], |_| true)?;
    bench.time_ours(row, 0, || x.top_k(1, 10, Order::Falling))
}

fn median(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let sorted = x.sort(0, Order::Rising)?;
    let mean = sorted.get(x.len() / 2 - 1)?.midpoint(sorted.get(x.len() / 2)?);
    check(row, &[x.median()?.item()?], |_| mean)?;
    bench.time_ours(row, 0, || x.median())
}

fn masked(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let mask = x.less(0.5).eval()?;
    let kept: Vec<_> = x.to_vec()?.into_iter().filter(|&value| value < 0.5).collect();
    check(row, &[x.masked(&mask)?.to_vec()? == kept], |_| true)?;
    bench.time_ours(row, 7 * x.len(), || x.masked(&mask))
}

fn histogram(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let (count, first) = (|| x.histogram(256, Some([0.0, 1.0])), x.less(1.0 / 256.0).sum()?.item()? as i64);
    check(row, &[count()?.counts.get(0)?, count()?.counts.sum()?.item()?], |at| [first, x.len() as i64][at])?;
    bench.time_ours(row, 4 * x.len(), count)
}

fn check_bin(row: &str, x: &Vector<f32>, numbers: &Vector<i64>, sums: &Vector<f32>) -> Outcome {
    let exact = numbers.equal(7).select(x.cast::<f64>(), 0.0).sum()?.item()?;
    check(row, &[sums.get(7)?], |_| exact as f32)
}

fn scatter_add(bench: &Bench, row: &str, x: &Vector<f32>, bins: usize) -> Outcome {
    let numbers = bench.device.integers(x.len(), 0..bins as i64, 2)?;
    let (indices, mut sums) = (Indices::from_array(&numbers)?, bench.device.zeros(bins)?);
    sums.scatter_add(0, &indices, x)?;
    check_bin(row, x, &numbers, &sums)?;
    bench.time_ours(row, 0, || sums.scatter_add(0, &indices, x))
}

fn bincount(bench: &Bench, row: &str, x: Vector<f32>) -> Outcome {
    let numbers = bench.device.integers(x.len(), 0..1000, 2)?;
    check_bin(row, &x, &numbers, &numbers.bincount_weighted(&x, 0)?)?;
    bench.time_ours(row, 0, || numbers.bincount_weighted(&x, 0))
}

fn normal(bench: &Bench, row: &str, mut x: Vector<f32>) -> Outcome {
    let len = x.len();
    x.assign(twinpath::normal(len, 1))?;
    check(row, &[(x.std()?.item()? - 1.0).abs() < 1e-3], |_| true)?;
    bench.time_ours(row, 4 * len, || x.assign(twinpath::normal(len, 1)))
}
