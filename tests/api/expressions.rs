//! Much of what these check is that the code compiles with no more annotations than it has.

use twinpath::ndarray::{Ix1, NewAxis};
use twinpath::{Expr, Float, Result, Vector, f16, s};

use crate::on_each_device;

#[test]
fn numbers_take_the_type_of_the_array_on_either_side() {
    on_each_device(|device| {
        let (floats, bytes) = (device.upload(&[1.0_f32, 4.0])?, device.upload(&[1_u8, 200])?);
        assert_eq!((2.0 * &floats + 1.0).eval()?.to_vec()?, [3.0, 9.0]);
        assert_eq!((1.0 / floats.sqrt()).sum()?.item()?, 1.5);
        assert_eq!((255 - &bytes).max()?.item()?, 254);
        assert_eq!(floats.clip(2.0, 3.0).eval()?.to_vec()?, [2.0, 3.0]);
        assert_eq!((bytes.greater(5) & !floats.is_nan()).select(&floats, 0.0).eval()?.to_vec()?, [0.0, 4.0]);
        Ok(())
    });
}

#[test]
fn float_literals_need_no_suffix() {
    on_each_device(|device| {
        let (a, b) = (device.upload(&[1.0, 2.0])?, device.upload(&[3.0, 4.0])?);
        assert_eq!((&a + &b * 2.0).eval()?.to_vec()?, [7.0, 10.0]);
        assert_eq!(a.max()?.item()?, 2.0);
        assert_eq!(device.upload(&[[1.0, 0.0], [1.0, 1.0]])?.matvec(&a)?.to_vec()?, [1.0, 3.0]);
        Ok(())
    });
}

#[test]
fn results_feed_expressions_without_a_name() {
    on_each_device(|device| {
        let weights = device.upload(&[[1.0_f32, 2.0], [3.0, 4.0]])?;
        let (x, bias) = (device.upload(&[1.0_f32, -1.0])?, device.upload(&[1.0_f32, 5.0])?);
        assert_eq!((weights.matvec(&x)? + &bias).maximum(0.0).eval()?.to_vec()?, [0.0, 4.0]);
        assert_eq!((2.0 * weights.matvec(&x)? - weights.row(0)?).eval()?.to_vec()?, [-3.0, -4.0]);
        assert_eq!((-weights.matvec(&x)? * (&bias + 1.0)).eval()?.to_vec()?, [2.0, 6.0]);
        assert_eq!((weights.sum()? / bias.max()?).eval()?.item()?, 2.0);
        assert_eq!((weights.sum()? / 4.0).eval()?.item()?, 2.5);
        assert_eq!(((&bias - bias.mean()?) / bias.variance()?.sqrt()).eval()?.to_vec()?, [-1.0, 1.0]);
        Ok(())
    });
}

#[test]
fn an_update_reads_other_arrays_and_takes_no_memory() {
    on_each_device(|device| {
        let mut weights = device.full((2, 2), 1.0_f32)?;
        let (u, v) = (device.upload(&[1.0_f32, 2.0])?, device.upload(&[10.0_f32, 20.0])?);
        device.set_memory_limit(Some(device.memory_usage()?.in_use))?;
        let column = u.slice(s![.., NewAxis])?;
        weights.update(|w| &w + &w - 0.5 * column * &v)?;
        assert_eq!(weights.to_vec()?, [-3.0, -8.0, -8.0, -18.0]);
        Ok(())
    });
}

#[test]
fn functions_can_be_generic_and_return_expressions() {
    fn norm<'a, T: Float>(x: &'a Vector<T>, y: &'a Vector<T>) -> Expr<'a, T, Ix1> {
        (x * x + y * y).sqrt()
    }
    on_each_device(|device| {
        assert_eq!(norm(&device.upload(&[3.0_f64])?, &device.upload(&[4.0])?).eval()?.item()?, 5.0);
        // The squares would overflow an f16, but the arithmetic runs in f32.
        let (x, y) = (device.upload(&[f16::from_f32(300.0)])?, device.upload(&[f16::from_f32(400.0)])?);
        assert_eq!(norm(&x, &y).eval()?.item()?, f16::from_f32(500.0));
        Ok(())
    });
}

#[test]
fn a_part_that_is_used_twice_is_computed_once() -> Result<()> {
    let ones = twinpath::cpu().upload(&[1.0_f64])?;
    let mut doubled = &ones + &ones;
    for _ in 1..100 {
        doubled = &doubled + &doubled;
    }
    assert_eq!(doubled.eval()?.item()?, (1_u128 << 100) as f64);
    Ok(())
}

#[test]
fn a_very_long_sum_on_the_cpu_keeps_its_order_in_flat_memory() -> twinpath::Result<()> {
    use twinpath::backend::order;
    const LEAVES: usize = 5 << 14;
    let device = twinpath::DeviceOptions::new().open(twinpath::Backend::Cpu)?;
    let (leaf, scales) = (device.uniform(order::LEAF, 0.0..1.0_f32, 1)?, device.uniform((LEAVES, 1), 0.0..1.0_f32, 2)?);
    let totals = (&scales * &leaf).over(1).sum().eval()?.into_vec()?;
    // Too little for a total of every leaf.
    device.set_memory_limit(Some(device.memory_usage()?.in_use + 300_000))?;
    assert_eq!((&scales * &leaf).sum()?.item()?, order::sum(&totals));
    Ok(())
}
