//! Sorts against the standard library's stable one, at each length where the CPU backend changes its way.

mod common;

use common::{devices, scrambled};
use twinpath_core::ndarray::ArrayView2;
use twinpath_core::{Order, Ordered, cast};

/// Tells every value from every other, NaNs and zeros too.
fn bits<T: Ordered>(values: &[T]) -> Vec<(u64, i64)> {
    values.iter().map(|&value| (cast::<T, f64>(value).to_bits(), cast(value))).collect()
}

fn check<T: Ordered>(values: &[T], len: usize, order: Order) {
    let is_nan = |value: T| value.partial_cmp(&value).is_none();
    let compare = |a: T, b: T| a.partial_cmp(&b).unwrap_or(is_nan(a).cmp(&is_nan(b)));
    let (mut sorted, mut indices, mut first, k) = (Vec::new(), Vec::new(), Vec::new(), len.div_ceil(9));
    for row in values.chunks(len) {
        let mut own = Vec::from_iter(0..len);
        own.sort_by(|&a, &b| if order == Order::Rising { compare(row[a], row[b]) } else { compare(row[b], row[a]) });
        sorted.extend(own.iter().map(|&index| row[index]));
        indices.extend(own.iter().map(|&index| index as i64));
        first.extend(own[..k].iter().map(|&index| index as i64));
    }
    let sorted = bits(&sorted);
    for device in devices() {
        let what = format!("{order:?} rows of {len} {} on {:?}", T::DTYPE, device.info());
        let array = device.upload(ArrayView2::from_shape((values.len() / len, len), values).unwrap()).unwrap();
        assert!(bits(&array.sort(1, order).unwrap().to_vec().unwrap()) == sorted, "values of {what}");
        assert!(array.argsort(1, order).unwrap().to_vec().unwrap() == indices, "indices of {what}");
        assert!(array.top_k(1, k, order).unwrap().1.to_vec().unwrap() == first, "the top of {what}");
        let (all, their) = array.top_k(1, len, order).unwrap();
        assert!(bits(&all.to_vec().unwrap()) == sorted && their.to_vec().unwrap() == indices, "both of {what}");
    }
}

#[test]
fn every_short_length_is_sorted() {
    for len in (1..=290).chain([511, 512, 513, 4095, 4096]) {
        let (noise, order) = ((len..3 * len).map(scrambled), [Order::Rising, Order::Falling][len / 3 % 2]);
        check(&Vec::from_iter(noise.clone().map(|bits| (bits >> 32) as i32)), len, order);
        check(&Vec::from_iter(noise.map(|bits| bits as i64)), len, order);
    }
}

#[test]
fn runs_and_repeats_are_sorted() {
    const LEN: usize = 70_001;
    let patterns: [fn(usize) -> i64; 6] = [
        |_| i64::MAX,
        |at| at as i64,
        |at| at.abs_diff(LEN / 2) as i64,
        |at| (at % (LEN / 81)) as i64,
        |at| [i64::MIN, 0, i64::MAX][(scrambled(at) >> 40) as usize % 3],
        |at| if at % 1000 == 1 { scrambled(at) as i64 } else { 7 },
    ];
    for (pattern, order) in patterns.into_iter().zip([Order::Rising, Order::Falling].into_iter().cycle()) {
        let values = Vec::from_iter((0..LEN).map(pattern));
        check(&values, LEN, order);
        check(
            &Vec::from_iter(values.iter().map(|&value| value.clamp(i32::MIN.into(), i32::MAX.into()) as i32)),
            LEN,
            order,
        );
    }
}

#[test]
fn zeros_and_nans_keep_their_bits_and_their_order() {
    let odd = [0.0, -0.0, f64::NAN, -f64::NAN, f64::from_bits(0x7ffc << 48), f64::INFINITY, f64::NEG_INFINITY];
    let value = |at: usize| *odd.get((scrambled(at) >> 40) as usize % 50).unwrap_or(&(scrambled(at) as i64 as f64));
    let values = Vec::from_iter((0..150_000).map(value));
    for (len, order) in
        [(30, Order::Rising), (1000, Order::Falling), (150_000, Order::Rising), (75_000, Order::Falling)]
    {
        check(&values, len, order);
        check(&Vec::from_iter(values.iter().map(|&value| value as f32)), len, order);
    }
}
