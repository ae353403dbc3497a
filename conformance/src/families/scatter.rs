//! Writing and counting by index, against plain loops.

use proptest::prelude::*;
use twinpath_core::ndarray::{Array2, ArrayD};
use twinpath_core::{Complex, DType, Device, Element, Float, Ordered, Real, Result, cast, coordinate, f16};

use super::complex::parts;
use crate::check::{Checklist, Context, Outcome};
use crate::values::typed;
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("bins of very different sizes", different_sizes);
    plan.add("bincount", bincount);
    macro_rules! for_types {
        ($check:ident: $($T:ty),+) => { $(plan.add(format!("{} of {}", stringify!($check), <$T>::DTYPE), $check::<$T>);)+ };
    }
    for_types!(slices: u8, i32, i64, f16, f32, f64);
    for_types!(float_sums: f32, f64);
    for_types!(puts: bool, f64);
    for_types!(histograms: i16, f32, f64);
    plan.add_large("past 2^32 terms", 1 << 30, |cx| {
        let (len, one) = ((1 << 32) + 6, cx.device().upload(&[1.0_f32])?);
        let bins = coordinate(len, 0) % 2 * one.cast::<i64>();
        cx.same("the counts", &bins.clone().bincount(0)?.to_vec()?, &[len as i64 / 2; 2])?;
        cx.same("the sums", &bins.bincount_weighted(1.75_f64, 0)?.to_vec()?, &[len as f64 * 0.875; 2])
    });
}

/// Sums of small whole numbers are exact in every type, and extremes meet every special value.
fn slices<T: Real>(cx: &Context) -> Outcome {
    let cases = ([1..30_usize, 1..30_usize], 0..2_usize, 0..60_usize, Placement::any()).boxed();
    cx.for_all(3, cases, |&(shape, axis, count, placement)| {
        let (window, mut noise, mut theirs) = (placement.of(&shape), cx.noise(), shape);
        theirs[axis] = count;
        let indices: Vec<_> = (0..count).map(|_| noise.below(shape[axis])).collect();
        for operation in ["add", "min", "max"] {
            let mut some = |len| match operation {
                "add" => (0..len).map(|_| cast(noise.below(9) as i64 - 4)).collect(),
                _ => typed::<T>(&noise.mixed(T::DTYPE, len)),
            };
            let (before, values) = (
                some(window.pool_len()),
                Array2::from_shape_vec(theirs, some(theirs[0] * theirs[1])).expect("it fits"),
            );
            let mut expected = window.indices().mapv(|index| before[index]);
            for ((row, column), &value) in values.indexed_iter() {
                let mut at = [row, column];
                at[axis] = indices[at[axis]];
                let old = expected[at];
                let rank = |value: T| (value, cast::<_, f64>(value).is_sign_positive());
                expected[at] = match (operation, rank(value).partial_cmp(&rank(old))) {
                    ("add", _) if T::DTYPE.is_float() => cast(cast::<_, f64>(old) + cast::<_, f64>(value)),
                    ("add", _) => cast(cast::<_, i64>(old) + cast::<_, i64>(value)),
                    (_, None) => cast(f64::NAN),
                    (_, Some(order)) if order.is_lt() == (operation == "min") => value,
                    _ => old,
                };
            }
            cx.expect(operation, &window.written(&before, &Vec::from_iter(expected)), |device| {
                let (mut pool, indices, values) =
                    (device.upload(&before)?.into_any(), device.indices(&indices)?, device.upload(&values)?);
                window.write(&mut pool, &|view| match (operation, view.into_typed::<T>()?) {
                    ("add", mut view) => view.scatter_add(axis, &indices, &values),
                    ("min", mut view) => view.scatter_min(axis, &indices, &values),
                    (_, mut view) => view.scatter_max(axis, &indices, &values),
                })?;
                pool.into_typed::<T>()?.to_vec()
            })?;
        }
        Ok(())
    })
}

fn sums<T: Float>(device: &Device, bins: usize, indices: &[usize], values: &[T]) -> Result<Vec<T>> {
    let mut sums = device.zeros::<T, _>(bins)?;
    sums.scatter_add(0, &device.indices(indices)?, device.upload(values)?)?;
    sums.to_vec()
}

/// Within a rounding of the exact sum, in any order, with few bins and with many.
fn float_sums<T: Float>(cx: &Context) -> Outcome {
    const UNIT: f64 = (1_u128 << 80) as f64;
    let mut noise = cx.noise();
    let mut values = typed::<T>(&noise.terms(T::DTYPE, 300_000));
    for bins in [1, 64, 20_000] {
        let (mut indices, mut exact) = (Vec::from_iter(values.iter().map(|_| noise.below(bins))), vec![0_i128; bins]);
        indices.iter().zip(&values).for_each(|(&bin, &value)| exact[bin] += (cast::<_, f64>(value) * UNIT) as i128);
        let found = cx.agree(format_args!("{bins} bins"), |device| sums(device, bins, &indices, &values))?;
        let rounding = if T::DTYPE == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        for (&found, exact) in found.iter().zip(exact) {
            cx.close(
                format_args!("a sum in {bins} bins"),
                cast(found),
                exact as f64 / UNIT,
                rounding * (exact as f64 / UNIT).abs(),
            )?;
        }
        indices.reverse();
        values.reverse();
        cx.same("the sums in reverse", &sums(cx.device(), bins, &indices, &values)?, &found)?;
    }
    Ok(())
}

fn different_sizes(cx: &Context) -> Outcome {
    const INF: f64 = f64::INFINITY;
    let bins: [(&[f64], f64); 9] = [
        (&[1e-20, 3e-20], 4e-20),
        (&[1e20, 3e20], 4e20),
        (&[1.0, INF], INF),
        (&[-INF, 1e30, -INF], -INF),
        (&[-INF, INF], f64::NAN),
        (&[f64::NAN, INF, 1.0], f64::NAN),
        (&[1e6, 1.5e-3, -1e6], 1.5e-3),
        (&[], 0.0),
        (&[2.0, -2.0], 0.0),
    ];
    let (indices, values): (Vec<_>, Vec<f64>) =
        bins.iter().enumerate().flat_map(|(bin, (terms, _))| terms.iter().map(move |&term| (bin, term))).unzip();
    let singles = cx.agree("f32", |device| {
        sums(device, bins.len(), &indices, &Vec::from_iter(values.iter().map(|&value| value as f32)))
    })?;
    let doubles = cx.agree("f64", |device| sums(device, bins.len(), &indices, &values))?;
    for (((_, sum), single), double) in bins.into_iter().zip(singles).zip(doubles) {
        [(single.into(), 2e-7), (double, 3e-16)].into_iter().try_for_each(|(found, share)| match sum.is_finite() {
            true => cx.close("a sum", found, sum, share * sum),
            false => cx.same("a sum", &[found], &[sum]),
        })?;
    }
    let ends = [5e-324, 1e-323, f64::MAX, f64::MAX, -f64::MAX];
    cx.expect("the ends of f64", &[1.5e-323, f64::MAX], |device| sums(device, 2, &[0, 0, 1, 1, 1], &ends))?;
    cx.expect("complex", &[2.0_f32, -4.0], |device| {
        let mut sum = device.zeros::<Complex<f32>, _>(1)?;
        sum.scatter_add(0, &device.indices(&[0, 0])?, Complex::new(1.0, -2.0))?;
        Ok(parts(&sum.to_vec()?))
    })
}

fn puts<T: Element>(cx: &Context) -> Outcome {
    cx.for_all(4, ([1..20_usize, 1..20_usize], 0..2_usize, 0..50_usize).boxed(), |&(shape, axis, count)| {
        let (mut noise, mut theirs) = (cx.noise(), shape);
        theirs[axis] = count;
        let indices = ArrayD::from_shape_simple_fn(&theirs[..], || noise.below(shape[axis]) as i32);
        let [before, values] = [shape, theirs]
            .map(|shape| ArrayD::from_shape_simple_fn(&shape[..], || cast::<_, T>(noise.below(3) as u8)));
        let mut expected = before.clone();
        for (from, &index) in indices.indexed_iter() {
            let mut to = from.clone();
            to[axis] = index as usize;
            expected[to] = values[from];
        }
        cx.expect("put_along", &Vec::from_iter(expected), |device| {
            let mut array = device.upload(&before)?;
            array.put_along(axis, device.upload(&indices)?, device.upload(&values)?)?;
            array.to_vec()
        })
    })
}

fn bincount(cx: &Context) -> Outcome {
    cx.for_all(
        3,
        (0..200_000_usize, prop_oneof![1..9_usize, 1..30_000_usize], 0..9_usize).boxed(),
        |&(len, bins, min_len)| {
            let mut noise = cx.noise();
            let numbers: Vec<_> = (0..len).map(|_| noise.below(bins) as u16).collect();
            let mut counts = vec![0; numbers.iter().max().map_or(0, |&most| usize::from(most) + 1).max(min_len)];
            numbers.iter().for_each(|&number| counts[usize::from(number)] += 1_i64);
            cx.expect("the counts", &counts, |device| device.upload(&numbers)?.bincount(min_len)?.to_vec())?;
            let sums: Vec<_> =
                counts.iter().zip(0_i64..).map(|(count, number)| (count * number) as f32 / 4.0).collect();
            cx.expect("the sums", &sums, |device| {
                let numbers = device.upload(&numbers)?;
                numbers.bincount_weighted(numbers.cast::<f32>() / 4.0, min_len)?.to_vec()
            })
        },
    )
}

fn histograms<T: Ordered>(cx: &Context) -> Outcome {
    let noise = cx.noise().mixed(T::DTYPE, 20_000);
    let ranges = prop_oneof![
        Just([0.0, 1.0]),
        Just([100.0, 100.01]),
        (-50.0..50.0, 0.1..90.0).prop_map(|(low, width)| [low, low + width])
    ];
    cx.for_all(4, (1..300_usize, ranges).boxed(), |&(bins, range)| {
        let edges = cx.device().upload(&[T::default()])?.histogram(bins, Some(range))?.edges;
        // Each edge, and its neighbours in both precisions.
        let near = |&edge: &f64| {
            [edge, edge.next_up(), edge.next_down(), (edge as f32).next_up().into(), (edge as f32).next_down().into()]
        };
        let values: Vec<T> = edges.iter().flat_map(near).map(cast).chain(typed::<T>(&noise)).collect();
        let is_in = |bin: usize, value: f64| {
            edges[bin] <= value && (value < edges[bin + 1] || bin + 1 == bins && value == edges[bins])
        };
        let mut counts = vec![0_i64; bins];
        values
            .iter()
            .filter_map(|&value| (0..bins).find(|&bin| is_in(bin, cast(value))))
            .for_each(|bin| counts[bin] += 1);
        cx.expect("even bins", &counts, |device| {
            device.upload(&values)?.histogram(bins, Some(range))?.counts.to_vec()
        })?;
        cx.expect("given edges", &counts, |device| device.upload(&values)?.histogram_between(&edges)?.counts.to_vec())
    })?;
    // NumPy's counts, in which 0.3, 0.6 and 0.7 lie below their edges.
    cx.expect("tenths", &[1_i64, 1, 2, 0, 1, 2, 1, 0, 1, 2], |device| {
        device
            .upload(&Vec::from_iter((0..=10).map(|tenths| f64::from(tenths) / 10.0)))?
            .histogram(10, None)?
            .counts
            .to_vec()
    })
}
