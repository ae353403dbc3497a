//! Integers in text are right or an error, over arrays and over columns.

use std::sync::Arc;

use fastrand::Rng;
use twinpath::arrow::arrow_array::{ArrayRef, Float16Array, Float32Array, Int32Array, Int64Array, UInt64Array};
use twinpath::arrow::arrow_buffer::NullBuffer;
use twinpath::{AnySlice, DType, Device, ErrorKind, Formula, Result, Scalar, f16, with_element};

use crate::data::{assert_error, cut, eval, plan, streamed, table};

crate::tests![
    arithmetic_at_the_edges,
    casts_at_the_edges,
    sums_and_products_at_the_edges,
    timestamps_are_divided_exactly,
    integers_meet_floats_exactly,
    a_failure_names_its_part_and_its_place,
    rows_are_counted_through_batches,
    what_does_not_matter_cannot_fail,
];

const EDGES: [i128; 15] = {
    let (top, root) = (1 << 63, 3_037_000_500);
    [-top, 1 - top, -root, -128, -2, -1, 0, 1, 2, root - 1, 1 << 32, top - 1, top, 2 * top - 2, 2 * top - 1]
};

/// The value in this type, if it holds it.
fn exactly(value: i128, dtype: DType) -> Option<Scalar> {
    let scalar = Scalar::U64(value as u64).cast_to(dtype);
    (scalar.to_string() == value.to_string()).then_some(scalar)
}

/// The value for single numbers, or `None` for an arithmetic error. Arrays and slices must agree on it.
fn outcome(device: &Device, text: &str, inputs: &[&[Scalar]]) -> Result<Option<Scalar>> {
    let upload = |values: &&[Scalar]| {
        with_element!(values[0].dtype(), T => {
            device.upload(&values.iter().map(|value| value.cast()).collect::<Vec<T>>()).map(|array| array.into_any())
        })
    };
    let (formula, arrays) = (Formula::parse(text)?, inputs.iter().map(upload).collect::<Result<Vec<_>>>()?);
    let of_arrays = formula.eval(device, ["a", "b"].into_iter().zip(arrays.iter().map(|array| array.view())));
    let [a, b] = [inputs[0], inputs[inputs.len() - 1]];
    let of_slices = with_element!(a[0].dtype(), A => with_element!(b[0].dtype(), B => {
        let (a, b): (Vec<A>, Vec<B>) = (typed(a), typed(b));
        formula.eval_slices(device, [("a", AnySlice::from(&a[..])), ("b", b[..].into())])
    }));
    let first = |values: twinpath::AnyVec| with_element!(values.dtype(), T => Ok(values.into_vec::<T>()?[0].into()));
    let results = [of_arrays.and_then(|array| array.item()), of_slices.and_then(first)];
    let [of_arrays, of_slices] = results.map(|result| match result {
        Err(error) if error.kind() == ErrorKind::Arithmetic => Ok(None),
        other => other.map(Some),
    });
    let found = of_arrays?;
    assert_eq!(found, of_slices?, "{text} of {inputs:?}");
    Ok(found)
}

fn typed<T: twinpath::Element>(values: &[Scalar]) -> Vec<T> {
    values.iter().map(|value| value.cast()).collect()
}

fn edges(dtype: DType) -> impl Iterator<Item = (i128, Scalar)> {
    EDGES.into_iter().filter_map(move |value| Some((value, exactly(value, dtype)?)))
}

fn quotient(x: i128, y: i128) -> Option<i128> {
    Some(x.checked_div(y)? - i128::from(x % y != 0 && (x < 0) != (y < 0)))
}

fn arithmetic_at_the_edges(device: &Device) -> Result<()> {
    use DType::{I8, I64, U64};
    type Exact = fn(i128, i128) -> Option<i128>;
    let operators: [(_, Exact); _] = [
        ("+", i128::checked_add),
        ("-", i128::checked_sub),
        ("*", i128::checked_mul),
        ("//", quotient),
        ("%", |x, y| Some(x - quotient(x, y)? * y)),
    ];
    for (left, right, dtype) in [(I64, I64, I64), (U64, U64, U64), (U64, I8, I64)] {
        for ((x, a), (y, b)) in edges(left).flat_map(|a| edges(right).map(move |b| (a, b))) {
            for (symbol, exact) in operators {
                // The operands of a division must fit too.
                let is_possible = !matches!(symbol, "//" | "%") || exactly(x, dtype).is_some();
                let expected = exact(x, y).and_then(|value| exactly(value, dtype)).filter(|_| is_possible);
                assert_eq!(outcome(device, &format!("a {symbol} b"), &[&[a], &[b]])?, expected, "{x} {symbol} {y}");
                // A constant has checks of its own.
                let constants = [format!("a {symbol} {right}({y})"), format!("{left}({x}) {symbol} b")];
                for text in constants {
                    assert_eq!(outcome(device, &text, &[&[a], &[b]])?, expected, "{text} of {x} and {y}");
                }
            }
        }
    }
    for dtype in [I64, U64] {
        for (x, a) in edges(dtype) {
            let expected =
                [("-a", Some(-x), I64), ("abs(a)", Some(x.abs()), dtype), ("a ** 2", x.checked_pow(2), dtype)];
            for (text, exact, dtype) in expected.into_iter().chain([("a ** 63", x.checked_pow(63), dtype)]) {
                let expected = exact.and_then(|value| exactly(value, dtype));
                assert_eq!(outcome(device, text, &[&[a]])?, expected, "{text} of {x}");
            }
        }
    }
    Ok(())
}

fn casts_at_the_edges(device: &Device) -> Result<()> {
    use DType::*;
    for dtype in [U8, I8, I32, I64, U64] {
        let text = format!("{dtype}(a)");
        for (x, a) in edges(I64).chain(edges(U64)) {
            assert_eq!(outcome(device, &text, &[&[a]])?, exactly(x, dtype), "{text} of {x}");
        }
        let bounds = [0.0, 1.0, 128.0, 129.0, 256.0, 2_f64.powi(31), 2_147_483_649.0, 2_f64.powi(63), 2_f64.powi(64)];
        for bound in bounds.into_iter().chain([f64::INFINITY, f64::NAN]).flat_map(|bound| [bound, -bound]) {
            let near = [bound.next_down(), bound, bound.next_up()].map(Scalar::F64);
            let single = [(bound as f32).next_down(), bound as f32, (bound as f32).next_up()].map(Scalar::F32);
            for a in near.into_iter().chain(single) {
                let x: f64 = a.cast();
                let expected = exactly(x as i128, dtype).filter(|_| !x.is_nan());
                assert_eq!(outcome(device, &text, &[&[a]])?, expected, "{text} of {a}");
                let literal = format!("{dtype}({})", format!("{x:?}").to_lowercase());
                assert_eq!(outcome(device, &literal, &[&[a]])?, expected, "{literal}");
            }
        }
    }
    Ok(())
}

fn sums_and_products_at_the_edges(device: &Device) -> Result<()> {
    let (top, signed) = (i64::MAX, |values: &[i64]| values.iter().copied().map(Scalar::I64).collect::<Vec<_>>());
    for (text, values, expected) in [
        ("sum(a)", &[top - 1, 1][..], Some(top)),
        ("sum(a)", &[top, 1], None),
        ("sum(a)", &[top, top, top, -top, -top], Some(top)),
        ("sum(a)", &[top, top, 2], None),
        ("sum(a)", &[-top, -1], Some(i64::MIN)),
        ("sum(a)", &[-top, -2], None),
        ("sum(a)", &[1_700_000_000_000_000_000; 6], None),
        ("sum(a * a)", &[1, 1 << 32], None),
        ("prod(a)", &[1 << 31, -1 << 32], Some(i64::MIN)),
        ("prod(a)", &[1 << 31, 1 << 32], None),
        ("prod(a)", &[1 << 32, 1 << 32], None),
        ("prod(a)", &[[top; 20], [0; 20]].concat(), Some(0)),
        ("prod(a)", &[top; 20], None),
        ("max(a) + 1", &[1, top], None),
    ] {
        assert_eq!(outcome(device, text, &[&signed(values)])?, expected.map(Scalar::I64), "{text} of {values:?}");
    }
    let unsigned = |last| outcome(device, "sum(a)", &[&[u64::MAX - 1, last].map(Scalar::U64)]);
    assert_eq!([unsigned(1)?, unsigned(2)?], [Some(Scalar::U64(u64::MAX)), None]);
    Ok(())
}

fn timestamps_are_divided_exactly(device: &Device) -> Result<()> {
    let batches = [table([("ns", longs(&[1_700_000_000_123_456_789, 1_700_000_000_999_999_999, -7]))])];
    for (text, expected) in [("ns % 1000", [789, 999, 993]), ("ns // 1000000000", [1_700_000_000, 1_700_000_000, -1])] {
        assert_eq!(eval(device, text, &batches)?, expected.map(|value| Some(Scalar::I64(value))), "{text}");
    }
    Ok(())
}

fn integers_meet_floats_exactly(device: &Device) -> Result<()> {
    let batches = [table([
        ("ts", Arc::new(Int64Array::from(vec![1_700_000_001, 16_777_217]))),
        ("w", Arc::new(Float32Array::from(vec![0.5, 0.0]))),
        ("n", Arc::new(Int32Array::from(vec![70_000, 3001]))),
        ("h", Arc::new(Float16Array::from([0.5, 1.0].map(f16::from_f32).to_vec()))),
    ])];
    for (text, expected) in [("ts + w", [1_700_000_001.5, 16_777_217.0]), ("n * h", [35_000.0, 3001.0])] {
        assert_eq!(eval(device, text, &batches)?, expected.map(|value| Some(Scalar::F64(value))), "{text}");
    }
    Ok(())
}

fn longs(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn a_failure_names_its_part_and_its_place(device: &Device) -> Result<()> {
    let (a, b) = ([300, 5_000_000_000, i64::MAX, 4], [-1, 5_000_000_000, 2, 4]);
    let id = Arc::new(UInt64Array::from(vec![10_000_000_000_000_000_000, 10, 5, 0]));
    let batches = [table([("a", longs(&a)), ("b", longs(&b)), ("id", id)])];
    let reason = "5000000000 * 5000000000 does not fit in i64; cast an operand to `f64` for a rounded result";
    let message = |place| format!("`(a) * b` fails {place}: {reason}\n  1 + i32((a) * b)\n          ^^^^^^^");
    assert_error(eval(device, "1 + i32((a) * b)", &batches), ErrorKind::Arithmetic, &message("in row 2 (index 1)"));
    let arrays = [device.upload(&[[1, 1], [a[1], a[2]]])?.into_any(), device.upload(&[b[1], b[2]])?.into_any()];
    let result = Formula::parse("1 + i32((a) * b)")?.eval(device, [("a", arrays[0].view()), ("b", arrays[1].view())]);
    assert_error(result, ErrorKind::Arithmetic, &message("at index [1, 0]"));

    for (text, start) in [
        ("i32(a)", "`i32(a)` fails in row 2 (index 1): 5000000000 does not fit in i32, which holds -2147483648 to"),
        ("id - 10", "`id - 10` fails in row 3 (index 2): 5 - 10 does not fit in u64; cast an operand to `i64` for"),
        ("a % (b - 2)", "`a % (b - 2)` fails in row 3 (index 2): 9223372036854775807 is divided by zero; "),
        ("a + i32(nan)", "`i32(nan)` fails: NaN does not fit in i32"),
        ("u8(b / 0)", "`u8(b / 0)` fails in row 1 (index 0): -inf does not fit in u8"),
        ("a / sum(a)", "`sum(a)` fails: the result, about 9.22337204185477"),
        ("b - mean(a + 1)", "`a + 1` fails in row 3 (index 2): 9223372036854775807 + 1 does not fit in i64"),
    ] {
        let message = eval(device, text, &batches).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
    Ok(())
}

fn rows_are_counted_through_batches(device: &Device) -> Result<()> {
    let values: Vec<_> = (0..2_500_000).map(|row| if row % 1_000_000 == 400_001 { row / 1000 } else { 0 }).collect();
    let whole = table([("a", longs(&values))]);
    let batches = cut(&mut Rng::with_seed(3), &whole, 300_000);
    let failure = |result: Result<_>| result.map(drop::<Vec<_>>).unwrap_err().to_string();
    let message = failure(plan(&whole, &["x = u8(a)"])?.run_all(device, &batches));
    assert!(message.starts_with("column `x`: `u8(a)` fails in row 400002 (index 400001): 400 does"), "{message}");
    // The row lies past what a pass takes at once, and no batch may be given the greatest of wrong values.
    for columns in [&["x = max(i8(a > 2000) * 9000000000000000000 * 2)"][..], &["x = i8((a > 2000) * a)", "y = max(x)"]]
    {
        let message = failure(streamed(device, &plan(&whole, columns)?, &batches));
        assert!(message.starts_with("column `x`: ") && message.contains(" in row 2400002 (index"), "{message}");
    }
    Ok(())
}

fn what_does_not_matter_cannot_fail(device: &Device) -> Result<()> {
    let under_a_null = Int64Array::new(vec![3, i64::MAX].into(), Some(NullBuffer::from(&[true, false])));
    let batches = [table([("a", Arc::new(under_a_null)), ("b", longs(&[2, i64::MAX]))])];
    for (text, expected) in [
        ("a * b", [Some(6), None]),
        ("i64(i8(a))", [Some(3), None]),
        ("sum(a * a) + 0 * b", [Some(9), Some(9)]),
        ("where(a + 1 > 0, 1, 0)", [Some(1), Some(0)]),
    ] {
        assert_eq!(eval(device, text, &batches)?, expected.map(|row| row.map(Scalar::I64)), "{text}");
    }
    let b = [2, i64::MAX].map(Scalar::I64);
    for (text, expected) in [
        ("sum(where(a < 9, a * a, 0))", Some(4)),
        ("sum(where(a > 9, 0, a * a))", Some(4)),
        ("sum(where(a > 9, a * a, 0))", None),
        ("sum(a < 9 and a * a == 4)", Some(1)),
        ("sum(a > 9 or a * a == 4)", Some(2)),
        ("sum(a < 9 or a * a == 4)", None),
        ("sum(9 > a < a * a)", Some(1)),
        ("sum(where(a < 0, sum(a * a), 1))", Some(2)),
        ("sum(where(a < 9, sum(a * a), 1))", None),
        ("where(max(a) < 9, sum(a), -1)", Some(-1)),
        ("sum(where(a < 0, i32(nan), 1))", Some(2)),
        ("sum(where(a < 9, 2 ** 70, 1))", None),
        ("sum(where(a != 2, 7 // (a - 2), 5))", Some(5)),
        ("where(0 != 0, 7 // 0, 5)", Some(5)),
        ("where(70 < 63, 2 ** 70, 1)", Some(1)),
    ] {
        assert_eq!(outcome(device, text, &[&b])?, expected.map(Scalar::I64), "{text}");
    }
    Ok(())
}
