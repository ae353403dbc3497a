//! Complex arithmetic, into existing arrays.

use twinpath::Complex;

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    if !(bench.wants("complex-multiply") || bench.wants("complex-divide")) {
        return Ok(());
    }
    let len = bench.large() / 2;
    let random =
        |seed| -> Outcome<_> { Ok((bench.random(len, seed)? + 1.0).with_imag(bench.random(len, seed + 1)?).eval()?) };
    let (z, w, mut out) = (random(1)?, random(3)?, bench.device.zeros::<Complex<f32>, _>(len)?);
    if bench.wants("complex-multiply") {
        let (left, right) = (z.to_vec()?, w.to_vec()?);
        check("complex-multiply", &(&z * &w).eval()?.to_vec()?, |index| left[index] * right[index])?;
        bench.time("complex-multiply", 24 * len, &mut [("twinpath", &mut || out.assign(&z * &w))])?;
    }
    if bench.wants("complex-divide") {
        check("complex-divide", &[(&z / &w * &w - &z).abs().max()?.item()? < 2e-6], |_| true)?;
        bench.time("complex-divide", 24 * len, &mut [("twinpath", &mut || out.assign(&z / &w))])?;
    }
    Ok(())
}
