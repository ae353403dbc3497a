//! `__constant__` and `__device__` variables.

use twinpath::cuda::{Argument, Grid, Module, Program, args};
use twinpath::{Device, ErrorKind, Result, Vector, s};

use crate::support::{Test, assert_error, tests};

pub(crate) const ON_GPU: &[(&str, Test)] =
    tests![globals_are_set_updated_and_read, wrong_globals_are_refused, an_argument_fills_a_global_for_its_own_launch,];

const SOURCE: &str = "
    __constant__ float weights[4] = {1, 2, 3, 4};
    __device__ unsigned calls;
    __global__ void k(float* x) {
        x[threadIdx.x] = weights[threadIdx.x];
        if (threadIdx.x == 0) ++calls;
    }";

fn load(device: &Device) -> Result<Module> {
    Module::compile(device, &Program::new("weights.cu", SOURCE))
}

/// What a launch finds in `weights`, after filling that from `values` if there are any.
fn seen_by(module: &Module, values: Option<Argument<'_>>) -> Result<Vector<f32>> {
    let mut x = module.device().zeros(4)?;
    // SAFETY: four threads write four floats.
    unsafe { module.kernel("k")?.launch(Grid::blocks(1, 4), args![&mut x].into_iter().chain(values)) }?;
    Ok(x)
}

fn globals_are_set_updated_and_read(device: &Device) -> Result<()> {
    let module = load(device)?;
    let (weights, calls) = (module.global::<f32>("weights")?, module.global::<u32>("calls")?);
    assert_eq!((weights.len(), weights.to_vec()?), (4, vec![1.0, 2.0, 3.0, 4.0]));
    calls.set(&[10])?;
    let first = seen_by(&module, None)?;
    weights.set(&[5.0, 6.0, 7.0, 8.0])?;
    let second = seen_by(&module, None)?;
    weights.update(1, &[0.5, 0.25])?;
    weights.update(4, &[])?;
    assert_eq!(seen_by(&module, None)?.to_vec()?, [5.0, 0.5, 0.25, 8.0]);
    assert_eq!([first.to_vec()?, second.to_vec()?], [[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]);
    drop(module);
    assert_eq!((calls.item()?, load(device)?.global::<u32>("calls")?.item()?), (13, 0));
    Ok(())
}

fn wrong_globals_are_refused(device: &Device) -> Result<()> {
    let module = load(device)?;
    let message = "weights.cu has no global `wieghts`; it has `weights`, `calls`";
    assert_error(module.global::<f32>("wieghts"), ErrorKind::InvalidArgument, message);
    assert_error(module.global::<f32>("calls\0"), ErrorKind::InvalidArgument, "no global `calls\\0`");
    assert_error(module.global::<f64>("calls"), ErrorKind::Type, "`calls` has 4 bytes");
    let weights = module.global::<f32>("weights")?;
    assert_error(weights.set(&[0.0; 3]), ErrorKind::Shape, "`weights` holds 4 of f32, not 3");
    assert_error(weights.set(&[0.0; 5]), ErrorKind::Shape, "not 5");
    assert_error(weights.update(3, &[0.0; 2]), ErrorKind::OutOfRange, "2 do not fit from index 3");
    assert_error(weights.update(usize::MAX, &[0.0]), ErrorKind::OutOfRange, "do not fit");
    assert_error(weights.item(), ErrorKind::Shape, "not one");
    let five = device.zeros::<f32, _>(5)?;
    assert_error(seen_by(&module, Some(Argument::global("weights", &five))), ErrorKind::Shape, "has 16 bytes");
    assert_error(seen_by(&module, Some(Argument::global("w", &five))), ErrorKind::InvalidArgument, "no global `w`");
    let gaps = five.slice(s![..;2])?;
    assert_error(seen_by(&module, Some(Argument::global("weights", &gaps))), ErrorKind::InvalidArgument, "contiguous");
    assert_eq!(weights.to_vec()?, [1.0, 2.0, 3.0, 4.0]);
    Ok(())
}

fn an_argument_fills_a_global_for_its_own_launch(device: &Device) -> Result<()> {
    let module = &load(device)?;
    let work = |t: f32| {
        for round in 0..50 {
            let values = device.full(3, t + round as f32 * 100.0)?;
            let seen = seen_by(module, Some(Argument::global("weights", &values)))?;
            assert_eq!(seen.to_vec()?, [values.to_vec()?, vec![4.0]].concat());
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8_u8).map(|t| scope.spawn(move || work(t.into()))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
