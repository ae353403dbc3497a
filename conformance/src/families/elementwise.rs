//! Each exact operation on each type, and maps of every length.

use twinpath_core::{AnyArray, DType, Expr, IntoExpr, Result, Scalar, coordinate, s, with_ordered};

use crate::check::{Checklist, Context, Outcome};
use crate::model::{Op, Operable, widened};
use crate::values::{LENGTHS, awkward, download, poison, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    for &dtype in DType::ORDERED {
        plan.add(format!("operations on {dtype}"), move |cx| operations(cx, dtype));
        plan.add(format!("lengths and alignments of {dtype}"), move |cx| lengths(cx, dtype));
    }
    plan.add("known values", known_values);
    plan.add("broadcasts", broadcasts);
    plan.add("many inputs and steps", long_expression);
    for power in [31, 32] {
        plan.add_large(&format!("a map past 2^{power}"), 5 << (power - 2), move |cx| huge_map(cx, (1 << power) + 5));
    }
    plan.add_large("a broadcast past 2^32", 5 << 30, huge_broadcast);
}

/// Every pair of awkward values, then random ones.
fn operations(cx: &Context, dtype: DType) -> Outcome {
    let (awkward, mut noise) = (awkward(dtype), cx.noise());
    let pairs = awkward.iter().flat_map(|&a| awkward.iter().map(move |&b| (a, b)));
    let (mut a, mut b): (Vec<_>, Vec<_>) = pairs.unzip();
    a.extend(noise.mixed(dtype, 3001));
    b.extend(noise.mixed(dtype, 3001));
    let c = noise.mixed(dtype, a.len());
    let arrays = cx.on_both(|device| [&a, &b, &c].into_iter().map(|values| upload(device, dtype, values)).collect())?;
    let ops = Op::all(dtype);
    for (index, &op) in ops.iter().enumerate() {
        let value = |operands: [Scalar; 3]| op.value(dtype, operands.map(widened)).cast_to(dtype);
        let run = |arrays: &Vec<AnyArray>, ops: &[Op], chosen, scalar| {
            download(with_ordered!(dtype, T => choose::<T>(arrays, scalar, ops, chosen)?).view())
        };
        let expected: Vec<_> = (0..a.len()).map(|at| value([a[at], b[at], c[at]])).collect();
        cx.expect_from(format_args!("{op:?} among others"), &arrays, &expected, |arrays| {
            run(arrays, &ops, index, None)
        })?;
        // A backend may have shortcuts for a lone operation, and for an operand that is a number.
        if !cx.compiles() {
            cx.expect_from(format_args!("{op:?}"), &arrays, &expected, |arrays| run(arrays, &[op], 0, None))?;
            for &b in awkward.iter().step_by(3) {
                let expected: Vec<_> = (0..a.len()).map(|at| value([a[at], b, c[at]])).collect();
                let what = format_args!("{op:?} with {b}");
                cx.expect_from(what, &arrays, &expected, |arrays| run(arrays, &[op], 0, Some(b)))?;
            }
        }
    }
    Ok(())
}

/// One expression holds all of `ops`, and a scalar picks among them, so one kernel serves for all.
fn choose<T: Operable>(arrays: &[AnyArray], second: Option<Scalar>, ops: &[Op], chosen: usize) -> Result<AnyArray> {
    let operand = |index: usize| Ok(arrays[index].view().into_typed::<T>()?.into_expr());
    let second: Result<_> = second.map_or_else(|| operand(1), |value| Ok(value.cast::<T>().into_expr().into_dyn()));
    let operands = [operand(0)?, second?, operand(2)?];
    let mut expr = T::apply(ops[0], operands.clone());
    for (index, &op) in ops.iter().enumerate().skip(1) {
        expr = (index == chosen).into_expr().select(T::apply(op, operands.clone()), expr);
    }
    Ok(expr.eval()?.into_any())
}

/// An update in place, where an element that is done twice or a neighbour that is touched shows.
fn lengths(cx: &Context, dtype: DType) -> Outcome {
    let op = if dtype == DType::Bool { Op::Xor } else { Op::Add };
    let source = cx.noise().terms(dtype, 2 * LENGTHS[LENGTHS.len() - 1]);
    let sources = cx.on_both(|device| upload(device, dtype, &source))?;
    for &len in LENGTHS {
        for offsets in [[0, 0], [1, 1], [0, 3], [2, 0]] {
            let [to, from] = offsets.map(|offset| Placement { offset, ..Placement::C_ORDER }.of(&[len]));
            let old = &source[source.len() - len..];
            let before = to.written(&vec![poison(dtype); to.pool_len()], old);
            let sum = |(&a, b)| op.value(dtype, [a, b, b].map(widened)).cast_to(dtype);
            let after = to.written(&before, &old.iter().zip(from.read(&source)).map(sum).collect::<Vec<_>>());
            cx.expect_from(format_args!("{len} elements at offsets {offsets:?}"), &sources, &after, |source| {
                let mut pool = upload(source.device(), dtype, &before)?;
                to.write(&mut pool, &|view| {
                    with_ordered!(dtype, T => {
                        let other = from.view(source)?.into_typed::<T>()?.into_expr();
                        view.into_typed::<T>()?.update(|old| T::apply(op, [old, other.clone(), other]))
                    })
                })?;
                download(pool.view())
            })?;
        }
    }
    Ok(())
}

fn known_values(cx: &Context) -> Outcome {
    let add = |a: &[f32], b: &[f32], expected: &[f32]| {
        cx.expect("a sum of two", expected, |device| (&device.upload(a)? + &device.upload(b)?).eval()?.to_vec())
    };
    add(&[], &[], &[])?;
    add(&[1.0], &[2.0], &[3.0])?;
    cx.expect("subnormals", &[0x0040_0000, 2].map(f32::from_bits), |device| {
        (&device.upload(&[0x0080_0000, 1].map(f32::from_bits))? * &device.upload(&[0.5, 2.0])?).eval()?.to_vec()
    })?;
    let count: Vec<_> = (0..=10_u8).map(f32::from).collect();
    cx.expect("a misaligned view", &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0], |device| {
        let array = device.upload(&count)?;
        let view = array.slice(s![1..10])?;
        (&view + &view).eval()?.to_vec()
    })?;
    cx.expect("a negative step", &[15.0, 23.0, 31.0], |device| {
        (device.upload(&count[..6])?.slice(s![..;-2])? + &device.upload(&[10.0, 20.0, 30.0])?).eval()?.to_vec()
    })?;
    cx.expect("integer division", &[i32::MIN, 0, -3], |device| {
        (&device.upload(&[i32::MIN, 7, -7])? / &device.upload(&[-1, 0, 2])?).eval()?.to_vec()
    })?;
    cx.expect("the power 0", &[1.0, 1.0], |device| device.upload(&[f32::NAN, 0.0])?.powi(0).eval()?.to_vec())
}

/// A rank-1 update and coordinates, on shapes whose sides pass a block or a grid's 65,535.
fn broadcasts(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    for (rows, columns) in [(2, 3), (64, 64), (33, 257), (300, 1028), (65_537, 2), (2, 65_537), (3, 4096)] {
        let mut terms = |len| (0..len).map(|_| noise.term() as f32).collect::<Vec<_>>();
        let (matrix, column, row) = (terms(rows * columns), terms(rows), terms(columns));
        let positions = || (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j)));
        let updated: Vec<_> = positions().map(|(i, j)| matrix[i * columns + j] - 0.1 * column[i] * row[j]).collect();
        cx.expect(format_args!("a rank-1 update of {rows}×{columns}"), &updated, |device| {
            let mut matrix = device.upload(&matrix)?.into_shape((rows, columns))?;
            let (column, row) = (device.upload(&column)?.into_shape((rows, 1))?, device.upload(&row)?);
            matrix.update(|old| old - 0.1 * &column * &row)?;
            matrix.to_vec()
        })?;
        let codes: Vec<_> = positions().map(|(i, j)| (i * 100_000 + j) as i64).collect();
        cx.expect(format_args!("the coordinates of {rows}×{columns}"), &codes, |device| {
            device.eval(coordinate((rows, columns), 0) * 100_000 + coordinate((rows, columns), 1))?.to_vec()
        })?;
    }
    Ok(())
}

/// A filter of 48 taps: more inputs, scalars and live values than a backend is likely to plan for.
fn long_expression(cx: &Context) -> Outcome {
    const TAPS: usize = 48;
    let mut noise = cx.noise();
    let signal: Vec<_> = (0..1500 + TAPS).map(|_| noise.term() as f32).collect();
    let weight = |tap: usize| 1.0 / (tap + 1) as f32;
    let filter = |window: &[f32]| (0..TAPS).fold(0.0, |rest, tap| window[tap] * weight(tap) - rest);
    cx.expect("a filter", &signal.windows(TAPS).take(1500).map(filter).collect::<Vec<_>>(), |device| {
        let signal = device.upload(&signal)?;
        let mut rest: Expr<'_, f32> = 0.0.into_expr().into_dyn();
        for tap in 0..TAPS {
            rest = signal.slice(s![tap..tap + 1500])? * weight(tap) - rest;
        }
        rest.eval()?.to_vec()
    })
}

fn huge_map(cx: &Context, len: usize) -> Outcome {
    // The high bits of the index count, so an index that wraps gives another value.
    let code = |index: usize| (index + (index >> 28)) as u8;
    let mut array = cx.device().full(len, 1_u8)?;
    array.update(|old| old + (coordinate(len, 0) + (coordinate(len, 0) >> 28)).cast::<u8>())?;
    array.update(|old| old - 1)?;
    for start in [0, (1 << 31) - 5, len - 10] {
        let expected: Vec<_> = (start..start + 10).map(code).collect();
        cx.same(format_args!("from {start} on"), &array.slice(s![start..start + 10])?.to_vec()?, &expected)?;
    }
    let expected: Vec<_> = (0..len).rev().step_by(1 << 20).map(code).collect();
    cx.same("backwards in long steps", &array.slice(s![..;-(1 << 20)])?.to_vec()?, &expected)?;
    let whole = len / 256 * 256;
    let sum = whole as u64 / 2 * 255 + (whole..len).map(|index| u64::from(code(index))).sum::<u64>();
    cx.same("the sum", &array.sum()?.to_vec()?, &[sum])
}

fn huge_broadcast(cx: &Context) -> Outcome {
    const SIDE: usize = 65_539;
    let mut noise = cx.noise();
    let [column, row] = [(); 2].map(|()| (0..SIDE).map(|_| noise.below(128) as u8).collect::<Vec<_>>());
    let table = (&cx.device().upload(&column)?.into_shape((SIDE, 1))? + &cx.device().upload(&row)?).eval()?;
    for index in [0, 32_766, 32_767, 65_533, SIDE - 1] {
        let shifted = |values: &[u8], by: u8| values.iter().map(|value| value + by).collect::<Vec<_>>();
        cx.same(format_args!("row {index}"), &table.row(index)?.to_vec()?, &shifted(&row, column[index]))?;
        cx.same(format_args!("column {index}"), &table.column(index)?.to_vec()?, &shifted(&column, row[index]))?;
    }
    let sum = column.iter().chain(&row).map(|&value| u64::from(value)).sum::<u64>() * SIDE as u64;
    cx.same("the sum", &table.sum()?.to_vec()?, &[sum])
}
