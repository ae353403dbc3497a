//! Many small dependent operations, recorded once: conjugate gradients for Poisson's equation on a square.

use twinpath::ndarray::{Array2, s};
use twinpath::{Matrix, Result};

use crate::harness::{Bench, Outcome, check};

const SIDE: usize = 256;
const STEPS: usize = 50;

pub(super) fn run(bench: &Bench) -> Outcome {
    let row = "replay/conjugate-gradients";
    if !bench.wants(row) {
        return Ok(());
    }
    let (b, mut x) = (bench.random((SIDE, SIDE), 1)?, bench.device.zeros((SIDE, SIDE))?);
    let mut direct = x.to_array()?;
    let mut replay = bench.device.record((&mut x, &b), |(x, b)| solve(x, b))?;
    replay.run((&mut x, &b))?;
    solve(&mut direct, &b)?;
    let (replayed, unrecorded, exact) = (x.to_vec()?, direct.to_vec()?, solve_in_f64(&b.to_ndarray()?.mapv(f64::from)));
    check(row, &replayed, |index| unrecorded[index])?;
    let greatest = exact.fold(0.0, |greatest, value| value.abs().max(greatest));
    let is_close = replayed.iter().zip(&exact).map(|(&own, exact)| (f64::from(own) - exact).abs() < 1e-3 * greatest);
    check(row, &is_close.collect::<Vec<_>>(), |_| true)?;
    bench.time(row, 0, &mut [("twinpath", &mut || replay.run((&mut x, &b)))])?;
    bench.time(&format!("{row}-direct"), 0, &mut [("twinpath", &mut || solve(&mut direct, &b))])
}

fn solve(x: &mut Matrix<f32>, b: &Matrix<f32>) -> Result<()> {
    // The direction has a border of zeros, so its neighbours are slices.
    let (mut padded, inner) = (b.device().zeros((SIDE + 2, SIDE + 2))?, s![1..=SIDE, 1..=SIDE]);
    padded.slice_mut(inner)?.assign(b)?;
    x.assign(0.0)?;
    let (mut r, mut rr) = (b.to_array()?, b.dot(b)?);
    for _ in 0..STEPS {
        let at = |row: usize, column: usize| padded.slice(s![row..row + SIDE, column..column + SIDE]);
        let p = at(1, 1)?;
        let ap = (&p * 4.0 - at(0, 1)? - at(2, 1)? - at(1, 0)? - at(1, 2)?).eval()?;
        let alpha = (&rr / (&p * &ap).over([0, 1]).keep().sum()).eval()?;
        x.update(|x| x + &alpha * &p)?;
        r.update(|r| r - &alpha * &ap)?;
        let next = r.dot(&r)?;
        padded.slice_mut(inner)?.update(|p| &r + &next / &rr * p)?;
        rr = next;
    }
    Ok(())
}

fn solve_in_f64(b: &Array2<f64>) -> Array2<f64> {
    let (mut x, mut r, mut p) = (Array2::zeros(b.dim()), b.clone(), b.clone());
    for _ in 0..STEPS {
        let at = |i: usize, j: usize| p.get((i, j)).copied().unwrap_or(0.0);
        let neighbours =
            |i: usize, j: usize| at(i.wrapping_sub(1), j) + at(i + 1, j) + at(i, j.wrapping_sub(1)) + at(i, j + 1);
        let ap = Array2::from_shape_fn(b.dim(), |(i, j)| 4.0 * at(i, j) - neighbours(i, j));
        let rr = (&r * &r).sum();
        let alpha = rr / (&p * &ap).sum();
        x.scaled_add(alpha, &p);
        r.scaled_add(-alpha, &ap);
        p = &r + &p * ((&r * &r).sum() / rr);
    }
    x
}
