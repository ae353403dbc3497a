//! What scans, sorts, masks and scatters say to bad input.

use twinpath::ErrorKind::{DeviceMismatch, Empty, InvalidArgument, OutOfMemory, OutOfRange, Shape};
use twinpath::{Order, s};

use crate::foreign::foreign;
use crate::on_each_device;

#[test]
fn mistakes_name_their_values_and_nothing_is_written() {
    on_each_device(|device| {
        let (mut x, indices) = (device.full((2, 3), 1.0_f32)?, device.indices(&[0, 2])?);
        let (outside, pair, none) =
            (device.upload(&[[0, 1], [-1, 3]])?, device.upload(&[true, false])?, device.zeros::<f32, _>((2, 0))?);
        for (error, kind, cause) in [
            (x.cumsum(2).err(), OutOfRange, "cumsum: an array of shape 2×3 has no axis 2"),
            (x.sort(-3, Order::Rising).err(), OutOfRange, "sort: an array of shape 2×3 has no axis -3"),
            (x.top_k(1, 4, Order::Falling).err(), OutOfRange, "k is 4, but axis 1 of shape 2×3 has 3 elements"),
            (x.quantiles(&[0.5, 1.5]).err(), OutOfRange, "q must be from 0 to 1, not 1.5"),
            (x.over(0).quantile(f64::NAN).err(), OutOfRange, "not NaN"),
            (none.over(1).median().err(), Empty, "median: an array of shape 2×0 has no elements"),
            (x.masked(&pair).err(), Shape, "a mask of shape [2] does not fit shape 2×3"),
            (x.compress(1, &pair).err(), Shape, "needs a mask of 3 elements, not 2"),
            (x.take_along(1, &outside).err(), OutOfRange, "index -1 at position 2 is out of range for axis 1"),
            (x.take_along(0, &outside).err(), Shape, "indices of shape 2×2 along axis 0 do not fit shape 2×3"),
            (x.put_along(1, outside.abs(), 5.0).err(), OutOfRange, "index 3 at position 3 is out of range"),
            (x.put_along(1, &outside * 0, &none).err(), Shape, "values of shape 2×0 do not fit indices of shape 2×2"),
            (x.scatter_add(0, &indices, 5.0).err(), OutOfRange, "index 2 at position 1 is out of range for axis 0"),
            (x.scatter_max(1, &indices, &none).err(), Shape, "take values of shape 2×2, not 2×0"),
            (x.scatter_add(1, &foreign().indices(&[0])?, 5.0).err(), DeviceMismatch, ""),
            (outside.bincount(0).err(), OutOfRange, "bincount: -1 at position 2 names no bin"),
            (x.histogram(0, None).err(), InvalidArgument, "not 0"),
            (x.histogram(5, Some([1.0, 0.0])).err(), InvalidArgument, "the range 1 to 0"),
            ((&x / 0.0).histogram(5, None).err(), InvalidArgument, "the range inf to inf must be finite"),
            (x.histogram(1000, Some([1.0, 1.000001])).err(), InvalidArgument, "f32 cannot cut the range"),
            (x.histogram_between(&[0.0, 2.0, 1.0]).err(), InvalidArgument, "1 at position 2 follows 2"),
            (device.integers(3, 5..5, 0).err(), InvalidArgument, "the range from 5 to 4 is empty"),
        ] {
            let error = error.unwrap_or_else(|| panic!("no error where this was due: {cause}"));
            assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
        }
        assert_eq!(x.to_vec()?, [1.0; 6]);
        Ok(())
    });
}

#[test]
fn nothing_gives_nothing() {
    on_each_device(|device| {
        let (mut none, long) = (device.zeros::<f32, _>((0, 3))?, device.zeros::<u8, _>((0, 70_000))?);
        assert_eq!(none.cumsum(0)?.shape(), [0, 3]);
        assert_eq!(long.top_k(1, 2, Order::Rising)?.1.shape(), [0, 2]);
        assert_eq!(long.over(1).median()?.shape(), [0]);
        assert_eq!(none.unique_all()?.inverse.shape(), [0, 3]);
        assert_eq!(none.nonzero()?.shape(), [2, 0]);
        assert_eq!(none.compress(0, device.zeros(0)?)?.shape(), [0, 3]);
        assert_eq!(none.histogram(2, None)?.edges, [0.0, 0.5, 1.0]);
        assert_eq!(long.bincount(2)?.to_vec()?, [0, 0]);
        none.scatter_add(1, &device.indices(&[2])?, 1.0)
    });
}

#[test]
fn scratch_counts_against_the_limit_and_is_given_back() {
    on_each_device(|device| {
        let (mut x, bytes) = (device.uniform(100_000, 0.0..1.0_f32, 1)?, 400_000);
        let (before, indices) = (x.to_vec()?, device.indices(&[5])?);
        device.set_memory_limit(Some(bytes * 5 / 2))?;
        if matches!(device.info().simd.as_deref(), Some("avx2" | "avx512")) {
            // These sort f32 within the result. The halves and their result fit too, but not their scratch.
            assert!(x.sort(0, Order::Rising)?.to_vec()?.is_sorted());
            let halves = device.full(120_000, twinpath::f16::ONE)?;
            assert_eq!(halves.sort(0, Order::Rising).unwrap_err().kind(), OutOfMemory);
        } else {
            assert_eq!(x.sort(0, Order::Rising).unwrap_err().kind(), OutOfMemory);
        }
        assert_eq!(x.scatter_add(0, &indices, 1.0).unwrap_err().kind(), OutOfMemory);
        assert!(x.slice(s![..10_000])?.sort(0, Order::Rising)?.to_vec()?.is_sorted());
        drop(indices);
        assert_eq!((device.memory_usage()?.in_use, x.to_vec()?), (bytes, before));
        Ok(())
    });
}
