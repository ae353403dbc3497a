//! What segments, gathers, products and random fills say to bad input.

use twinpath::ErrorKind::{DeviceMismatch, Empty, InvalidArgument, OutOfRange, Shape, TooLarge};
use twinpath::ndarray::IxDyn;
use twinpath::{Indices, Offsets, coordinate};

use crate::foreign::foreign;
use crate::{assert_error, on_each_device};

#[test]
fn bad_segments_are_named_and_the_device_stays_usable() {
    on_each_device(|device| {
        let digits = device.eval(coordinate(10, 0))?;
        let message = "offsets: they must never fall, but 2 at position 2 follows 5";
        assert_error(device.offsets(&[0, 5, 2]), InvalidArgument, message);
        let message = "offsets: there are none; n segments need n + 1, so no segments are [0]";
        assert_error(device.offsets(&[]), InvalidArgument, message);
        assert_eq!(device.offsets(&[0, usize::MAX]).unwrap_err().kind(), TooLarge);
        let message = "offsets: -1 at position 0 is negative";
        assert_error(Offsets::from_array(&device.upload(&[-1_i32, 3])?), OutOfRange, message);
        let message = "segments: the last offset is 11, past the end of a vector of 10 elements";
        assert_error(digits.segments(&device.offsets(&[0, 11])?), OutOfRange, message);
        assert_eq!(digits.segments(&foreign().offsets(&[0])?).err().map(|error| error.kind()), Some(DeviceMismatch));
        assert_error(digits.chunks(0), InvalidArgument, "chunks: the width is 0, and must be at least 1");
        let message = "chunks: a width of 4 does not divide 10 elements; use `segments` with offsets";
        assert_error(digits.chunks(4), Shape, message);
        assert_error(digits.along(1), OutOfRange, "along: an array of shape [10] has no axis 1");
        let nothing = device.zeros::<f32, _>(0)?;
        assert_error(nothing.argmax(), Empty, "argmax: an array of shape [0] has no elements");
        assert!(nothing.chunks(usize::MAX)?.sum()?.is_empty());
        let offsets = Offsets::from_array(&device.upload(&[1_u8, 4, 10])?)?;
        assert_eq!(digits.segments(&offsets)?.sum()?.to_vec()?, [6, 39]);
        Ok(())
    });
}

#[test]
fn bad_indices_are_named_and_the_device_stays_usable() {
    on_each_device(|device| {
        let digits = device.eval(coordinate(10, 0))?;
        let message = "gather: index 12 at position 1 is out of range for axis 0 of shape [10]";
        assert_error(digits.gather(0, &device.indices(&[3, 12, 12])?), OutOfRange, message);
        assert_error(digits.gather(0, &Indices::from_array(&device.upload(&[3_u8, 12, 12])?)?), OutOfRange, message);
        assert_error(
            digits.gather(1, &device.indices(&[])?),
            OutOfRange,
            "gather: an array of shape [10] has no axis 1",
        );
        assert_eq!(digits.gather(0, &foreign().indices(&[0])?).unwrap_err().kind(), DeviceMismatch);
        let message = "indices: -2 at position 1 is negative";
        assert_error(Indices::from_array(&device.upload(&[0_i64, -2])?), OutOfRange, message);
        let message = "gather_strided: start 1, stride 3 and count 4 reach index 10, but the vector has 10 elements";
        assert_error(digits.gather_strided(1, 3, 4), OutOfRange, message);
        let message = "gather_strided: the stride is 0; to repeat an element, use `broadcast`";
        assert_error(digits.gather_strided(1, 0, 4), InvalidArgument, message);
        assert_eq!(digits.gather_strided(usize::MAX, usize::MAX, usize::MAX).unwrap_err().kind(), OutOfRange);
        assert_eq!(digits.gather_strided(9, usize::MAX, 1)?.to_vec()?, [9]);
        assert_eq!(digits.resize(usize::MAX).unwrap_err().kind(), TooLarge);
        assert_error(
            digits.view().into_dyn().resize(IxDyn(&[2, 5])),
            Shape,
            "resize: shape [10] has 1 axes, but 2×5 has 2",
        );
        assert_eq!(digits.gather(0, &device.indices(&[9, 0])?)?.to_vec()?, [9, 0]);
        Ok(())
    });
}

#[test]
fn bad_products_and_ranges_are_named_and_nothing_is_written() {
    on_each_device(|device| {
        let (a, mut result) = (device.full((3, 4), 1.0_f32)?, device.full((4, 4), 7.0_f32)?);
        assert_error(a.matmul(&a), Shape, "matmul: the inner sizes of 3×4 and 3×4 must be equal, but are 4 and 3");
        assert_error(result.assign_matmul(&a, &a.t()), Shape, "matmul: the product is 3×3, but the destination is 4×4");
        let message = "matmul: the batches of 2×4×3 and 3×3×4 do not broadcast; before the last two axes, lengths must be \
                       equal or 1";
        assert_error(a.t().broadcast((2, 4, 3))?.matmul(a.broadcast((3, 3, 4))?), Shape, message);
        assert_eq!(a.matmul(&foreign().zeros((4, 1))?).unwrap_err().kind(), DeviceMismatch);
        let message = "add_outer: the matrix is 4×4, so the vectors need 4 and 4 elements, not 3 and 4";
        assert_error(result.add_outer(1.0, &a.column(0)?, &a.row(0)?), Shape, message);
        for (range, text) in [(1.0..1.0, "1.0..1.0"), (0.0..f32::NAN, "0.0..NaN"), (-3e38..3e38, "-3e38..3e38")] {
            let message = format!("uniform: the range {text} must rise, and have a finite width");
            assert_error(result.fill_uniform(range, 0), InvalidArgument, &message);
        }
        assert_eq!(result.to_vec()?, [7.0; 16]);
        Ok(())
    });
}

#[test]
fn the_totals_of_leaves_count_against_the_limit_and_come_in_parts() {
    on_each_device(|device| {
        let one = device.upload(&[[1.0_f32]])?;
        let product = |side: usize, inner: usize| one.broadcast((side, inner))?.matmul(one.broadcast((inner, side))?);
        device.set_memory_limit(Some(64 << 10))?;
        let error = product(16, 1 << 20).unwrap_err();
        assert!(error.kind() == twinpath::ErrorKind::OutOfMemory && error.to_string().contains("matmul"), "{error}");
        assert_eq!(product(16, 1 << 13)?.to_vec()?, [8192.0; 256]);

        // Rows with gaps go through scratch too, and these would take 288 MB of it.
        device.set_memory_limit(Some(800 << 20))?;
        let (column, row) = (device.eval(coordinate((9000, 1), 0))?, device.eval(coordinate((1, 4000), 1))?);
        let mut wide = device.zeros::<i64, _>((9000, 8000))?;
        wide.slice_mut(twinpath::s![.., ..;2])?.assign_matmul(&column, &row)?;
        assert_eq!(wide.slice(twinpath::s![.., ..;2])?.not_equal(&column * &row).sum()?.item()?, 0);
        Ok(())
    });
}
