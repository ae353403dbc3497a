//! The elements and slices under a mask, against a plain filter.

use proptest::prelude::*;
use twinpath_core::ndarray::{Axis, Dimension};
use twinpath_core::{Complex, Element, cast, coordinate, f16};

use crate::check::{Checklist, Context, Outcome};
use crate::window::{Placement, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("u8", any_layout::<u8>);
    plan.add("f16", any_layout::<f16>);
    plan.add("f32", any_layout::<f32>);
    plan.add("cf64", any_layout::<Complex<f64>>);
    plan.add("expressions", |cx| {
        cx.expect("a mask that broadcasts", &[10, 30, 40, 60], |device| {
            (device.upload(&[[1, 2, 3], [4, 5, 6]])? * 10).masked(device.upload(&[true, false, true])?)?.to_vec()
        })?;
        let expected: Vec<i64> = (0..3_000_000).filter(|index| index % 9000 < 4).collect();
        cx.expect("leaves with nothing", &expected, |device| {
            device.eval(coordinate(3_000_000, 0) % 9000)?.less(4).nonzero()?.to_vec()
        })
    });
    plan.add_large("past 2^31 elements", 8 << 30, |cx| {
        let len = (1 << 31) + 5000;
        let mask = cx.device().eval(coordinate(len, 0).not_equal(7))?;
        let kept = coordinate(len, 0).cast::<u8>().masked(&mask)?;
        cx.same(
            "the count and the last",
            &[kept.len() as u64, kept.get(len - 2)?.into()],
            &[len as u64 - 1, (len as u64 - 1) % 256],
        )
    });
}

fn any_layout<T: Element>(cx: &Context) -> Outcome {
    let cases = (any_shape(), Placement::any(), prop::sample::select(&[0, 1, 50, 99, 100][..])).boxed();
    cx.for_all(4, cases, |(shape, placement, percent)| {
        let (window, mut noise) = (placement.of(shape), cx.noise());
        let values: Vec<T> = (0..window.pool_len()).map(|index| cast((index % 251) as u8)).collect();
        let (shown, flags) =
            (window.indices().mapv(|index| values[index]), window.indices().mapv(|_| noise.below(100) < *percent));
        let (pool, mask) = (cx.device().upload(&values)?.into_any(), cx.device().upload(&flags)?);
        let (view, as_bytes) = (window.view(&pool)?.into_typed::<T>()?, |values: Vec<T>| {
            Vec::from_iter(values.into_iter().map(cast::<T, u8>))
        });
        let kept = shown.iter().zip(&flags).filter(|(_, is_kept)| **is_kept).map(|(&value, _)| value).collect();
        cx.same("masked", &as_bytes(view.masked(&mask)?.to_vec()?), &as_bytes(kept))?;
        let found = || flags.indexed_iter().filter(|(_, is_kept)| **is_kept);
        let indices = (0..shape.len()).flat_map(|axis| found().map(move |(at, _)| at.slice()[axis] as i64));
        cx.same("nonzero", &mask.nonzero()?.to_vec()?, &Vec::from_iter(indices))?;
        let Some(axis) = shape.len().checked_sub(1).map(|last| last / 2).filter(|_| !shown.is_empty()) else {
            return Ok(());
        };
        let flags: Vec<_> = (0..shape[axis]).map(|_| noise.below(100) < *percent).collect();
        let slices = shown.select(Axis(axis), &Vec::from_iter((0..flags.len()).filter(|&index| flags[index])));
        cx.same(
            "compress",
            &as_bytes(view.compress(axis, cx.device().upload(&flags)?)?.to_vec()?),
            &as_bytes(Vec::from_iter(slices)),
        )
    })
}
