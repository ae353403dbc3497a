//! Matrix products. A row is named for its type and its sizes: the batch, the rows, the terms and the columns.

use twinpath::{Float, bf16, f16, s};

use crate::harness::{Bench, Outcome, check, sizes};

const GPU: &str =
    "f32/1x1024x1024x1024 f32/1x2048x2048x2048 f32/1x3000x3000x3000 f32/1x4096x4096x4096 f32/1x5555x5555x5555
    f32/1x8192x8192x8192 f64/1x1024x1024x1024 f64/1x2048x2048x2048 f64/1x3000x3000x3000 f64/1x5555x5555x5555
    f32/1x64x65536x64 f32/1x32x4096x4096 f32/1x1000000x16x64 f32/512x256x64x256 f32/1000000x4x4x4 f16/1x4096x4096x4096
    fastest-f16/1x4096x4096x4096 fastest-bf16/1x6000x6000x6000";

const CPU: &str = "f32/1x512x512x512 f32/1x1000x1000x1000 f32/1x2049x2049x2049 f32/1x4096x4096x4096 f64/1x512x512x512
    f64/1x1000x1000x1000 f64/1x3000x3000x3000 f32/1x64x65536x64 f32/1x32x4096x4096 f32/1x1000000x16x64
    f32/512x256x64x256 f32/1000000x4x4x4";

pub(super) fn run(bench: &Bench) -> Outcome {
    let cases = if bench.is_gpu() { GPU } else { CPU }.split_whitespace();
    cases.map(|case| format!("matmul/{case}")).filter(|row| bench.wants(row)).try_for_each(|row| match row {
        _ if row.contains("f64/") => product::<f64>(bench, &row),
        _ if row.contains("bf16/") => product::<bf16>(bench, &row),
        _ if row.contains("f16/") => product::<f16>(bench, &row),
        _ => product::<f32>(bench, &row),
    })
}

fn product<T: Float>(bench: &Bench, row: &str) -> Outcome {
    let &[batch, rows, inner, columns] = &sizes(row)[..] else { unreachable!("a row names four sizes") };
    let left = bench.random((batch, rows, inner), 1)?.cast::<T>().eval()?;
    let right = bench.random((batch, inner, columns), 2)?.cast::<T>().eval()?;
    let product = || if row.contains("fastest") { left.matmul_fastest(&right) } else { left.matmul(&right) };
    let exact = (left.slice(s![-1, .., ..])?.cast::<f64>() * right.slice(s![-1, .., -1])?.cast::<f64>())
        .over(1)
        .sum()
        .eval()?;
    let error = (product()?.slice(s![-1, .., -1])?.cast::<f64>() / exact - 1.0).abs().max()?.item()?;
    check(row, &[error < 1e-4], |_| true)?;
    bench.time(row, 0, &mut [("twinpath", &mut || product().map(drop))])
}
