//! Tensors from Rust. The Python tests hold all their functions against NumPy and the Array API's suite.

use twinpath::backend::{BinaryOp, UnaryOp};
use twinpath::tensor::{Index, Operand, Recording, Reduction, Tensor};
use twinpath::{Axes, Device, ErrorKind, Result};

use crate::on_each_device;

fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.to_array()?.into_typed()?.into_vec()
}

fn matrix(device: &Device) -> Result<Tensor> {
    device.upload(&[[1.0_f32, 2.0], [3.0, 5.0]]).map(Tensor::from)
}

#[test]
fn a_softmax_takes_memory_for_its_result_alone() {
    on_each_device(|device| {
        let array = device.uniform((512, 512), -3.0_f32..3.0, 1)?;
        let expected = array.softmax(1).eval()?.into_vec()?;
        let (x, rows) = (Tensor::from(array), Axes::from(1).kept(true));
        device.set_memory_limit(Some(5 << 19))?;
        let powers = x.binary(BinaryOp::Sub, x.reduce(Reduction::Max, &rows)?)?.unary(UnaryOp::Exp)?;
        let shares = powers.binary(BinaryOp::Div, powers.reduce(Reduction::Sum, &rows)?)?;
        shares.compute()?;
        assert!(powers.is_pending() && !shares.is_pending());
        device.set_memory_limit(None)?;
        assert_eq!(values(&shares)?, expected);
        Ok(())
    });
}

#[test]
fn a_write_through_a_view_comes_after_what_was_asked_for_before() {
    on_each_device(|device| {
        let x = matrix(device)?;
        let doubled = x.binary(BinaryOp::Mul, 2)?;
        x.transposed().get(&[Index::At(-1)])?.update(BinaryOp::Add, 0.5)?;
        assert_eq!([values(&x)?, values(&doubled)?], [[1.0, 2.5, 3.0, 5.5], [2.0, 4.0, 6.0, 10.0]]);
        Ok(())
    });
}

#[test]
fn nothing_writes_under_a_view_that_is_lent() {
    on_each_device(|device| {
        let x = matrix(device)?;
        let write = |_: &[twinpath::AnyView<'_>]| x.assign(0);
        for refused in [Tensor::with_views(&[&x], write), Tensor::with_views_for_kernel(&[&x], write)] {
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unsupported);
        }
        Ok(())
    });
}

#[test]
fn a_recording_takes_new_numbers() {
    on_each_device(|device| {
        let x = matrix(device)?;
        let arguments = |factor: f64| [Operand::from(&x), factor.into()];
        let mut scaling = Recording::new(&arguments(0.0), |given| given[0].update(BinaryOp::Mul, &given[1]))?;
        [2.0, -1.5].into_iter().try_for_each(|factor| scaling.run(&arguments(factor)))?;
        assert_eq!(values(&x)?, [-3.0, -6.0, -9.0, -15.0]);
        Ok(())
    });
}
