use twinpath::ndarray::{Array3, Axis, NewAxis, array};
use twinpath::{AnyArray, DType, Matrix, Scalar, s};

use crate::on_each_device;

fn counting() -> Array3<i32> {
    Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (100 * i + 10 * j + k) as i32)
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "a negative bound counts from the end")]
fn slices_show_what_ndarrays_show() {
    on_each_device(|device| {
        let host = counting();
        let array = device.upload(&host)?;
        macro_rules! same {
            ($([$($part:tt)+])+) => {$(
                assert_eq!(array.slice(s![$($part)+])?.to_ndarray()?, host.slice(s![$($part)+]), stringify!($($part)+));
            )+};
        }
        same!([.., .., ..][1..3, 2.., ..4][-1, .., -2][1..-1, ..;2, ..;-1][..;-3, 1..4;-2, 5][2, 3, 4]);
        same!([.., NewAxis, 0, ..][3..1, .., ..][4.., .., ..][..;isize::MAX, ..;-7, ..=2]);
        Ok(())
    });
}

#[test]
fn axes_move_as_in_ndarray() {
    on_each_device(|device| {
        let host = counting();
        let array = device.upload(&host)?;
        assert_eq!(array.t().to_ndarray()?, host.t());
        assert_eq!(array.permute(&[1, 2, 0])?.to_ndarray()?, host.view().permuted_axes([1, 2, 0]));
        assert_eq!(array.index_axis(1, 3)?.to_ndarray()?, host.index_axis(Axis(1), 3));
        assert_eq!(array.reshape((20, 6))?.to_ndarray()?, host.to_shape((20, 6)).unwrap());
        assert_eq!(array.broadcast((2, 4, 5, 6))?.to_ndarray()?, host.broadcast((2, 4, 5, 6)).unwrap());
        assert_eq!(array.get((3, 1, 2))?, 312);
        Ok(())
    });
}

#[test]
fn a_view_takes_no_memory_and_outlives_the_view_it_came_from() {
    on_each_device(|device| {
        let array = device.upload(&counting())?;
        let in_use = device.memory_usage()?.in_use;
        let column = array.slice(s![2, .., ..])?.t().row(1)?;
        assert_eq!(device.memory_usage()?.in_use, in_use);
        assert_eq!(column.address(), array.address() + 61 * size_of::<i32>());
        assert_eq!((column.strides(), column.is_contiguous()), (&[6][..], false));
        assert_eq!(column.to_vec()?, [201, 211, 221, 231, 241]);
        Ok(())
    });
}

#[test]
fn writes_through_views_reach_the_array() {
    on_each_device(|device| {
        let mut matrix: Matrix<i32> = device.zeros((3, 3))?;
        matrix.row_mut(0)?.assign(1)?;
        matrix.column_mut(2)?.upload_from(&[7, 8, 9])?;
        matrix.t_mut().slice_mut(s![0, ..;-2])?.update(|old| old - 5)?;
        assert_eq!(matrix.to_ndarray()?, array![[-4, 1, 7], [0, 0, 8], [-5, 0, 9]]);
        Ok(())
    });
}

#[test]
fn types_and_ranks_can_wait_for_run_time() {
    on_each_device(|device| {
        let any: AnyArray = device.upload(&[[1_u16, 2], [3, 4]])?.into_any();
        assert_eq!((any.dtype(), any.shape()), (DType::U16, &[2, 2][..]));
        assert_eq!(any.slice(s![1, 0])?.item()?, Scalar::U16(3));
        assert_eq!(any.cast::<f32>().sum()?.item()?, 10.0);
        let matrix: Matrix<u16> = any.into_typed()?.into_dimensionality()?;
        assert_eq!(matrix.to_nested()?, [[1, 2], [3, 4]]);
        Ok(())
    });
}
