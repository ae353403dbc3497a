//! Expressions that hold reductions or read neighbours.

use twinpath::ndarray::{Ix2, Ix3, NewAxis};
use twinpath::{ArrayView, Expr, Matrix, s};

use crate::harness::{Bench, Outcome, check};

/// `peers/programs.py` has the same.
const WIDTHS: &[usize] = &[8, 30, 100, 768, 1001, 3000, 4096, 10_000, 32_000, 50_000];
const DIMENSIONS: &[usize] = &[3, 16, 64];

pub(super) fn run(bench: &Bench) -> Outcome {
    WIDTHS.iter().try_for_each(|&width| rows(bench, width))?;
    DIMENSIONS.iter().try_for_each(|&dimensions| nearest(bench, dimensions))?;
    stencil(bench)
}

fn rows(bench: &Bench, width: usize) -> Outcome {
    let names = ["softmax", "layer-norm"].map(|name| format!("{name}/{width}"));
    if !names.iter().any(|row| bench.wants(row)) {
        return Ok(());
    }
    let x = bench.random((bench.large() / 2 / width, width), 1)?;
    let (weights, biases) = (bench.random(width, 2)?, bench.random(width, 3)?);
    let last: Vec<f64> = x.row(x.nrows() - 1)?.cast().eval()?.into_vec()?;
    let mean_of = |term: &dyn Fn(f64) -> f64| last.iter().map(|&value| term(value)).sum::<f64>() / width as f64;
    let (mean, mean_power) = (mean_of(&|value| value), mean_of(&f64::exp));
    let deviation = (mean_of(&|value| (value - mean).powi(2)) + 1e-5).sqrt();
    let (factors, addends) = (weights.to_vec()?, biases.to_vec()?);

    let time = |row: &str, expr: Expr<'_, f32, Ix2>, exact: &dyn Fn(usize) -> f64| -> Outcome {
        if !bench.wants(row) {
            return Ok(());
        }
        let found = expr.clone().eval()?.row(x.nrows() - 1)?.to_vec()?;
        let is_close = |at: usize| {
            (f64::from(found[at]) - exact(at)).abs() < 1e-5 * exact(at).abs().max(exact(0).abs().min(1.0)) + 1e-6
        };
        check(row, &(0..width).map(is_close).collect::<Vec<_>>(), |_| true)?;
        bench.time(row, 8 * x.len(), &mut [("twinpath", &mut || expr.clone().eval().map(drop))])
    };
    time(&names[0], x.softmax(1), &|at| last[at].exp() / mean_power / width as f64)?;
    let normed = |at: usize| (last[at] - mean) / deviation * f64::from(factors[at]) + f64::from(addends[at]);
    time(&names[1], x.layer_norm(1, 1e-5) * &weights + &biases, &normed)
}

/// The nearest of 64 centres to each of a million points.
fn nearest(bench: &Bench, dimensions: usize) -> Outcome {
    let row = &format!("nearest/{dimensions}");
    if !bench.wants(row) {
        return Ok(());
    }
    let (points, centres) = (bench.random((1_000_000, dimensions), 1)?, bench.random((64, dimensions), 2)?);
    let nearest = |points: &Matrix<f32>| {
        let difference = points.slice(s![.., NewAxis, ..])? - &centres;
        (&difference * &difference).over(2).sum().over(1).argmin().eval()
    };
    let found = nearest(&points)?;
    for point in [0, 333_333, 999_999] {
        let difference = (points.row(point)? - &centres).eval()?;
        let expected = (&difference * &difference).eval()?.along(1)?.sum()?.argmin()?.item()?;
        check(row, &[found.get(&[point][..])?], |_| expected)?;
    }
    bench.time(row, 0, &mut [("twinpath", &mut || nearest(&points).map(drop))])
}

/// The 7-point Laplacian, written with slices.
fn stencil(bench: &Bench) -> Outcome {
    let (row, side) = ("stencil", if bench.is_gpu() { 500 } else { 300 });
    if !bench.wants(row) {
        return Ok(());
    }
    let volume = bench.random((side, side, side), 1)?;
    let moved = |[z, y, x]: [usize; 3]| -> twinpath::Result<ArrayView<'_, f32, Ix3>> {
        volume.slice(s![z..z + side - 2, y..y + side - 2, x..x + side - 2])
    };
    let neighbours = [[0, 1, 1], [2, 1, 1], [1, 0, 1], [1, 2, 1], [1, 1, 0], [1, 1, 2]];
    let laplacian = || neighbours.iter().try_fold(moved([1; 3])? * -6.0, |sum, &at| Ok(sum + moved(at)?))?.eval();
    let corner = |[z, y, x]: [usize; 3]| volume.get((side - 3 + z, side - 3 + y, side - 3 + x));
    let expected =
        neighbours.iter().try_fold(corner([1; 3])? * -6.0, |sum, &at| corner(at).map(|value| sum + value))?;
    check(row, &[laplacian()?.get((side - 3, side - 3, side - 3))?], |_| expected)?;
    bench.time(row, 8 * (side - 2).pow(3), &mut [("twinpath", &mut || laplacian().map(drop))])
}
