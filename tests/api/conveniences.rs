//! `+=` and its kin, joining, and views by value.

use std::sync::Arc;

use twinpath::ErrorKind::{Empty, InvalidArgument, OutOfRange, Shape, Type};
use twinpath::ndarray::array;
use twinpath::{SeparableFilter, Vector, concat, coordinate, s, stack};

use crate::{assert_error, on_each_device};

#[test]
fn compound_operators_work_in_place() {
    on_each_device(|device| {
        let (mut a, row) = (device.upload(&[[1, 2], [3, 4]])?, device.upload(&[10, 20])?);
        let address = a.address();
        a += &row;
        a -= 1;
        a *= &row / 10;
        a /= 2;
        assert_eq!(a.to_vec()?, [5, 21, 6, 23]);
        let mut column = a.column_mut(1)?;
        column <<= 2;
        column |= 3;
        column ^= 1;
        column &= 0x3f;
        column >>= 1;
        column %= 100;
        assert_eq!((a.to_vec()?, a.address(), a.take_error().is_none()), (vec![5, 11, 6, 15], address, true));
        Ok(())
    });
}

#[test]
fn a_failed_compound_operator_is_reported_by_every_later_use() {
    on_each_device(|device| {
        let (mut a, good) = (device.upload(&[[1.0_f32, 2.0], [3.0, 4.0]])?, device.full((2, 2), 1.0_f32)?);
        let mut replay = device.record(&mut a, |a| a.assign(0.0))?;
        let mut row = a.row_mut(0)?;
        row += device.zeros::<f32, _>(3)?;
        a *= 2.0;
        let uses = [
            a.to_vec().map(drop),
            a.sum().map(drop),
            (&good + &a).eval().map(drop),
            good.matmul(&a).map(drop),
            a.rfftn().map(drop),
            a.to_device(&twinpath::cpu()).map(drop),
            a.view().into_ndarray_view().map(drop),
            a.slice(s![..0, ..])?.to_vec().map(drop),
            a.assign(0.0),
            replay.run(&mut a),
        ];
        assert!(a.as_slice().is_none() && a.to_string().contains("an earlier `+=`"));
        let message = a.take_error().unwrap().to_string();
        assert!(message.starts_with("an earlier `+=` on this array failed: add: shapes [2] and [3]"), "{message}");
        uses.into_iter().for_each(|result| assert_error(result, Shape, &message));
        assert_eq!((a.to_vec()?, good.sum()?.item()?), (vec![1.0, 2.0, 3.0, 4.0], 4.0));

        let recorded = device.record(&mut a, |a| {
            *a -= coordinate(3, 0).cast::<f32>();
            Ok(())
        });
        assert!(recorded.unwrap_err().to_string().starts_with("an earlier `-=`") && a.take_error().is_none());
        Ok(())
    });
}

#[test]
fn parts_are_joined_along_any_axis() {
    on_each_device(|device| {
        let (a, b) = (device.upload(&[[1, 2], [3, 4]])?, device.upload(&[[5, 6]])?);
        assert_eq!(concat(0, [&a, &b])?.to_ndarray()?, array![[1, 2], [3, 4], [5, 6]]);
        let columns = [a.t(), a.slice(s![.., ..0])?, b.t()];
        assert_eq!(concat(1, columns)?.to_ndarray()?, array![[1, 3, 5], [2, 4, 6]]);
        assert_eq!(stack(0, [a.row(1)?, b.row(0)?])?.to_ndarray()?, array![[3, 4], [5, 6]]);
        assert_eq!(stack(2, [&b * 10, -&b])?.to_ndarray()?, array![[[50, -5], [60, -6]]]);
        assert_eq!(stack(0, [a.max()?, b.max()?])?.to_vec()?, [4, 6]);

        let message = "concat: part 0 has shape 2×2, but part 1 has shape 1×2; only axis 1 may differ";
        assert_error(concat(1, [&a, &b]), Shape, message);
        let message = "stack: part 0 has shape 2×2, but part 2 has shape 1×2; they must be equal";
        assert_error(stack(0, [&a, &a, &b]), Shape, message);
        assert_error(concat(2, [&a]), OutOfRange, "concat: shape 2×2 has no axis 2; `stack` adds one");
        assert_error(stack(3, [&a]), OutOfRange, "stack: the new axis of parts of shape 2×2 is 0 to 2, not 3");
        assert_error(concat(0, Vec::<Vector<u8>>::new()), Empty, "concat: there are no parts");
        let message = "concat: part 0 holds i32, but part 1 holds u8; `cast` one";
        assert_error(concat(0, [a.as_any(), a.cast::<u8>().eval()?.as_any()]), Type, message);
        assert_eq!(stack(0, [1, 2]).unwrap_err().kind(), InvalidArgument);
        Ok(())
    });
}

#[test]
fn a_view_passes_by_value() {
    on_each_device(|device| {
        let a = device.upload(&[[1.0_f32, 2.0], [3.0, 4.0]])?;
        assert_eq!(a.matvec(a.row(0)?)?.to_vec()?, [5.0, 11.0]);
        assert_eq!(a.matvec(Arc::new(a.row(1)?.to_array()?))?.to_vec()?, [11.0, 25.0]);
        let mut b = device.zeros((2, 2))?;
        b.assign_convolution(a.t(), &SeparableFilter::new([&[1.0], &[1.0], &[2.0]])?)?;
        b.add_outer(1.0, a.column(0)?, a.row(0)?)?;
        assert_eq!(b.to_vec()?, [3.0, 8.0, 7.0, 14.0]);
        Ok(())
    });
}
