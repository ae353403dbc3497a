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
    plan.add("normal numbers", normal_numbers);
    plan.add("integers", integers);
    plan.add("permutations", |cx| {
        cx.for_all(3, (0..20_000_usize, any::<u64>()).boxed(), |&(len, seed)| {
            let mut stream = Noise::new(seed);
            let mut keyed: Vec<_> = (0..len as i64).map(|index| (stream.bits(), index)).collect();
            keyed.sort_unstable();
            cx.expect("permutation", &Vec::from_iter(keyed.iter().map(|pair| pair.1)), |device| {
                device.permutation(len, seed)?.to_vec()
            })
        })
    });
}

fn normal_numbers(cx: &Context) -> Outcome {
    const LEN: usize = 200_000;
    let singles = cx.agree("f32", |device| device.normal::<f32, _>(LEN, 5)?.to_vec())?;
    let doubles = cx.agree("f64", |device| device.normal::<f64, _>(LEN, 5)?.to_vec())?;
    let formula =
        |radial: f64, angular: f64| (-2.0 * radial.ln()).sqrt() * ((angular - 0.5) * std::f64::consts::PI).sin();
    let (mut of_singles, mut of_doubles) = (Noise::new(5), Noise::new(5));
    for (&single, &double) in singles.iter().zip(&doubles).take(2000) {
        let word = of_singles.bits();
        let radial = ((word >> 33) as f32 + 0.5) / 2_f32.powi(31);
        cx.close(
            "an f32",
            single.into(),
            formula(radial.into(), ((word & 0xFF_FFFF) as f64 + 0.5) / 2_f64.powi(24)),
            2e-6,
        )?;
        let [radial, angular] = [0.5; 2].map(|half| ((of_doubles.bits() >> 11) as f64 + half) / 2_f64.powi(53));
        cx.close("an f64", double, formula(radial, angular), 1e-14)?;
    }
    // Within four standard errors.
    let moment = |power| singles.iter().map(|&value| f64::from(value).powi(power)).sum::<f64>() / LEN as f64;
    [(1, 0.0, 0.009), (2, 1.0, 0.013), (4, 3.0, 0.09)]
        .into_iter()
        .try_for_each(|(power, exact, error)| cx.close("a moment", moment(power), exact, error))?;
    // A seed's values are promised to the bit.
    let hash =
        |bits: &mut dyn Iterator<Item = u64>| bits.fold(0, |hash: u64, bits| hash.wrapping_mul(31).wrapping_add(bits));
    let hashes = [
        hash(&mut singles.iter().map(|value| value.to_bits().into())),
        hash(&mut doubles.iter().map(|value| value.to_bits())),
    ];
    cx.same("the hashes of all bits", &hashes, &[0x1C8E_BA3E_E288_06CF, 0xB9EB_4587_AECB_4F26])
}

fn integers(cx: &Context) -> Outcome {
    let ends = prop_oneof![(-9..0_i64, 0..9_i64), (i64::MIN..0, 0..i64::MAX)];
    cx.for_all(4, (ends, any::<u64>()).boxed(), |&((least, greatest), seed)| {
        let (mut stream, count) = (Noise::new(seed), u128::from(greatest.abs_diff(least)) + 1);
        let mut next = || (u128::from(stream.bits()) * count + ((u128::from(stream.bits()) * count) >> 64)) >> 64;
        let expected: Vec<_> = (0..3000).map(|_| least.wrapping_add(next() as i64)).collect();
        cx.expect("integers", &expected, |device| device.integers(3000, least..=greatest, seed)?.to_vec())
    })?;
    cx.expect("every u64", &[0xE220_A839_7B1D_CDAF_u64], |device| device.integers(1, .., 0)?.to_vec())?;
    cx.expect("the values of a die", &[1_u8, 2, 3, 4, 5, 6], |device| {
        device.integers(500, 1..7_u8, 1)?.unique()?.to_vec()
    })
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
