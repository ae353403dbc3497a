//! What a replay asks of the driver.

use twinpath::{Matrix, Phase, Result, SeparableFilter};

use crate::failures::fail_each_call;
use crate::support::controls;

/// It needs a temporary, scratch for the sum, and constants for the filter.
fn own_kernels(a: &mut Matrix<f32>) -> Result<()> {
    let total = a.convolve(&SeparableFilter::gaussian([1.0; 3])?)?.sum()?;
    a.update(|a| a / total)
}

fn around_a_product(a: &mut Matrix<f32>) -> Result<()> {
    own_kernels(a)?;
    let product = a.matmul_fastest(&*a)?;
    a.assign(product)
}

pub(crate) fn is_one_launch() -> Result<()> {
    let (controls, device) = (controls(), twinpath::open("cuda")?);
    let mut a = device.zeros((70, 70))?;
    (controls.take_launches)();
    let mut plain = device.record(&mut a, |a| (0..10).try_for_each(|_| own_kernels(a)))?;
    let mut mixed = device.record(&mut a, around_a_product)?;
    assert_eq!((controls.take_launches)(), 0);
    let in_use = device.memory_usage()?.in_use;
    device.set_memory_limit(Some(in_use))?;
    device.set_timing(true)?;
    plain.run(&mut a)?;
    assert_eq!((controls.take_launches)(), 1);
    assert_eq!(device.take_timings()?.get(Phase::Compute).as_millis(), 1);
    mixed.run(&mut a)?;
    assert_eq!((controls.take_launches)(), 2);
    drop((device, a));
    drop((plain, mixed));
    assert_eq!((controls.unbalanced)(), 0);
    Ok(())
}

pub(crate) fn any_call_may_fail() -> Result<()> {
    fail_each_call(|device| {
        let mut a = device.zeros((70, 70))?;
        device.record((&mut a, 1.0_f32), |(a, _)| around_a_product(a))?.run((&mut a, 2.0_f32))
    })
}
