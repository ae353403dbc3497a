//! CSV as people save it.

use std::fmt::Write as _;
use std::io::Write;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_schema::DataType;
use flate2::write::GzEncoder;
use twinpath_io::{CsvOptions, TableFormat};

use crate::{assert_mentions, convert, to_batch, to_csv};

const DOUBLE: &[&str] = &["y = x * 2"];
const CLEAN: &str = "name,x,n\nZoë,1.5,007\nAl,-20,8\n";
const RESULT: &str = "name,x,n,y\nZoë,1.5,007,3.0\nAl,-20,8,-40.0\n";

fn auto() -> CsvOptions {
    CsvOptions::new()
}

/// `warning` is parts of the warnings, and none for no warning.
#[track_caller]
fn assert_gives(input: impl AsRef<[u8]>, options: &CsvOptions, expected: &str, warning: &[&str]) {
    let (output, warnings) = to_csv(&input, options, DOUBLE).unwrap();
    assert_eq!(output, expected, "{}", input.as_ref().escape_ascii());
    assert_mentions(&warnings, warning);
}

#[track_caller]
fn assert_refused(input: impl AsRef<[u8]>, options: &CsvOptions, parts: &[&str]) {
    assert_mentions(&to_csv(input, options, DOUBLE).unwrap_err().to_string(), parts);
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn other_forms_give_the_result_of_the_clean_file() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let texts = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , ").replace('\n', " \n"),
        CLEAN.replace('\n', "\r\n") + "\x1a",
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        format!("\n \n{}", CLEAN.replace('\n', "\n\n  \n")),
        format!("{CLEAN},,\n,,\n"),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\r\n{german}"),
        german.replace(';', "\t"),
        german.clone(),
        "\"name\", \"x\", \"n\"\n\"Zoë\", \"1,5\", \"007\"\n\"Al\", \"-20\", \"8\"\n".to_owned(),
    ];
    let marked = format!("\u{feff}{german}");
    let encoded = [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes), gzip.finish().unwrap()];
    for input in texts.into_iter().map(String::into_bytes).chain(encoded) {
        assert_gives(input, &auto(), RESULT, &[]);
    }
    assert_gives("name   x n\n Zoë 1.5 007\n  Al -20   8 \n", &auto().delimiter(' '), RESULT, &[]);
}

#[test]
fn no_encoding_is_guessed() {
    let western = encoding_rs::WINDOWS_1252.encode(CLEAN).0;
    assert_refused(&western, &auto(), &["line 2", "UTF-8", "encoding"]);
    assert_refused(utf16(CLEAN, u16::to_le_bytes), &auto(), &["line 1", "NUL", "utf-16le"]);
    assert_gives(utf16(CLEAN, u16::to_le_bytes), &auto().encoding("utf-16le".parse().unwrap()), RESULT, &[]);
    assert_gives(&western, &auto().encoding("latin1".parse().unwrap()), RESULT, &[]);
    assert_refused(&western, &auto().encoding("utf-8".parse().unwrap()), &["line 2", "UTF-8", "`encoding = "]);
    for (encoding, name) in
        [(encoding_rs::WINDOWS_1251, "Москва"), (encoding_rs::SHIFT_JIS, "東京都庁"), (encoding_rs::GBK, "北京")]
    {
        let bytes = encoding.encode(&CLEAN.replace("Zoë", name)).0.into_owned();
        assert_refused(&bytes, &auto(), &["`encoding = "]);
        assert_gives(&bytes, &auto().encoding(encoding.name().parse().unwrap()), &RESULT.replace("Zoë", name), &[]);
    }
    assert_refused([CLEAN.as_bytes(), b"Zo\xeb,1,2\n"].concat(), &auto(), &["line 4", "not valid UTF-8"]);
    assert_refused(&utf16("\u{feff}x\n1\n", u16::to_le_bytes)[..9], &auto(), &["UTF-16LE"]);
    assert_refused((0..=255).collect::<Vec<u8>>(), &auto(), &["NUL"]);
    assert_refused("PK\x03\x04", &auto(), &[".xlsx"]);
}

#[test]
fn titles_and_totals_are_named() {
    for (title, skip) in [
        ("Report\n", 1),
        ("Who,What,\n\n", 2),
        ("Report,,\n,,\n", 2),
        ("# a, b, c, d, e\n# f\n", 2),
        ("Who,What\n", 1),
        ("\"A\" b\n\n", 2),
    ] {
        let input = format!("{title}{CLEAN}");
        assert_gives(
            &input,
            &auto(),
            RESULT,
            &[&format!("line {} is taken as the header", skip + 1), &format!("`skip_rows = {skip}`")],
        );
        assert_gives(&input, &auto().skip_rows(skip), RESULT, &[]);
    }
    assert_gives("Sales, 2020\nx;z\n1,5;a\n2,5;b\n", &auto(), "x,z,y\n1.5,a,3.0\n2.5,b,5.0\n", &["line 2"]);
    assert_gives("Sales\nx,2019,2020\n1,2,3\n", &auto(), "x,2019,2020,y\n1,2,3,2\n", &["line 2"]);
    assert_refused(
        format!("made,by,me\n{CLEAN}"),
        &auto(),
        &["unknown name `x`", "if line 2 is the header, add the option `skip_rows = 1`"],
    );
    assert_refused(CLEAN, &auto().skip_rows(9), &["nothing is left"]);

    assert_refused("x,z\nkg,m\n1,2\n", &auto(), &["\"kg\" in row 1", "`skip_after_header = 1`"]);
    assert_gives("x,z\nkg,m\n1,2\n", &auto().skip_after_header(1), "x,z,y\n1,2,2\n", &[]);

    let totalled = format!("{CLEAN}Total,-18.5,\n,,\n");
    assert_refused(&totalled, &auto(), &["line 4", "`skip_footer = 1`"]);
    assert_gives(&totalled, &auto().skip_footer(1), RESULT, &[]);

    assert_refused("1,2\n3,4\n", &auto(), &["`no_header`"]);
    let unnamed = to_csv("1,2\n3,4\n", &auto().no_header(true), &["y = column_2 + 1"]).unwrap();
    assert_eq!(unnamed, ("column_1,column_2,y\n1,2,3\n3,4,5\n".into(), String::new()));
}

#[test]
fn numbers_in_their_many_spellings() {
    for (typed, value) in [
        ("1234.5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1\u{202f}234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1_234_567.0),
        ("1.234.567", 1_234_567.0),
        ("0,123", 0.123),
        ("1234,567", 1234.567),
        ("\u{2212}2.5", -2.5),
        ("+.5", 0.5),
        ("5.", 5.0),
        ("1,5E-3", 0.0015),
        ("1e3", 1000.0),
        ("007", 7.0),
        ("-0", 0.0),
        ("-Infinity", f64::NEG_INFINITY),
        ("18446744073709551615", u64::MAX as f64),
    ] {
        let batch = to_batch(format!("x;z\n{typed};a\n"), &auto(), &["y = f64(x)"]);
        assert_eq!(batch["y"].as_primitive::<Float64Type>().value(0), value, "{typed}");
    }
    assert_gives("x\n1,5\n2\n", &auto(), "x,y\n1.5,3.0\n2,4.0\n", &[]);
    assert_gives("x\nNaN\ninf\n", &auto(), "x,y\nNaN,NaN\ninf,inf\n", &[]);
    assert_gives("x\nTRUE\nfalse\nNA\n", &auto(), "x,y\nTRUE,2\nfalse,0\nNA,\n", &[]);
    assert_gives("x\n9007199254740993\n", &auto(), "x,y\n9007199254740993,18014398509481986\n", &[]);
    assert_refused("x\n100000000000000000000\n", &auto(), &["past 64 bits", "`float = \"x\"`"]);
    assert_gives("x\n100000000000000000000\n", &auto().float("x"), "x,y\n100000000000000000000,2e+20\n", &[]);
    for typed in ["(5)", "5-", "5 kg", "5%", "$5", "1,23.5", "1.2.3", "1e", "-", "#DIV/0!", "５", "0x10"] {
        assert_refused(format!("x;z\n1;a\n\n{typed};b\n"), &auto(), &["`x`", typed, "row 2 (line 4)", "not a number"]);
    }
    assert_refused("x;z\n1.5;a\n2,5;b\n", &auto(), &["\"2,5\" in row 2", "another decimal mark"]);
    assert_refused("x\ntrue\n2\n", &auto(), &["\"2\" in row 2", "neither true nor false"]);
    assert_refused("x\n1\ntrue\n", &auto(), &["\"true\" in row 2", "not a number"]);
    assert_refused("x;z\n1.5;a\n", &auto().decimal(','), &["\"1.5\"", "`decimal = ','`"]);
}

#[test]
fn an_ambiguous_mark_is_settled_by_other_values_or_by_the_flag() {
    for input in ["x,z\n\"1,234\",a\n", "x;z\n1,234;a\n", "x\tz\n1,234\ta\n", "x;z\n1.234;a\n", "x,z\n1.234,\"1,5\"\n"]
    {
        assert_refused(input, &auto(), &["row 1", "1234 with", "1.234 with", "`decimal = "]);
    }
    assert_refused("x;section\n1,234;1.2\n", &auto(), &["`decimal = "]);
    assert_gives("x;z\n1,234;a\n", &auto().decimal(','), "x,z,y\n1.234,a,2.468\n", &[]);
    assert_gives("x;z\n1,234;a\n", &auto().decimal('.'), "x,z,y\n\"1,234\",a,2468\n", &[]);
    assert_gives("x;z\n1,234;a\n0,5;b\n", &auto(), "x,z,y\n1.234,a,2.468\n0.5,b,1.0\n", &[]);
    assert_refused("x;z\n1.234;1,50\n", &auto(), &["`decimal = "]);
    assert_gives("x;z\n1.234;1,50\n", &auto().decimal(','), "x,z,y\n1234,\"1,50\",2468\n", &[]);
    assert_gives("x;z\n1,234;1,50\n", &auto(), "x,z,y\n1.234,\"1,50\",2.468\n", &[]);
    assert_gives("x,z\n\"1,234\",1.5\n", &auto(), "x,z,y\n\"1,234\",1.5,2468\n", &[]);
    assert_gives("x,z\n1.234,a\n", &auto(), "x,z,y\n1.234,a,2.468\n", &[]);
    assert_refused("x\tz\n1.234\ta\n", &auto(), &["`decimal = "]);
    assert_gives("x\tz\n1.234\t0.5\n", &auto(), "x,z,y\n1.234,0.5,2.468\n", &[]);
    // What is only passed on, and might be a list or a date, is left alone.
    assert_gives("x,z\n1,\"1,2\"\n", &auto(), "x,z,y\n1,\"1,2\",2\n", &[]);
    assert_gives("x;z;d\n1,5;1,2;01.02\n", &auto().text("z"), "x,z,d,y\n1.5,\"1,2\",01.02,3.0\n", &[]);
    assert_refused("a,b;c\nd,e;f\n", &auto(), &["`delimiter = ','`", "`delimiter = ';'`"]);
}

#[test]
fn nulls_are_null_in_expressions_and_stay_as_typed() {
    for null in ["", "NA", "n/a", "#N/A", "NULL", "None", "\\N", "<NA>"] {
        assert_gives(format!("x,z\n1,a\n{null},NA\n"), &auto(), &format!("x,z,y\n1,a,2\n{null},NA,\n"), &[]);
    }
    assert_gives("x\n-999\n?\n3\n", &auto().null("-999").null("?"), "x,y\n-999,\n?,\n3,6\n", &[]);
    assert_gives("x,z\n1,a\n,\n2,b\n", &auto(), "x,z,y\n1,a,2\n2,b,4\n", &["line 3", "`keep_empty_rows`"]);
    assert_gives("x\n1\n\n2\n", &auto().keep_empty_rows(true), "x,y\n1,2\n,\n2,4\n", &[]);
    assert_gives("\"x\",\"z\"\n\"1\",\"\"\n\"\",\"\"\n", &auto(), "x,z,y\n1,,2\n", &[]);
}

#[test]
fn quotes_and_ragged_rows() {
    let quoted = "x,z\n1,\"a\r\nb\"\n2,\"c,\"\"d\"\"\"\n3,\" e\"\n4,\"\"\n";
    assert_gives(quoted, &auto(), "x,z,y\n1,\"a\r\nb\",2\n2,\"c,\"\"d\"\"\",4\n3,\" e\",6\n4,\"\",8\n", &[]);
    assert_refused(format!("{quoted}five,f\n"), &auto(), &["row 5 (line 7)"]);
    assert_gives("x,z\n1,5\" disk\n", &auto(), "x,z,y\n1,\"5\"\" disk\",2\n", &[]);
    assert_refused("x,z\n1,a\n2,\"b\n3,c\n", &auto(), &["line 3", "never closed", "`no_quotes`"]);
    assert_refused("x,z\n1,\"a\n2,\"b\n", &auto(), &["line 2", "middle of a value"]);
    assert_gives("x,z\n1,\"a\n2,b\n", &auto().no_quotes(true), "x,z,y\n1,\"\"\"a\",2\n2,b,4\n", &[]);

    let ragged = "x,z,w\n1,a,b\n2\n3,c\n4,d,e,,\n";
    assert_refused(ragged, &auto(), &["line 3 has too few values", "`skip_footer = N`", "`pad_short_rows`"]);
    assert_gives(ragged, &auto().pad_short_rows(true), "x,z,w,y\n1,a,b,2\n2,,,4\n3,c,,6\n4,d,e,8\n", &[]);
    assert_gives("x,z\n1,a\n# note\n2,b\n", &auto(), "x,z,y\n1,a,2\n2,b,4\n", &["line 3", "comments"]);
    assert_refused("x,z\n1,a\n2,b,c\n", &auto(), &["line 3 has 3 values", "\"c\"", "line 1 has 2"]);
    assert_refused("x,z\n1,5,2\n2,5,3\n", &auto(), &["line 1 may be the header"]);
}

#[test]
fn headers() {
    assert_gives("x,z\n", &auto(), "x,z,y\n", &[]);
    assert_gives("x", &auto(), "x,y\n", &[]);
    assert_eq!(to_batch("x,z\n", &auto(), DOUBLE).num_columns(), 3);
    for empty in ["", "\n\n", "\u{feff}", ",,\n"] {
        assert_refused(empty, &auto(), &["empty"]);
    }
    assert_refused("xx,z\n1,2\n", &auto(), &["unknown name `x`"]);
    assert_mentions(&to_csv(CLEAN, &auto(), &["y = nmae"]).unwrap_err().to_string(), &["did you mean `name`"]);
    assert_refused(CLEAN, &auto().text("nmae"), &["`text = ", "did you mean `name`"]);

    let odd = ",a,a,x,\n0,1,2,3,4\n";
    assert_gives(odd, &auto(), ",a,a,x,,y\n0,1,2,3,4,6\n", &[]);
    let batch = to_batch(odd, &auto(), &["y = a_2 + column_5"]);
    let names: Vec<_> = batch.schema_ref().fields().iter().map(|field| field.name().as_str()).collect();
    assert_eq!(names, ["column_1", "a_1", "a_2", "x", "column_5", "y"]);
    assert_eq!(batch["y"].as_primitive::<Int64Type>().value(0), 6);
    assert_mentions(&to_csv(odd, &auto(), &["y = a"]).unwrap_err().to_string(), &["`a_1` or `a_2`"]);
    assert_mentions(&convert(odd, &auto(), &[], TableFormat::Arrow).unwrap().1, &["`a_1`"]);
    assert_eq!(
        to_csv(CLEAN, &auto(), &["x = x + n", "k = x"]).unwrap().0,
        "name,x,n,k\nZoë,8.5,007,8.5\nAl,-12.0,8,-12.0\n"
    );
}

#[test]
fn a_column_is_stored_as_numbers_only_if_that_loses_nothing() {
    for (values, expected) in [
        (["1", "-2"], DataType::Int64),
        (["1", "NA"], DataType::Int64),
        (["1", "18446744073709551615"], DataType::UInt64),
        (["1", "1.50"], DataType::Float64),
        (["0.30000000000000004", "1.000000000000000056e-01"], DataType::Float64),
        (["true", "False"], DataType::Boolean),
        (["007", "8"], DataType::Utf8),
        (["+4930123", "5"], DataType::Utf8),
        (["12E3", "5"], DataType::Utf8),
        (["100,200,300", "5"], DataType::Utf8),
        (["-1", "18446744073709551615"], DataType::Utf8),
        (["0.5", "9007199254740993"], DataType::Utf8),
        (["0.12345678901234567890", "1"], DataType::Utf8),
        (["1e999", "0.5"], DataType::Utf8),
        (["Nan", "NA"], DataType::Utf8),
    ] {
        let batch = to_batch(format!("v;k\n{};a\n{};b\n", values[0], values[1]), &auto(), &[]);
        assert_eq!(*batch["v"].data_type(), expected, "{values:?}");
        if expected == DataType::Utf8 {
            assert!(batch["v"].as_string::<i32>().iter().eq(values.map(Some)));
        }
    }
    let batch = to_batch("x,v,t\n007,1.10,\n8,1.1,\"\"\n", &auto().text("v"), DOUBLE);
    assert_eq!([batch["x"].as_string::<i32>().value(0), batch["v"].as_string::<i32>().value(0)], ["007", "1.10"]);
    assert_eq!(batch["y"].as_primitive::<Int64Type>().values(), &[14, 16]);
    assert!(batch["t"].is_null(0) && batch["t"].is_valid(1));
}

#[test]
fn chunk_borders_change_nothing() {
    const ROWS: usize = 9000;
    let (mut input, mut expected) = (String::from("x,note\r\n"), String::from("x,note,y\n"));
    let sum = (ROWS * (ROWS - 1) / 2) as f64 + 0.5;
    for row in 0..ROWS {
        // Most of the line breaks are inside quotes, and some quotes open nothing.
        let note = format!("\"{}\"", "a long line, with \"\"quotes\"\"\r\n".repeat(1 + row % 19));
        let (typed, written) = if row % 7 == 0 { ("5\" disk", "\"5\"\" disk\"") } else { (&note[..], &note[..]) };
        write!(input, "{row}, {typed}\r\n").unwrap();
        writeln!(expected, "{row},{written},{:?}", sum - row as f64).unwrap();
    }
    assert!(input.len() > 2 << 20);
    let line = input.matches('\n').count() + 1;
    writeln!(expected, "0.5,é,{:?}", sum - 0.5).unwrap();

    let (output, warnings) = to_csv(format!("{input}0.5,é"), &auto(), &["y = sum(x) - x"]).unwrap();
    assert!(output == expected);
    assert_mentions(&warnings, &[]);
    assert_refused([input.as_bytes(), b"0.5,\xe9"].concat(), &auto(), &[&format!("line {line}"), "not valid UTF-8"]);
    assert_refused(input + "oops,\r\n", &auto(), &[&format!("\"oops\" in row {} (line {line})", ROWS + 1)]);
}

#[test]
fn a_row_may_be_longer_than_a_chunk() {
    let long = "word ".repeat(300_000) + "end";
    let (output, _) = to_csv(format!("x,z\n1,{long}\n2,b\n"), &auto(), DOUBLE).unwrap();
    assert!(output == format!("x,z,y\n1,{long},2\n2,b,4\n"));
}
