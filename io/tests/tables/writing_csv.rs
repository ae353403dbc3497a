//! Tables as text, and what the caller hears and keeps.

use std::fs;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::*;
use twinpath_core::ErrorKind;
use twinpath_io::{CsvOptions, TableEvent, TableFormat, TableReader, TableWriter};

use crate::binary::{ipc_file, table};
use crate::{assert_mentions, columns, cpu, run, to_batch, to_csv};

#[track_caller]
fn written(input: impl AsRef<[u8]>, expressions: &[&str], style: fn(TableWriter<'_>) -> TableWriter<'_>) -> String {
    let mut output = Vec::new();
    run(input, &CsvOptions::new(), expressions, style(TableWriter::new(&mut output, TableFormat::Csv))).unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn every_type_has_a_text() {
    let mut map = MapBuilder::new(None, Int32Builder::new(), StringBuilder::new());
    map.keys().append_value(1);
    map.values().append_value("a\"");
    map.append(true).unwrap();
    let list = ListArray::from_iter_primitive::<Float64Type, _, _>([Some([Some(1.5), None, Some(f64::NAN)])]);
    let cases: [(ArrayRef, &str); 15] = [
        (Arc::new(Float32Array::from(vec![0.1])), "0.1"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "18446744073709551615"),
        (Arc::new(BooleanArray::from(vec![true])), "true"),
        (Arc::new(NullArray::new(1)), ""),
        (Arc::new(StringViewArray::from(vec![""])), "\"\""),
        (Arc::new(DictionaryArray::<Int8Type>::from_iter([" a"])), "\" a\""),
        (Arc::new(BinaryArray::from(vec![&b"text"[..]])), "text"),
        (Arc::new(BinaryArray::from(vec![&b"\0\xff"[..]])), "\\x00ff"),
        (Arc::new(Decimal128Array::from(vec![-150]).with_precision_and_scale(5, 2).unwrap()), "-1.50"),
        (Arc::new(Date32Array::from(vec![365])), "1971-01-01"),
        (Arc::new(TimestampMillisecondArray::from(vec![1]).with_timezone("Asia/Tokyo")), "1970-01-01T00:00:00.001Z"),
        (Arc::new(TimestampSecondArray::from(vec![0]).with_timezone("+02:00")), "1970-01-01T02:00:00+02:00"),
        (Arc::new(list), r#""[1.5,null,""NaN""]""#),
        (Arc::new(map.finish()), r#""{""1"":""a\""""}""#),
        (
            Arc::new(StructArray::from(table([("k", Arc::new(Date32Array::from(vec![0])))]))),
            r#""{""k"":""1970-01-01""}""#,
        ),
    ];
    for (array, text) in cases {
        assert_eq!(written(ipc_file(&[table([("v", array)])], None), &["n = 1"], |it| it), format!("v,n\n{text},1\n"));
    }
    let far = ipc_file(&[table([("when", Arc::new(TimestampSecondArray::from(vec![i64::MAX])))])], None);
    assert_mentions(&to_csv(far, &CsvOptions::new(), &[]).unwrap_err().to_string(), &["`when`", "as text", ".parquet"]);
}

#[test]
fn floats_and_nulls_read_back_the_same() {
    let scattered = (0..2000_u64).map(|index| f64::from_bits(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let edges = [-0.0, 5e-324, f64::MAX, f64::NEG_INFINITY, f64::NAN, 1e16, 0.1 + 0.2];
    let values = scattered.filter(|value| !value.is_nan()).chain(edges).map(Some).chain([None]);
    let original = table([("v", Arc::new(values.collect::<Float64Array>()))]);
    let text = written(ipc_file(std::slice::from_ref(&original), None), &[], |it| it);
    let bits = |batch: &RecordBatch| {
        Vec::from_iter(batch["v"].as_primitive::<Float64Type>().iter().map(|value| value.map(f64::to_bits)))
    };
    assert_eq!(bits(&to_batch(text, &CsvOptions::new(), &[])), bits(&original));
}

#[test]
fn a_spreadsheet_gets_no_formulas() {
    let input = "=h,x\n=1+1,-5\n+1,-1.5e-3\n@a,1\n-a,2\n\"\t=b\",3\n\"=c,\"\"d\"\"\",4\n-1-1,5\na=b,-inf\n";
    let expected = "'=h,x,'-y\n'=1+1,-5,-5.0\n'+1,-1.5e-3,-0.0015\n'@a,1,1.0\n'-a,2,2.0\n'\t=b,3,3.0\n\
                    \"'=c,\"\"d\"\"\",4,4.0\n'-1-1,5,5.0\na=b,'-inf,'-inf\n";
    assert_eq!(written(input, &["`-y` = x"], |it| it.for_spreadsheet(true)), expected);
    assert_eq!(written(input, &[], |it| it.verbatim(true)), input);
    let typed = table([("@t", Arc::new(StringArray::from(vec!["=A1"]))), ("n", Arc::new(Int8Array::from(vec![-1])))]);
    assert_eq!(written(ipc_file(&[typed], None), &[], |it| it.for_spreadsheet(true)), "'@t,n\n'=A1,-1\n");
}

#[test]
fn by_default_just_what_a_spreadsheet_would_run_is_marked_with_one_note() {
    let run = ["=1+1", "@SUM(A1)", "+cmd", "-1-1", "-2+3+cmd|' /C calc'!A0", "=\u{540d}", "-A1"];
    let stay = ["-5", "-", "--", "+4930123", "+49 30 123", "@name", "-5%", "-inf", "-1e-3", "a=b", "==="];
    let rows = |texts: &[&str], mark| texts.iter().map(|text| format!("1,{mark}{text}\n")).collect::<String>();
    let texts = Arc::new(StringArray::from([&run[..], &stay].concat()));
    let typed = table([("n", Arc::new(Int8Array::from(vec![1; texts.len()]))), ("t", texts)]);
    let csv = format!("n,t\n{}{}", rows(&run, ""), rows(&stay, ""));
    for input in [csv.clone().into_bytes(), ipc_file(&[typed], None)] {
        let (output, warnings) = to_csv(&input, &CsvOptions::new(), &[]).unwrap();
        assert_eq!(output, format!("n,t\n{}{}", rows(&run, "'"), rows(&stay, "")));
        assert!(warnings.contains("`verbatim`") && warnings.lines().count() == 1, "{warnings}");
        assert_eq!(written(input, &[], |it| it.verbatim(true)), csv);
    }
    assert_eq!(written("=h,x\n\"\t=2\",1\n", &[], |it| it), "'=h,x\n'\t=2,1\n");
}

#[test]
fn the_delimiter_and_the_mark_can_be_chosen() {
    for input in ["x,p,t\n1.5,2.50,a;b.c\n", "x;p;t\n1,5;2,50;\"a;b.c\"\n"] {
        assert_eq!(
            written(input, &["y = -x"], |it| it.delimiter(';').decimal(',')),
            "x;p;t;y\n1,5;2,50;\"a;b.c\";-1,5\n"
        );
        assert_eq!(written(input, &["y = -x"], |it| it.decimal(',')), "x,p,t,y\n\"1,5\",\"2,50\",a;b.c,\"-1,5\"\n");
    }
}

#[test]
fn the_listener_hears_each_pass_and_can_stop_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("t.csv"), "x\n1\n3\n");
    fs::write(&path, text).unwrap();
    let listen = |stop_at: usize| {
        let (reader, writer) = (TableReader::open(&path).unwrap(), TableWriter::create(&path).unwrap());
        let mut events = Vec::new();
        let result =
            reader.transform_with_progress(&cpu(), &columns(&["y = x / sum(x)"]), writer, |event: TableEvent<'_>| {
                events.push(format!("{event:?}"));
                if events.len() > stop_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        result.map(|()| events.join(" "))
    };
    for stop_at in 0..6 {
        assert_eq!(listen(stop_at).unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), fs::read_dir(&folder).unwrap().count()), (text, 1));
    }
    assert_eq!(listen(6).unwrap(), "Checking Advanced(6) Reducing Advanced(6) Writing Advanced(6)");
    assert_eq!(fs::read_to_string(&path).unwrap(), "x,y\n1,0.25\n3,0.75\n");
}
