//! Reductions over axes.

use twinpath::{AnyArray, ArrayView, Expr, IntoExpr, Result};

use crate::harness::{Bench, Outcome, check};

/// A name, the shape in memory on a GPU, the order of the view's axes, and the axes to reduce. `targets.py` has the names.
type Case = (&'static str, &'static [usize], &'static [usize], &'static [usize]);

const CASES: &[Case] = &[
    ("rows-of-3", &[80_000_000, 3], &[0, 1], &[1]),
    ("rows-of-50", &[5_000_000, 50], &[0, 1], &[1]),
    ("rows-of-300", &[800_000, 300], &[0, 1], &[1]),
    ("rows-of-5001", &[50_000, 5001], &[0, 1], &[1]),
    ("3-columns", &[80_000_000, 3], &[0, 1], &[0]),
    ("columns", &[50_000, 5001], &[0, 1], &[0]),
    ("first-of-3", &[1000, 500, 500], &[0, 1, 2], &[0]),
    ("middle-of-3", &[1000, 500, 500], &[0, 1, 2], &[1]),
    ("short-middle", &[25_000, 10, 1000], &[0, 1, 2], &[1]),
    ("outer-of-3", &[1000, 500, 500], &[0, 1, 2], &[0, 2]),
    ("channels", &[400, 200, 56, 56], &[0, 1, 2, 3], &[0, 2, 3]),
    ("odd-of-4", &[200, 110, 90, 130], &[0, 1, 2, 3], &[1, 3]),
    ("transposed-rows", &[20_000, 12_500], &[1, 0], &[1]),
    ("transposed-all", &[20_000, 12_500], &[1, 0], &[0, 1]),
    ("reversed-all", &[1000, 500, 500], &[2, 1, 0], &[0, 1, 2]),
    ("transposed-planes", &[1000, 500, 500], &[0, 2, 1], &[1, 2]),
];

type Reduce = fn(Expr<'_, f32>, &[usize]) -> Result<AnyArray>;

const REDUCTIONS: &[(&str, Reduce)] = &[
    ("sum", |values, axes| Ok(values.over(axes).sum().eval()?.into_any())),
    ("max", |values, axes| Ok(values.over(axes).max().eval()?.into_any())),
    ("variance", |values, axes| Ok(values.over(axes).variance(0).eval()?.into_any())),
    ("argmax", |values, axes| Ok(values.over(axes).argmax().eval()?.into_any())),
];

pub(super) fn run(bench: &Bench) -> Outcome {
    for &(case, shape, order, axes) in CASES {
        let rows = REDUCTIONS.iter().map(|&(name, reduce)| (format!("axes/{case}/{name}"), reduce));
        let rows: Vec<_> = rows.filter(|(row, _)| bench.wants(row)).collect();
        if rows.is_empty() {
            continue;
        }
        let mut shape = shape.to_vec();
        shape[0] /= if bench.is_gpu() { 1 } else { 4 };
        let stored = bench.random(&shape[..], 1)?;
        let view = stored.permute(order)?;
        for (row, reduce) in rows {
            let results = reduce(terms(bench, view.clone()), axes)?;
            let mut last = view.clone();
            for axis in (0..shape.len()).rev().filter(|axis| !axes.contains(axis)) {
                last = last.index_axis(axis, last.shape()[axis] - 1)?;
            }
            let alone = reduce(terms(bench, last.to_array()?.view()), &Vec::from_iter(0..axes.len()))?;
            let alone = alone.item()?;
            let flat = results.reshape(&[results.len()][..])?;
            check(&row, &[flat.index_axis(0, flat.len() - 1)?.item()?], |_| alone)?;
            let bytes = 4 * view.len() + results.len() * results.dtype().size();
            bench.time(&row, bytes, &mut [("twinpath", &mut || reduce(terms(bench, view.clone()), axes).map(drop))])?;
        }
    }
    Ok(())
}

/// A GPU reduces an expression. The CPU is held against its plain sum, so it reduces the array itself.
fn terms<'a>(bench: &Bench, view: ArrayView<'a, f32>) -> Expr<'a, f32> {
    if bench.is_gpu() { (view - 0.5).abs() } else { view.into_expr() }
}
