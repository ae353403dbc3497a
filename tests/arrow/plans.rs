//! What a plan says of a schema, and of mistakes.

use std::sync::Arc;

use twinpath::arrow::arrow_array::{ArrayRef, Date32Array, Int32Array, RecordBatch, RecordBatchOptions, StringArray};
use twinpath::arrow::arrow_schema::{ArrowError, DataType, Schema};
use twinpath::arrow::{NewColumn, Plan};
use twinpath::{Device, Error, ErrorKind, Result, Scalar};

use crate::data::{assert_error, column, plan, streamed, table};

crate::tests![
    assignments,
    columns_keep_their_places,
    mistakes_need_no_data,
    a_pass_reads_what_it_needs,
    tables_with_no_columns_or_no_batches,
    batches_must_fit_the_schema,
    a_stream_may_fail,
];

fn integers(values: [i32; 2]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn sample() -> RecordBatch {
    table([
        ("name", Arc::new(StringArray::from(vec!["x", "y"]))),
        ("height", integers([1, 3])),
        ("twin", integers([0, 0])),
        ("twin", integers([0, 0])),
        ("day", Arc::new(Date32Array::from(vec![0, 1]))),
        ("a */ `b`", integers([10, 20])),
    ])
}

fn assignments(_: &Device) -> Result<()> {
    for (text, name, shown) in [
        ("c=a==b", "c", "c = a==b"),
        (" größe = 1 ", "größe", "größe = 1"),
        ("`a = ``b``` = -c", "a = `b`", "`a = ``b``` = -c"),
        ("`not` = 1", "not", "`not` = 1"),
    ] {
        let column: NewColumn = text.parse()?;
        assert_eq!((column.name(), &*column.to_string()), (name, shown));
    }
    let advice = "write `NAME = EXPRESSION`, with the name in backquotes unless it is one word";
    for (text, caret) in [("a + b", 2), ("a == b", 2), ("new name = 1", 4), ("= 1", 0), ("2 = a", 0), ("c", 1)] {
        assert_error(NewColumn::parse(text), ErrorKind::Expression, &format!("{advice}\n  {text}\n  {:caret$}^", ""));
    }
    assert_error(NewColumn::parse(""), ErrorKind::Expression, advice);
    assert_error(NewColumn::parse("c = "), ErrorKind::Expression, "the expression is empty");
    assert_error(NewColumn::parse("`c = 1"), ErrorKind::Expression, "this backquote is never closed\n  `c = 1\n  ^");
    Ok(())
}

fn columns_keep_their_places(device: &Device) -> Result<()> {
    let schema = Arc::new(Schema::clone(&sample().schema()).with_metadata([("origin", "a test")]));
    let batch = sample().with_schema(schema.clone()).unwrap();
    let texts = ["sum = height + `a */ ``b```", "height = f32(height) / 2", "name = 7", "sum = sum * height"];
    let plan = plan(&batch, &texts)?;
    assert_eq!((plan.columns_read(), plan.has_reductions()), (&[1, 5][..], false));
    let output = plan.output_schema();
    let names = output.fields().iter().map(|field| field.name());
    assert!(names.eq(["name", "height", "twin", "twin", "day", "a */ `b`", "sum"]));
    let types = [0, 1, 6].map(|index| output.field(index).data_type().clone());
    assert_eq!(types, [DataType::Int64, DataType::Float32, DataType::Float64]);
    assert_eq!(output.metadata(), schema.metadata());

    let results = [plan.run(device, &batch)?];
    assert_eq!(results[0].schema_ref(), output);
    assert!((2..6).all(|index| Arc::ptr_eq(results[0].column(index), batch.column(index))));
    assert_eq!(column(&results, "name"), [Some(Scalar::I64(7)); 2]);
    assert_eq!(column(&results, "sum"), [5.5, 34.5].map(|value| Some(Scalar::F64(value))));
    Ok(())
}

fn mistakes_need_no_data(_: &Device) -> Result<()> {
    use ErrorKind::{Expression, InvalidArgument, Type};
    let only = "and an expression takes only numbers and booleans";
    let cases: [(&[&str], _, &str); 9] = [
        (
            &["c = 2 * hieght"],
            Expression,
            "`c`: unknown name `hieght`; did you mean `height`?\n  2 * hieght\n      ^^^^^^",
        ),
        (&["area = 1", "c = arae"], Expression, "`c`: unknown name `arae`; did you mean `area`?\n  arae\n  ^^^^"),
        (&["c = 1 + name"], Type, &format!("`c`: `name` holds Utf8, {only}\n  1 + name\n      ^^^^")),
        (&["c = day"], Type, &format!("`c`: `day` holds Date32, {only}\n  day\n  ^^^")),
        (&["c = twin"], Expression, "`c`: several columns are named `twin`; rename one\n  twin\n  ^^^^"),
        (&["twin = 1"], InvalidArgument, "`twin`: several columns have this name; choose another"),
        (&["c = bf16(height)"], Type, "`c`: the result is bf16, which Arrow has no type for; cast it with `f32`"),
        (&["c = 1j"], Type, "`c`: the result is cf64, which Arrow has no type for; take its `real`, `imag` or `abs`"),
        (
            &["c = max(1j)"],
            Type,
            "`c`: max: complex numbers have no order; take their `real`, `imag` or `abs`\n  max(1j)\n  ^^^^^^^",
        ),
    ];
    for (texts, kind, message) in cases {
        assert_error(plan(&sample(), texts), kind, &format!("column {message}"));
    }
    Ok(())
}

fn a_pass_reads_what_it_needs(device: &Device) -> Result<()> {
    type Projections = &'static [&'static [usize]];
    let cases: [(&[&str], Projections, f64); 5] = [
        (&["c = height / sum(2)"], &[], 0.5),
        (&["c = max(height) / min(height)"], &[&[1]], 3.0),
        (&["d = height - mean(height)", "c = mean(d * `a */ ``b```)"], &[&[1], &[1, 5]], 5.0),
        (&["c = mean(max(height) * `a */ ``b```)"], &[&[1], &[5]], 45.0),
        (&["one = 1.0", "c = sum(one)"], &[&[0]], 2.0),
    ];
    for (texts, expected, first_row) in cases {
        let (plan, mut projections) = (plan(&sample(), texts)?, Vec::new());
        let prepared = plan.prepare(device, |projection| {
            projections.push(projection.to_vec());
            Ok([sample().project(projection)])
        })?;
        assert_eq!(projections, expected);
        assert_eq!(plan.has_reductions(), !expected.is_empty());
        assert_eq!(column(&[prepared.apply(&sample())?], "c")[0], Some(Scalar::F64(first_row)), "{texts:?}");
    }
    Ok(())
}

fn tables_with_no_columns_or_no_batches(device: &Device) -> Result<()> {
    let options = RecordBatchOptions::new().with_row_count(Some(3));
    let batches = [RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options).unwrap()];
    let counting = plan(&batches[0], &["one = 1", "rows = sum(one)"])?;
    assert_eq!(column(&streamed(device, &counting, &batches)?, "rows"), [Some(Scalar::I64(3)); 3]);
    assert_eq!(counting.run_all(device, &[])?, []);
    assert_eq!(Plan::new(sample().schema(), [])?.run(device, &sample())?, sample());
    Ok(())
}

fn batches_must_fit_the_schema(device: &Device) -> Result<()> {
    let batch = sample().project(&[0, 1]).unwrap();
    let plan = plan(&batch, &["c = height / max(height)"])?;
    let message = "a batch has 6 columns, not the schema's 2";
    assert_error(plan.run(device, &sample()), ErrorKind::Shape, message);
    assert_error(plan.prepare(device, |_| Ok::<_, Error>([Ok(sample())])), ErrorKind::Shape, message);
    let message = "the schema gives `height` the type Int32, but a batch holds Date32 there";
    assert_error(plan.run(device, &sample().project(&[0, 4]).unwrap()), ErrorKind::Type, message);
    let error = plan.run(device, &sample().project(&[4, 1]).unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("a batch does not fit the schema: "), "{error}");
    Ok(())
}

fn a_stream_may_fail(device: &Device) -> Result<()> {
    let plan = plan(&sample(), &["c = sum(height - max(height))"])?;
    let result = plan.prepare(device, |_| Ok([Ok(sample()), Err(Error::new(ErrorKind::Interrupted, "stopped"))]));
    assert_error(result, ErrorKind::Interrupted, "stopped");
    let result = plan.prepare(device, |_| Ok([Err(ArrowError::ParseError("cut short".into()))]));
    assert_error(result, ErrorKind::Io, "cannot read a batch: Parser error: cut short");
    let mut rows = 3;
    let result = plan.prepare(device, |_| {
        rows -= 1;
        Ok::<_, Error>([Ok(sample().slice(0, rows))])
    });
    assert_error(result, ErrorKind::Io, "the table had 2 rows when it was first read, and now has 1");
    Ok(())
}
