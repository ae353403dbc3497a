//! Casts between every two types.

use twinpath_core::{DType, Element, Scalar, bf16, cast, f16, s, with_ordered};

use crate::check::{Checklist, Context, Outcome, in_parallel};
use crate::values::{awkward, bits_of, download, from_bits, upload};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known values", known_values);
    for (dtype, fraction_bits) in [(DType::F16, 10), (DType::BF16, 7)] {
        plan.add(format!("every {dtype}"), move |cx| every_half(cx, dtype, fraction_bits));
        plan.add(format!("every tie of {dtype}"), move |cx| every_tie(cx, dtype, fraction_bits));
    }
    for &from in DType::ORDERED {
        for &to in DType::ORDERED {
            plan.add(format!("{from} to {to}"), move |cx| {
                let mut values = borders(from);
                values.extend(cx.noise().mixed(from, 2001));
                let expected: Vec<_> = values.iter().map(|value| value.cast_to(to)).collect();
                expect_cast(cx, &values, &expected)
            });
        }
    }
    plan.add_large("every f32 to f16 and bf16", 1 << 30, every_f32);
}

/// Neither list is empty.
fn expect_cast(cx: &Context, values: &[Scalar], expected: &[Scalar]) -> Outcome {
    let (from, to) = (values[0].dtype(), expected[0].dtype());
    cx.expect(format_args!("{from} to {to}"), expected, |device| {
        let array = upload(device, from, values)?;
        download(with_ordered!(to, T => array.cast::<T>().eval()?.into_any()).view())
    })
}

/// The values around each power of two, where integers saturate, and around the ties of each float type.
fn borders(dtype: DType) -> Vec<Scalar> {
    let mut centres = Vec::new();
    for power in 0..=64 {
        for tie in [0, 8, 11, 24, 53].map(|digits| if digits == 0 { 0 } else { 1_i128 << power >> digits }) {
            centres.extend([1, 3].into_iter().flat_map(|odd| [1, -1].map(|sign| sign * ((1 << power) + odd * tie))));
        }
    }
    let bits = |centre: i128| match dtype.is_float() {
        true => bits_of(Scalar::F64(centre as f64).cast_to(dtype)),
        false => centre as u64,
    };
    let around = |centre| [-1, 0, 1].map(|step| from_bits(dtype, bits(centre).wrapping_add_signed(step)));
    centres.into_iter().flat_map(around).chain(awkward(dtype)).collect()
}

fn known_values(cx: &Context) -> Outcome {
    let tiny = 1.0 / 16_777_216.0;
    let floats = [2049.0, 2051.0, 65519.0, 65520.0, tiny, tiny / 2.0, -0.0].map(Scalar::F32);
    let halves = [0x6800, 0x6802, 0x7BFF, 0x7C00, 0x0001, 0x0000, 0x8000];
    expect_cast(cx, &floats, &halves.map(|bits| from_bits(DType::F16, bits)))?;
    expect_cast(cx, &[from_bits(DType::F16, 0x3C00)], &[Scalar::F32(1.0)])?;

    let floats = [0x3F80_8000, 0x3F81_8000, 0x7F7F_FFFF, 0x7F80_0001].map(|bits| from_bits(DType::F32, bits));
    expect_cast(cx, &floats, &[0x3F80, 0x3F82, 0x7F80, 0x7FC0].map(|bits| from_bits(DType::BF16, bits)))?;

    let floats = [f32::NAN, -1e9, -1.9, 1.9, 1e9].map(Scalar::F32);
    expect_cast(cx, &floats, &[0, -128, -1, 1, 127].map(Scalar::I8))?;
    expect_cast(cx, &floats, &[0, 0, 0, 1, 65535].map(Scalar::U16))?;

    let halves = [0x3C00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600, 0x4700, 0x4800, 0x4880].map(f16::from_bits);
    cx.expect("a misaligned view", &halves, |device| {
        let array = device.adopt((0..=10_u8).map(f32::from).collect::<Vec<_>>())?;
        array.slice(s![1..10])?.cast::<f16>().eval()?.to_vec()
    })
}

/// What the bits of a positive half mean by IEEE 754, with infinity read as the next power of two.
fn magnitude(bits: u64, fraction_bits: u32) -> f64 {
    let (exponent, fraction) = (bits >> fraction_bits, bits % (1 << fraction_bits));
    let significand = if exponent == 0 { fraction } else { fraction + (1 << fraction_bits) };
    let bias = (1 << (14 - fraction_bits)) - 1;
    significand as f64 * f64::from_bits((1023 + exponent.max(1) - bias - u64::from(fraction_bits)) << 52)
}

fn infinity_bits(fraction_bits: u32) -> u64 {
    0x7FFF >> fraction_bits << fraction_bits
}

fn every_half(cx: &Context, dtype: DType, fraction_bits: u32) -> Outcome {
    let meaning = |bits: u64| {
        let size = match (bits & 0x7FFF).cmp(&infinity_bits(fraction_bits)) {
            std::cmp::Ordering::Less => magnitude(bits & 0x7FFF, fraction_bits) as f32,
            std::cmp::Ordering::Equal => f32::INFINITY,
            std::cmp::Ordering::Greater => f32::NAN,
        };
        Scalar::F32(if bits < 0x8000 { size } else { -size })
    };
    let (halves, floats): (Vec<_>, Vec<_>) = (0..1 << 16).map(|bits| (from_bits(dtype, bits), meaning(bits))).unzip();
    expect_cast(cx, &halves, &floats)?;
    expect_cast(cx, &floats, &halves)
}

/// The midpoint of each two neighbours goes to the even one, and the floats beside it go to the nearer.
fn every_tie(cx: &Context, dtype: DType, fraction_bits: u32) -> Outcome {
    for source in [DType::F32, DType::F64] {
        let (mut floats, mut halves) = (Vec::new(), Vec::new());
        for low in 0..infinity_bits(fraction_bits) {
            let midpoint = (magnitude(low, fraction_bits) + magnitude(low + 1, fraction_bits)) / 2.0;
            let (signed, sign) = if low % 3 == 0 { (-midpoint, 0x8000) } else { (midpoint, 0) };
            let tie = bits_of(Scalar::F64(signed).cast_to(source));
            floats.extend([tie - 1, tie, tie + 1].map(|bits| from_bits(source, bits)));
            halves.extend([low, low + low % 2, low + 1].map(|bits| from_bits(dtype, bits | sign)));
        }
        expect_cast(cx, &floats, &halves)?;
    }
    Ok(())
}

fn every_f32(cx: &Context) -> Outcome {
    const PART: usize = 1 << 20;
    fn convert<T: Element>(cx: &Context, floats: &[f32], array: twinpath_core::Expr<'_, f32>) -> Outcome {
        let expected: Vec<T> = floats.iter().map(|&value| cast(value)).collect();
        let what = format_args!("to {}, from bits {:#010x} on", T::DTYPE, floats[0].to_bits());
        cx.same(what, &array.cast::<T>().eval()?.into_vec()?, &expected)
    }
    in_parallel(1 << 12, |part| {
        let floats: Vec<_> = (0..PART).map(|index| f32::from_bits((part * PART + index) as u32)).collect();
        let array = cx.device().borrow(&floats)?.into_dyn();
        convert::<f16>(cx, &floats, array.cast())?;
        convert::<bf16>(cx, &floats, array.cast())
    })
}
