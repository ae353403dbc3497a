//! Every path of the CPU backend against plain loops, at each SIMD level, on one thread and on several.

mod common;

use common::{devices, scrambled};
use twinpath_core::backend::order::{self, Moments};
use twinpath_core::ndarray::{Array1, Array2, Array3, ArrayView2, Zip};
use twinpath_core::{DType, Device, Element, ErrorKind, Result, cast, coordinate, f16, s, with_ordered};
use twinpath_cpu::CpuBackend;

/// Values of many magnitudes, so that another order of addition gives other bits.
fn floats(len: usize) -> Vec<f32> {
    (0..len).map(scrambled).map(|bits| (bits >> 32) as i32 as f32 / (1_u64 << (20 + (bits >> 8) % 12)) as f32).collect()
}

fn matrix(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_vec((rows, columns), floats(rows * columns)).unwrap()
}

#[track_caller]
fn assert_same<T: Element>(found: &[T], expected: impl IntoIterator<Item = T>, what: &str) {
    let expected: Vec<T> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let [a, b] = [found, expected].map(cast::<T, f64>);
        let is_same = found == expected && a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        assert!(is_same, "{what}: element {index} is {found}, not {expected}");
    }
}

#[test]
fn absurd_thread_counts_are_errors() {
    for threads in [0, 1025, usize::MAX] {
        assert_eq!(CpuBackend::new().with_threads(threads).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn outputs_past_the_cache_are_whole_at_any_alignment() -> Result<()> {
    let (device, len) = (Device::new(CpuBackend::new()), (64 << 20) + 37);
    let (a, mut out) = (device.eval(coordinate(len, 0).cast::<u8>())?, device.full(len + 5, 9_u8)?);
    out.slice_mut(s![3..len + 3])?.assign(&a * 3 + 1)?;
    let (found, period) =
        (out.as_slice().unwrap(), Vec::from_iter((0..=255_u8).map(|x| x.wrapping_mul(3).wrapping_add(1))));
    assert_eq!([&found[..3], &found[len + 3..]].concat(), [9; 5]);
    assert!(found[3..len + 3].chunks(256).all(|chunk| *chunk == period[..chunk.len()]));
    Ok(())
}

/// Slabs begin within rows, end at the transposed axis's end, and give way under a memory limit.
#[test]
fn reductions_across_memory_keep_c_order() -> Result<()> {
    for (shape, axes) in [([1, 1201, 1003], [0, 2, 1]), ([3, 517, 301], [0, 2, 1]), ([61, 50, 450], [2, 1, 0])] {
        let host = Array3::from_shape_vec(shape, floats(shape.iter().product())).unwrap();
        let view = host.slice(s![.., ..;-1, ..]).permuted_axes(axes);
        let terms: Vec<_> = view.indexed_iter().map(|((_, row, _), &x)| x * 3.0 + row as f32).collect();
        let wide: Vec<_> = terms.iter().map(|&term| f64::from(term)).collect();
        for (device, limit) in devices().into_iter().zip([None, None, Some(1 << 16)].into_iter().cycle()) {
            device.set_memory_limit(limit)?;
            let a = device.borrow(view)?;
            let values = &a * 3.0 + coordinate(view.dim(), 1).cast::<f32>();
            assert_same(&[values.clone().sum()?.item()?], [order::sum(&terms)], "sum");
            let expected = Moments::of(&wide);
            assert_same(&[values.stats()?.variance], [expected.squares / expected.count], "variance");
            assert_eq!(device.memory_usage()?.in_use, 0);
        }
    }
    Ok(())
}

#[test]
fn every_cast_matches_the_cast_of_one_value() -> Result<()> {
    let edges = (-26..66).map(|power| 2_f64.powi(power)).flat_map(|x| [x, x - 0.5, x - 1.0, x * (1.0 + 1.0 / 2048.0)]);
    let mut values: Vec<f64> = edges.chain([0.0, 65519.0, 65520.0, f64::INFINITY, f64::NAN]).collect();
    values.extend(floats(301).into_iter().map(f64::from));
    values.extend(values.clone().iter().map(|x| -x));
    fn check<From: Element, To: Element>(device: &Device, values: &[f64]) -> Result<()> {
        let from: Vec<From> = values.iter().map(|&value| cast(value)).collect();
        let found = device.upload(&from[..])?.cast::<To>().eval()?.to_vec()?;
        assert_same(&found, from.into_iter().map(cast), &format!("{} to {}", From::DTYPE, To::DTYPE));
        Ok(())
    }
    for device in devices() {
        for (&from, &to) in DType::ORDERED.iter().flat_map(|from| DType::ORDERED.iter().map(move |to| (from, to))) {
            with_ordered!(from, From => with_ordered!(to, To => check::<From, To>(&device, &values)))?;
        }
    }
    Ok(())
}

#[test]
fn every_half_and_every_tie_converts() -> Result<()> {
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let around = |bits: u32| [bits, bits + 0xFFF, bits + 0x1000, bits + 0x1001].map(f32::from_bits);
    let singles: Vec<f32> = (0..1 << 19).flat_map(|high| around(high << 13)).collect();
    for device in devices() {
        let widened = device.upload(&halves[..])?.cast::<f32>().eval()?.to_vec()?;
        assert_same(&widened, halves.iter().map(|half| half.to_f32()), "to f32");
        let narrowed = device.upload(&singles[..])?.cast::<f16>().eval()?.to_vec()?;
        assert_same(&narrowed, singles.iter().map(|&single| f16::from_f32(single)), "to f16");
    }
    Ok(())
}

#[test]
fn maps_follow_every_layout() -> Result<()> {
    for device in devices() {
        for (rows, columns) in
            [(1, 1), (5, 3), (70_001, 3), (3, 70_001), (130, 517), (600, 129), (64, 64), (1, 300_000)]
        {
            let (a, b) = (matrix(rows, columns), matrix(columns, rows));
            let (row, column) = (Array1::from(floats(columns)), matrix(rows, 1));
            let (on_a, on_b) = (device.upload(a.view())?, device.upload(b.view())?);
            let (on_row, on_column) = (device.upload(row.view())?, device.upload(column.view())?);
            let reversed = on_a.slice(s![..;-1, ..;-1])?;
            let index = coordinate((rows, columns), 1).cast::<f32>();
            let found = ((&on_a + &on_row) * &on_b.t() - &on_column + &reversed * 0.5 + index).eval()?;
            let expected = Zip::indexed(&a).map_collect(|(i, j), &x| {
                (x + row[j]) * b[[j, i]] - column[[i, 0]] + a[[rows - 1 - i, columns - 1 - j]] * 0.5 + j as f32
            });
            assert_same(&found.to_vec()?, expected.iter().copied(), &format!("{rows}×{columns}"));

            let mut updated = on_a.to_array()?;
            updated.update(|old| on_b.t() - old)?;
            updated.slice_mut(s![.., ..;-2])?.update(|old| old.clone() * old)?;
            updated.update(|old| old)?;
            let mut expected = &b.t() - &a;
            expected.slice_mut(s![.., ..;-2]).mapv_inplace(|old| old * old);
            assert_same(&updated.to_vec()?, expected.iter().copied(), &format!("{rows}×{columns} in place"));
        }
        let volume = Array3::from_shape_vec((67, 5, 131), floats(67 * 5 * 131)).unwrap();
        for axes in [[2, 1, 0], [1, 2, 0], [2, 0, 1], [0, 2, 1], [1, 0, 2]] {
            let found = device.upload(volume.view())?.permute(&axes)?.to_array()?.to_vec()?;
            assert_same(&found, volume.view().permuted_axes(axes).iter().copied(), &format!("{axes:?}"));
        }
    }
    Ok(())
}

#[test]
fn reductions_follow_the_order() -> Result<()> {
    for (rows, columns) in [(1, 1), (1, 127), (64, 64), (17, 241), (1000, 301), (4097, 4097)] {
        let host = matrix(rows, columns);
        let (flat, transposed) = (host.as_slice().unwrap(), host.t().iter().copied().collect::<Vec<_>>());
        let squares: Vec<f32> = flat.iter().map(|x| x * x).collect();
        let (least, greatest) = flat.iter().fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let expected = [order::sum(flat), order::sum(&transposed), order::sum(&squares), least, greatest];
        for device in devices() {
            let a = device.borrow(host.view())?;
            let found = [a.sum()?, a.t().sum()?, a.dot(&a)?, a.min()?, a.t().max()?].map(|one| one.item().unwrap());
            assert_same(&found, expected, &format!("{rows}×{columns}"));
        }
    }
    Ok(())
}

#[test]
fn the_first_extreme_of_a_short_row_is_its_own() -> Result<()> {
    for device in devices() {
        for len in 1..=130 {
            // Some rows hold only the least value, and lie before rows with greater ones.
            let value = |row: usize, at| [i32::MIN, -1, 5][(scrambled(row * len + at) >> 40) as usize % (row % 3 + 1)];
            let values = Array2::from_shape_fn((41, len), |(row, at)| value(row, at));
            let first = |row| (0..len).rev().max_by_key(|&at| value(row, at)).unwrap() as i64;
            let (narrow, what) = (device.upload(values.view())?, format!("rows of {len}"));
            assert_same(&narrow.over(1).argmax().eval()?.to_vec()?, (0..41).map(first), &what);
            assert_same(&narrow.cast::<f64>().over(1).argmax().eval()?.to_vec()?, (0..41).map(first), &what);
        }
    }
    Ok(())
}

#[test]
fn statistics_follow_the_order_and_leave_out_nans() -> Result<()> {
    let mut values = floats(300_001);
    values[..5000].fill(f32::NAN);
    values[100_000] = -f32::NAN;
    let moments = Moments::of(&values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>());
    let expected = [moments.count, moments.min, moments.max, moments.sum, moments.squares / moments.count];
    for device in devices() {
        let array = device.borrow(&values[..])?;
        for stats in [array.stats()?, array.cast::<f64>().stats()?] {
            assert_same(&[stats.count as f64, stats.min, stats.max, stats.sum, stats.variance], expected, "stats");
        }
        assert!(array.slice(s![5000..])?.max()?.item()?.is_nan());
    }
    Ok(())
}

fn check_matvec<T: Element>(devices: &[Device], matrix: ArrayView2<'_, T>) -> Result<()>
where
    T::Sum: std::ops::Add<Output = T::Sum> + std::ops::Mul<Output = T::Sum>,
{
    let vector: Vec<T::Sum> = floats(matrix.ncols() + 1)[1..].iter().map(|&value| cast(value)).collect();
    let products = |row: usize| matrix.row(row).iter().zip(&vector).map(|(&a, &x)| cast::<T, T::Sum>(a) * x).collect();
    let expected: Vec<_> = (0..matrix.nrows()).map(products).map(|terms: Vec<_>| order::sum(&terms)).collect();
    let what = format!("{} {:?} with strides {:?}", T::DTYPE, matrix.shape(), matrix.strides());
    for device in devices {
        let found = device.borrow(matrix)?.matvec(&device.borrow(&vector[..])?)?.to_vec()?;
        assert_same(&found, expected.iter().copied(), &what);
    }
    Ok(())
}

#[test]
fn products_have_the_bits_of_dot_products_in_every_layout() -> Result<()> {
    let devices = devices();
    let narrow = (1..=18).chain([31, 33, 64, 65, 100, 128, 129, 300]).flat_map(|len| [(700, len), (len, 1100)]);
    for (rows, columns) in narrow.chain([(1, 1), (9001, 7), (8200, 70), (4200, 150), (1100, 1030), (3, 20_000)]) {
        let single = matrix(rows, columns);
        for part in [s![.., ..], s![..;-1, columns / 3..], s![.., ..;-2]] {
            check_matvec(&devices, single.slice(part))?;
            check_matvec(&devices, single.slice(part).t())?;
        }
        check_matvec(&devices, single.row(0).broadcast((rows, columns)).unwrap())?;
        let (half, double, small) = (single.mapv(f16::from_f32), single.mapv(f64::from), single.mapv(|x| x as i8));
        check_matvec(&devices, half.slice(s![.., columns / 3..]))?;
        check_matvec(&devices, half.t())?;
        check_matvec(&devices, double.view())?;
        check_matvec(&devices, double.t())?;
        check_matvec(&devices, small.view())?;
        check_matvec(&devices, small.t())?;
    }
    let zeros = Array2::from_elem((200, 1), -0.0_f32);
    for columns in [1, 2, 7, 16, 20, 200] {
        check_matvec(&devices, zeros.broadcast((200, columns)).unwrap().to_owned().view())?;
    }
    Ok(())
}
