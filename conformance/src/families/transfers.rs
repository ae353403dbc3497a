//! Uploads, downloads, views and copies.

use proptest::prelude::*;
use twinpath_core::ndarray::{Array2, Array3, ShapeBuilder};
use twinpath_core::{DType, s, with_element};
use twinpath_formula::{AnySlice, Formula};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{LENGTHS, download, from_bits, poison, typed, upload};
use crate::window::{Placement, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("long transfers", long_transfers);
    for &dtype in DType::ORDERED {
        plan.add(format!("{dtype} there and back"), move |cx| round_trips(cx, dtype));
    }
    for dtype in [DType::U8, DType::F16, DType::F32, DType::I64] {
        plan.add(format!("copies between {dtype} views"), move |cx| random_copies(cx, dtype));
        plan.add(format!("{dtype} transposes"), move |cx| transposes(cx, dtype));
    }
    plan.add("uploads behind queued work", behind_queued_work);
    plan.add("host layouts", host_layouts);
    plan.add("pinned memory", pinned);
    plan.add("a pipeline", pipeline);
    plan.add_large("a transfer past 2^32 bytes", 9 << 30, huge_transfer);
}

/// Each overwrites what the work before it has yet to read.
fn behind_queued_work(cx: &Context) -> Outcome {
    const LEN: usize = 1 << 19;
    let copies = if cx.compiles() { 256 } else { 2 };
    let expected = Vec::from_iter((0..LEN as i64).map(|index| copies as i64 * (4 * index + 6)));
    cx.expect("the sums", &expected, |device| {
        let (mut sent, mut sums) = (device.zeros::<i64, _>(LEN)?, device.zeros::<i64, _>(LEN)?);
        for round in 0..4 {
            sent.upload_from(&Vec::from_iter(round..round + LEN as i64))?;
            (0..copies).try_for_each(|_| sums.update(|sums| sums + &sent))?;
        }
        sums.into_vec()
    })
}

fn round_trips(cx: &Context, dtype: DType) -> Outcome {
    let mut noise = cx.noise();
    for &len in [0].iter().chain(LENGTHS) {
        let values: Vec<_> = (0..len).map(|_| from_bits(dtype, noise.bits())).collect();
        cx.expect(format_args!("{len} elements"), &values, |device| download(upload(device, dtype, &values)?.view()))?;

        let window = Placement::MISALIGNED.of(&[len]);
        let before = vec![poison(dtype); window.pool_len()];
        cx.expect(format_args!("{len} elements into a view"), &window.written(&before, &values), |device| {
            let mut pool = upload(device, dtype, &before)?;
            window.write(
                &mut pool,
                &|view| with_element!(dtype, T => view.into_typed::<T>()?.upload_from(&typed::<T>(&values))),
            )?;
            download(pool.view())
        })?;
    }
    Ok(())
}

/// Long enough to go round a ring of staging buffers, with a ragged end.
fn long_transfers(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let values: Vec<_> = (0..(9 << 20) + 3).map(|_| noise.bits()).collect();
    for len in [(1 << 17) + 1, 1 << 21, values.len()] {
        let values = &values[..len];
        cx.expect(format_args!("{len} u64"), &values[1..], |device| device.upload(values)?.slice(s![1..])?.to_vec())?;
    }
    Ok(())
}

fn random_copies(cx: &Context, dtype: DType) -> Outcome {
    cx.for_all(8, (any_shape(), Placement::any(), Placement::any()).boxed(), |(shape, from, to)| {
        copy(cx, dtype, shape, *from, *to)
    })
}

/// Shapes on both sides of a tile.
fn transposes(cx: &Context, dtype: DType) -> Outcome {
    for shape in [[2, 3], [32, 32], [31, 33], [64, 128], [129, 65], [3, 1000], [1000, 3], [260, 300]] {
        copy(cx, dtype, &shape, Placement::FORTRAN, Placement::C_ORDER)?;
    }
    Ok(())
}

fn copy(cx: &Context, dtype: DType, shape: &[usize], from: Placement, to: Placement) -> Outcome {
    let (from, to) = (from.of(shape), to.of(shape));
    let source = cx.noise().mixed(dtype, from.pool_len());
    let (values, before) = (from.read(&source), vec![poison(dtype); to.pool_len()]);
    let sources = cx.on_both(|device| upload(device, dtype, &source))?;
    cx.expect_from(format_args!("reading {shape:?}"), &sources, &values, |source| download(from.view(source)?))?;
    cx.expect_from(format_args!("writing {shape:?}"), &sources, &to.written(&before, &values), |source| {
        let mut pool = upload(source.device(), dtype, &before)?;
        to.write(&mut pool, &|mut view| view.assign(from.view(source)?))?;
        download(pool.view())
    })
}

fn host_layouts(cx: &Context) -> Outcome {
    let host = Array3::from_shape_fn((5, 6, 7), |(i, j, k)| (100 * i + 10 * j + k) as f32);
    let plane = host.slice(s![2, .., ..]);
    let views = [
        ("C order", host.view()),
        ("Fortran order", host.t()),
        ("reversed", host.slice(s![..;-1, .., ..;-1])),
        ("with gaps", host.slice(s![1.., ..;2, ..;-3])),
        ("broadcast", plane.broadcast((3, 6, 7)).expect("the shapes fit")),
        ("empty", host.slice(s![.., 3..3, ..])),
    ];
    for (name, view) in views {
        let values: Vec<_> = view.iter().copied().collect();
        cx.expect(format_args!("upload, {name}"), &values, |device| device.upload(view)?.to_vec())?;
        cx.expect(format_args!("borrow, {name}"), &values, |device| device.borrow(view)?.to_vec())?;
        cx.expect(format_args!("adopt, {name}"), &values, |device| device.adopt(view.to_owned())?.into_vec())?;
    }
    let mut expected = Array2::from_elem((12, 7), -1.0);
    expected.slice_mut(s![..;-2, ..]).assign(&plane);
    cx.expect("download into a strided view", expected.as_slice().expect("it is in C order"), |device| {
        let mut target = Array2::from_elem((12, 7).f(), -1.0);
        device.upload(plane)?.download_into(target.slice_mut(s![..;-2, ..]))?;
        Ok(target.iter().copied().collect())
    })
}

fn pinned(cx: &Context) -> Outcome {
    let values: Vec<u32> = (1..=300_001).collect();
    cx.expect("there and back", &values, |device| {
        let mut host = device.pinned::<u32>(values.len())?;
        host.copy_from_slice(&values);
        let array = device.upload(&host)?;
        // An upload that is still reading would take these zeros.
        host.fill(0);
        array.download_into(&mut host[..])?;
        Ok(host.to_vec())
    })
}

/// Host to host: in one chunk, and in enough of them to use every block again.
fn pipeline(cx: &Context) -> Outcome {
    let (formula, mut noise) = (Formula::parse("a - b + sum(b)")?, cx.noise());
    // As large as they can be, with no sum that overflows.
    let a: Vec<_> = (0..(2 << 20) + 77).map(|_| noise.bits() as i64 >> 23).collect();
    for len in [1, 4097, a.len() - 1] {
        let (a, b) = (&a[..len], &a[1..=len]);
        let sum = b.iter().sum::<i64>();
        let expected: Vec<_> = a.iter().zip(b).map(|(a, &b)| a - b + sum).collect();
        cx.expect(format_args!("{len} rows"), &expected, |device| {
            formula.eval_slices(device, [("a", AnySlice::from(a)), ("b", b.into())])?.into_vec()
        })?;
    }
    Ok(())
}

fn huge_transfer(cx: &Context) -> Outcome {
    let len = (1 << 29) + 3;
    let marks = [0, (1 << 28) - 1, 1 << 28, (1 << 29) - 1, 1 << 29, len - 1];
    let mut host = vec![0_u64; len];
    marks.iter().for_each(|&index| host[index] = index as u64 + 1);
    let (array, expected) = (cx.device().upload(&host)?, marks.map(|index| index as u64 + 1));
    cx.same("upload", &marks.into_iter().map(|index| array.get(index)).collect::<Result<Vec<_>, _>>()?, &expected)?;
    marks.iter().for_each(|&index| host[index] = 0);
    array.download_into(&mut host)?;
    cx.same("download", &marks.map(|index| host[index]), &expected)
}
