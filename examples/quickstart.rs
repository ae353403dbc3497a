//! Runs an expression, a reduction and a matrix-vector product on the best device here, then holds the results
//! against the CPU's, bit for bit. `TWINPATH_BACKEND` picks another device.

use twinpath::{Backend, Device, Result, coordinate};

const SIDE: usize = 4096;

fn job(device: &Device) -> Result<Vec<f32>> {
    let x = device.eval(coordinate(SIDE, 0).cast::<f32>() / SIDE as f32)?;
    let column = x.reshape((SIDE, 1))?;
    // A row and a column broadcast to a matrix, in one pass.
    let mut kernel = (-(&x - &column).powi(2) * 50.0).exp().eval()?;
    let total = kernel.sum()?;
    kernel.update(|kernel| kernel / &total)?;
    kernel.t().matvec(&x)?.into_vec()
}

fn main() -> Result<()> {
    let device = Backend::from_env()?.open()?;
    println!("device: {device}");
    if let Some(reason) = device.fallback_reason() {
        println!("no GPU: {reason}");
    }

    device.set_timing(true)?;
    let result = job(&device)?;
    println!("{}", device.take_timings()?);
    println!("result: {:.3}", (&device.borrow(&result)? * SIDE as f32).eval()?);

    let reference = job(&twinpath::DeviceOptions::new().threads(1).open(Backend::Cpu)?)?;
    let same = result.iter().zip(&reference).filter(|(a, b)| a.to_bits() == b.to_bits()).count();
    println!("{same} of {SIDE} elements have the bits that one CPU thread gives");
    Ok(())
}
