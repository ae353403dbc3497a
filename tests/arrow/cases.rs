//! Small cases with known answers.

use std::sync::Arc;

use fastrand::Rng;
use twinpath::arrow::arrow_array::types::{Int8Type, UInt16Type};
use twinpath::arrow::arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float32Array, Int8Array, Int32Array, NullArray, UInt16Array,
};
use twinpath::arrow::arrow_buffer::NullBuffer;
use twinpath::arrow::arrow_schema::DataType;
use twinpath::{AnyArray, AnySlice, Complex, Device, ErrorKind, Formula, Result, Scalar, with_element};

use crate::data::{assert_error, assert_same, column, cut, eval, plan, random_column, scalars, table};

crate::tests![sliced, division, logic_follows_sql, reductions_of_nothing, dictionaries_and_nulls, host_slices];

fn rows<T: Into<Scalar>, const N: usize>(values: [Option<T>; N]) -> [Option<Scalar>; N] {
    values.map(|value| value.map(Into::into))
}

fn integers<const N: usize>(values: [Option<i32>; N]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn sliced(device: &Device) -> Result<()> {
    let a = integers([None, Some(1), Some(2), Some(3), None, Some(5), Some(6), Some(7), Some(8), None, Some(10)]);
    let batches = [table([("a", a.slice(3, 7))])];
    let doubled = rows([Some(6.0_f32), None, Some(10.0), Some(12.0), Some(14.0), Some(16.0), None]);
    assert_eq!(eval(device, "f32(a)*2", &batches)?, doubled);
    assert_eq!(eval(device, "sum(a)", &batches)?, [Some(Scalar::I64(29))]);
    assert_eq!(eval(device, "mean(a)", &batches)?, [Some(Scalar::F64(5.8))]);
    Ok(())
}

fn division(device: &Device) -> Result<()> {
    let a = integers([Some(1), Some(0), None, Some(7), Some(i32::MIN)]);
    let batches = [table([("a", a), ("b", integers([0, 0, 0, 2, -1].map(Some)))])];
    let expected = rows([Some(f64::INFINITY), Some(f64::NAN), None, Some(3.5), Some(2_147_483_648.0)]);
    assert_same(&eval(device, "a / b", &batches)?, &expected, "a / b");
    Ok(())
}

fn logic_follows_sql(device: &Device) -> Result<()> {
    let read = |text: &str| text.chars().map(|row| (row != '-').then_some(row == 'T')).collect::<Vec<_>>();
    let [p, q] = ["TTTFFF---", "TF-TF-TF-"].map(|text| Arc::new(BooleanArray::from(read(text))) as ArrayRef);
    let batches = [table([("p", p), ("q", q)])];
    for (text, expected) in [
        ("p and q", "TF-FFF-F-"),
        ("p or q", "TTTTF-T--"),
        ("not p", "FFFTTT---"),
        ("p == q", "TF-FT----"),
        ("p or not p", "TTTTTT---"),
        ("p and 0", "FFFFFFFFF"),
        ("where(p, q, not q)", "TF-FT-FT-"),
        ("where(q, 1, 0) == 1", "TFFTFFTFF"),
    ] {
        let expected: Vec<_> = read(expected).into_iter().map(|row| row.map(Scalar::Bool)).collect();
        assert_same(&eval(device, text, &batches)?, &expected, text);
    }
    Ok(())
}

fn reductions_of_nothing(device: &Device) -> Result<()> {
    let nulls = table([("a", integers([None, None]))]);
    for batch in [nulls.slice(0, 0), nulls] {
        let batches = [batch];
        assert_eq!(eval(device, "sum(a)", &batches)?, [Some(Scalar::I64(0))]);
        for text in ["min(a)", "max(a)", "mean(a)", "max(a) + 1", "mean(max(a))"] {
            assert_eq!(eval(device, text, &batches)?, [None], "{text}");
        }
        assert_eq!(eval(device, "where(max(a) > 0, 1, 2)", &batches)?, [Some(Scalar::I64(2))]);
        assert_eq!(eval(device, "a / max(a)", &batches)?, vec![None; batches[0].num_rows()]);
    }
    Ok(())
}

fn dictionaries_and_nulls(device: &Device) -> Result<()> {
    // The key under the null is out of range.
    let keys = Int8Array::new(vec![2, 0, -99, 1, 0].into(), Some(NullBuffer::from(&[true, true, false, true, true])));
    let floats = Float32Array::from(vec![Some(9.0), Some(0.5), None, Some(4.0)]).slice(1, 3);
    let bools = Arc::new(BooleanArray::from(vec![true, false]));
    let batches = [table([
        ("x", Arc::new(DictionaryArray::<Int8Type>::new(keys, Arc::new(floats)))),
        ("p", Arc::new(DictionaryArray::<UInt16Type>::new(vec![1, 0, 0, 1, 1].into(), bools))),
        ("empty", Arc::new(DictionaryArray::new(UInt16Array::new_null(5), integers([])))),
        ("none", Arc::new(NullArray::new(5))),
    ])];
    assert_eq!(eval(device, "x / sum(x)", &batches)?, rows([Some(0.8_f32), Some(0.1), None, None, Some(0.1)]));
    assert_eq!(eval(device, "where(p, none, 7)", &batches)?, rows([Some(7.0), None, None, Some(7.0), Some(7.0)]));
    assert_eq!(eval(device, "empty", &batches)?, [None; 5]);
    let endless = [table([("none", Arc::new(NullArray::new(1 << 62)))])];
    assert_eq!(eval(device, "sum(none)", &endless).unwrap_err().kind(), ErrorKind::OutOfMemory);
    Ok(())
}

fn host_slices(device: &Device) -> Result<()> {
    let cpu = twinpath::cpu();
    let a = cpu.uniform(9001, -1.0_f32..1.0, 1)?.to_vec()?;
    let z: Vec<_> = a.iter().map(|&a| Complex::new(a, 0.25 - a)).collect();
    let p: Vec<_> = a.iter().map(|&a| a > 0.5).collect();
    let slices = [("a", AnySlice::from(&a[..])), ("z", z[..].into()), ("p", p[..].into()), ("unused", a[..2].into())];
    let arrays = [cpu.upload(&a)?.into_any(), cpu.upload(&z)?.into_any(), cpu.upload(&p)?.into_any()];
    for text in ["z * a - mean(z)", "p or a < 0", "bf16(a) * 3", "sum(f16(a) * f16(a))", "max(f16(a) / 3)", "2 ** 5"] {
        let formula = Formula::parse(text)?;
        let expected = formula.eval(&cpu, ["a", "z", "p"].into_iter().zip(arrays.iter().map(AnyArray::view)))?;
        let found = formula.eval_slices(device, slices)?;
        with_element!(expected.dtype(), T => {
            assert!(found.into_vec::<T>()? == expected.into_typed::<T>()?.to_vec()?, "{text}");
        });
    }

    let eval = |text: &str, inputs: &[(&str, AnySlice)]| Formula::parse(text)?.eval_slices(device, inputs.to_vec());
    let message = "`a` has 9001 elements and `unused` has 2; slices must be equally long";
    assert_error(eval("a + unused", &slices), ErrorKind::Shape, message);
    let message = "the result holds f32, not f64; cast it in the expression";
    assert_error(eval("a", &slices)?.into_vec::<f64>(), ErrorKind::Type, message);
    let nothing = [("a", a[..0].into())];
    assert!(eval("a + sum(a)", &nothing)?.is_empty());
    assert_error(eval("max(a)", &nothing), ErrorKind::Empty, "`max(a)`: the slices have no elements");
    Ok(())
}

/// Reductions must give what they give for an array on the CPU, with a null as the identity or left out.
pub(crate) fn keeps_and_reduces(device: &Device, data_type: &DataType) -> Result<()> {
    let (cpu, mut rng) = (twinpath::cpu(), Rng::with_seed(7));
    let on_array = |text: &str, values: Vec<Scalar>| -> Result<Scalar> {
        let array = with_element!(values[0].dtype(), T => {
            cpu.adopt(values.iter().map(|value| value.cast()).collect::<Vec<T>>())?.into_any()
        });
        Formula::parse(text)?.eval(&cpu, [("a", array.view())])?.item()
    };
    for share_of_nulls in [0.0, 0.2, 0.0, 0.2] {
        let whole = table([("a", random_column(&mut rng, data_type, 10_000, share_of_nulls))]);
        let (batches, rows) = (cut(&mut rng, &whole, 5000), scalars(whole.column(0)));
        // Random values of 64 bits would overflow.
        let sum =
            if matches!(data_type, DataType::Int64 | DataType::UInt64) { "sum(clip(a, 0, 999))" } else { "sum(a)" };
        let results = plan(&whole, &["b = a", &format!("s = {sum}"), "lo = min(a)", "hi = max(a)", "m = mean(a)"])?
            .run_all(device, &batches)?;
        assert_same(&column(&results, "b"), &rows, "the copy");

        let valid: Vec<_> = rows.iter().flatten().copied().collect();
        let zero = Scalar::U8(0).cast_to(valid[0].dtype());
        let padded: Vec<_> = rows.iter().map(|row| row.unwrap_or(zero)).collect();
        let mean_type = zero.dtype().mean_type();
        let mean = format!("{mean_type}(f64(sum({mean_type}(a))) / {})", valid.len());
        for (name, text, values) in
            [("s", sum, &padded), ("lo", "min(a)", &valid), ("hi", "max(a)", &valid), ("m", &mean, &padded)]
        {
            assert_same(&column(&results, name), &vec![Some(on_array(text, values.clone())?); rows.len()], text);
        }
    }
    Ok(())
}
