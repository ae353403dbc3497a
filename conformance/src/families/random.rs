//! Seeded random numbers, whose values are promised for good.

use proptest::prelude::*;
use twinpath_core::{DType, Scalar, bf16, f16};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{Noise, download, poison, upload};
use crate::window::{Placement, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known values", known_values);
    plan.add("any view", any_view);
    plan.add("the end is left out", open_end);
}

fn known_values(cx: &Context) -> Outcome {
    // The first outputs of SplitMix64 from a state of 0.
    let words = [0xE220_A839_7B1D_CDAF_u64, 0x6E78_9E6A_A1B9_65F4, 0x06C4_5D18_8009_454F];
    let doubles = words.map(|word| (word >> 11) as f64 / (1_u64 << 53) as f64);
    cx.expect("f64", &doubles, |device| device.uniform(3, 0.0..1.0, 0)?.to_vec())?;
    let singles = words.map(|word| (word >> 40) as f32 / (1 << 24) as f32);
    cx.expect("f32", &singles, |device| device.uniform(3, 0.0..1.0, 0)?.to_vec())?;
    cx.expect("f16", &singles.map(f16::from_f32), |device| device.uniform(3, f16::ZERO..f16::ONE, 0)?.to_vec())
}

fn any_view(cx: &Context) -> Outcome {
    let cases = (any_shape(), Placement::any(), any::<u64>(), -9.0..9.0_f32, 0.5..9.0_f32).boxed();
    cx.for_all(8, cases, |(shape, placement, seed, start, width)| {
        let (window, mut stream, end) = (placement.of(shape), Noise::new(*seed), start + width);
        let mut next =
            || ((stream.bits() >> 40) as f32 / (1 << 24) as f32 * (end - start) + start).min(end.next_down());
        let values: Vec<_> = (0..shape.iter().product()).map(|_| Scalar::F32(next())).collect();
        let before = vec![poison(DType::F32); window.pool_len()];
        cx.expect("fill_uniform", &window.written(&before, &values), |device| {
            let mut pool = upload(device, DType::F32, &before)?;
            window.write(&mut pool, &|view| view.into_typed()?.fill_uniform(*start..end, *seed))?;
            download(pool.view())
        })
    })
}

fn open_end(cx: &Context) -> Outcome {
    cx.expect("a range of one f32", &[1.0_f32; 99], |device| device.uniform(99, 1.0..1.0_f32.next_up(), 1)?.to_vec())?;
    for (end, greatest) in [(1.0, 1.0 - 1.0 / 256.0), (-1.0, -1.0 - 1.0 / 128.0)] {
        let [start, end, greatest] = [end - 1.0, end, greatest].map(bf16::from_f32);
        cx.expect("the greatest bf16", &[greatest], |device| device.uniform(9999, start..end, 1)?.max()?.to_vec())?;
    }
    Ok(())
}
