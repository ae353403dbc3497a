//! The functions of nulls, and the reductions beyond sums and extremes.

use std::sync::Arc;

use fastrand::Rng;
use twinpath::arrow::arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use twinpath::arrow::arrow_schema::DataType;
use twinpath::{AnySlice, Complex, Device, ErrorKind, Formula, Result, Scalar, f16, with_element};

use crate::data::{assert_same, column, cut, eval, plan, random_column, streamed, table};

crate::tests![
    nulls_are_found_and_replaced,
    reductions_skip_nulls,
    reductions_of_few_rows,
    batches_change_no_reduction,
    slices_reduce_as_arrays_do,
    a_failure_spoils_only_its_own_row_of_an_array,
];

fn longs<const N: usize>(values: [Option<i64>; N]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

/// The type, then the rows with `-` for a null.
fn shown(rows: &[Option<Scalar>]) -> String {
    let dtype = rows.iter().flatten().next().map(|value| value.dtype().to_string());
    let rows = rows.iter().map(|row| row.map_or("-".to_owned(), |value| value.to_string()));
    dtype.into_iter().chain(rows).collect::<Vec<_>>().join(" ")
}

fn check<const N: usize>(device: &Device, columns: [(&str, ArrayRef); N], cases: &[(&str, &str)]) -> Result<()> {
    let batches = [table(columns)];
    for (text, expected) in cases {
        assert_eq!(shown(&eval(device, text, &batches)?), *expected, "{text}");
    }
    Ok(())
}

fn nulls_are_found_and_replaced(device: &Device) -> Result<()> {
    let columns = [
        ("a", longs([Some(1), None, None, Some(7)])),
        ("b", longs([Some(0), Some(5), None, Some(2)])),
        ("x", Arc::new(Float64Array::from(vec![f64::NAN, 0.5, 1.5, 2.5]))),
        ("name", Arc::new(StringArray::from(vec![Some(""), Some("b"), None, Some("d")]))),
    ];
    let cases = [
        ("isnull(a)", "bool false true true false"),
        ("isnull(x)", "bool false false false false"),
        ("isnull(b + x)", "bool false false true false"),
        ("isnull(name)", "bool false false true false"),
        ("sum(isnull(name) or isnull(a))", "i64 2"),
        ("isnull(max(where(a > 9, a, a + b * 0)))", "bool false"),
        ("coalesce(a, b)", "i64 1 5 - 7"),
        ("coalesce(a, 0.5)", "f64 1.0 0.5 0.5 7.0"),
        ("coalesce(x, 0)", "f64 NaN 0.5 1.5 2.5"),
        ("coalesce(a, mean(a))", "f64 1.0 4.0 4.0 7.0"),
        ("coalesce(a, 10 // b)", "i64 1 2 - 7"),
        ("where(b != 0, a // b, 0)", "i64 0 - 0 3"),
    ];
    check(device, columns, &cases)
}

fn reductions_skip_nulls(device: &Device) -> Result<()> {
    let x = Float64Array::from(vec![None, Some(1000.0), Some(f64::NEG_INFINITY), Some(1000.0), None]);
    let z = Float64Array::from(vec![Some(0.0), None, Some(-0.0), Some(f64::NAN), Some(f64::NAN)]);
    let columns = [("a", longs([None, Some(6), Some(-2), None, Some(-2)])), ("x", Arc::new(x)), ("z", Arc::new(z))];
    let cases = [
        ("prod(a)", "i64 24"),
        ("prod(f32(a) / 4)", "f32 0.375"),
        ("var(a * 3)", "f64 128.0"),
        ("var(f32(a * 3 + 10000), ddof=1)", "f32 192.0"),
        ("std(a * 3, ddof=1.5)", "f64 16.0"),
        ("any(a == 0) or not all(a)", "bool false"),
        ("any(a > 5) and not all(a > 5)", "bool true"),
        ("argmin(a)", "i64 2"),
        ("argmax(a, axis=0)", "i64 1"),
        ("argmax(z)", "i64 3"),
        ("argmin(where(isnan(z), 1, z))", "i64 2"),
        ("softmax(x)", "f64 - 0.5 0.0 0.5 -"),
        ("a - min(a, axis=-1, keepdims=true)", "i64 - 8 0 - 0"),
    ];
    check(device, columns.clone(), &cases)?;
    let error = eval(device, "sum(a, axis=1)", &[table(columns)]).unwrap_err();
    assert!(error.kind() == ErrorKind::OutOfRange && error.to_string().contains("write `a + b`"), "{error}");
    Ok(())
}

fn reductions_of_few_rows(device: &Device) -> Result<()> {
    let cases = [
        ("prod(none)", "i64 1"),
        ("all(none) and not any(none)", "bool true"),
        ("var(none)", "-"),
        ("argmin(none)", "-"),
        ("softmax(none)", "- -"),
        ("var(one)", "f64 0.0"),
        ("std(one, ddof=1)", "-"),
        ("prod(max(none)) + prod(max(one))", "i64 4"),
        ("var(max(one)) + argmax(max(one))", "f64 0.0"),
        ("argmax(max(none))", "-"),
    ];
    check(device, [("none", longs([None, None])), ("one", longs([None, Some(3)]))], &cases)
}

fn batches_change_no_reduction(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(4);
    let whole = table([("a", random_column(&mut rng, &DataType::Int16, 20_000, 0.001))]);
    let texts = ["v = var(a / 7)", "p = prod(1 + a / 1e5)", "i = argmax(a % 1000)", "s = softmax(a / 1e4)"];
    let plan = plan(&whole, &texts)?;
    let (expected, found) =
        ([plan.run(&twinpath::cpu(), &whole)?], streamed(device, &plan, &cut(&mut rng, &whole, 900))?);
    for name in ["v", "p", "i", "s"] {
        assert!(column(&expected, name).iter().flatten().all(|value| value.cast::<f64>().is_normal()), "{name}");
        assert_same(&column(&found, name), &column(&expected, name), name);
    }
    Ok(())
}

fn slices_reduce_as_arrays_do(device: &Device) -> Result<()> {
    let cpu = twinpath::cpu();
    let a = cpu.uniform(9001, 0.9_f32..1.1, 1)?.to_vec()?;
    let z: Vec<_> = a.iter().map(|&a| Complex::new(a, 0.01)).collect();
    let h: Vec<_> = a.iter().copied().map(f16::from_f32).collect();
    let slices = [("a", AnySlice::from(&a[..])), ("z", z[..].into()), ("h", h[..].into())];
    let arrays =
        [("a", cpu.upload(&a)?.into_any()), ("z", cpu.upload(&z)?.into_any()), ("h", cpu.upload(&h)?.into_any())];
    for text in
        ["prod(a)", "prod(z)", "prod(h)", "argmin(h)", "argmax(h / 3)", "all(z)", "softmax(a)", "softmax(h) * 3"]
    {
        let formula = Formula::parse(text)?;
        let expected = formula.eval(&cpu, arrays.iter().map(|(name, array)| (name, array.view())))?;
        let found = formula.eval_slices(device, slices)?;
        with_element!(expected.dtype(), T => {
            assert!(found.into_vec::<T>()? == expected.into_typed::<T>()?.to_vec()?, "{text}");
        });
    }
    Ok(())
}

fn a_failure_spoils_only_its_own_row_of_an_array(device: &Device) -> Result<()> {
    let a = device.upload(&[[1, 2], [i64::MAX, 1], [3, 4]])?;
    let eval = |text| Formula::parse(text)?.eval(device, [("a", a.as_any())]).map(|result| result.to_string());
    assert_eq!(eval("where(max(a, axis=1) < 9, sum(a * a, axis=1), 0)")?, "[5, 0, 25]");
    for (text, start) in [
        ("where(max(a, axis=1) > 2, sum(a * a, axis=1), 0)", "`a * a` fails at index [1, 0]: 9223372036854775807 * "),
        ("sum(a, axis=1)", "`sum(a, axis=1)` fails at index [1]: the result, about 9.2"),
        (
            "prod(a, axis=0, keepdims=true)",
            "`prod(a, axis=0, keepdims=true)` fails at index [0, 0]: the result, about 2.7",
        ),
        ("softmax(a + 1)", "`a + 1` fails at index [1, 0]"),
    ] {
        let message = eval(text).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
    Ok(())
}
