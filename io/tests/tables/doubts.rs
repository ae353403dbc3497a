//! CSV that could be misread: it is read right, or refused with advice that works.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;
use twinpath_core::ErrorKind;
use twinpath_core::limits::MAX_COLUMNS;
use twinpath_io::CsvOptions;

use crate::{assert_mentions, to_batch, to_csv};

fn auto() -> CsvOptions {
    CsvOptions::new()
}

#[track_caller]
fn assert_copies(input: &str, options: &CsvOptions, expected: &str) {
    assert_eq!(to_csv(input, options, &[]).unwrap(), (expected.to_owned(), String::new()), "{input:?}");
}

#[track_caller]
fn assert_stops(input: &str, parts: &[&str]) {
    assert_mentions(&to_csv(input, &auto(), &[]).expect_err(input).to_string(), parts);
}

#[test]
fn a_column_that_no_expression_reads_stays_as_typed() {
    let input = "host;version;lat;weight;sizes;price\n192.168.100.200;1.100;52.520;1,250;38,40;2,50\n";
    let typed = "host,version,lat,weight,sizes,price\n192.168.100.200,1.100,52.520,\"1,250\",\"38,40\",\"2,50\"\n";
    assert_copies(input, &auto(), typed);
    assert_copies(input, &auto().decimal(','), typed);
    let computed = to_csv(input, &auto(), &["y = price * 2"]).unwrap().0;
    assert!(computed.ends_with("\n192.168.100.200,1.100,52.520,\"1,250\",\"38,40\",2.50,5.0\n"), "{computed}");

    let batch = to_batch(input, &auto(), &["y = price * 2"]);
    for (name, text) in [("host", "192.168.100.200"), ("version", "1.100"), ("lat", "52.520"), ("weight", "1,250")] {
        assert_eq!(batch[name].as_string::<i32>().value(0), text);
    }
    assert_eq!(batch["price"].as_primitive::<Float64Type>().value(0), 2.5);
    assert_eq!(to_batch(input, &auto().decimal(','), &[])["weight"].as_primitive::<Float64Type>().value(0), 1.25);
    assert_eq!(to_batch(input, &auto().decimal('.'), &[])["lat"].as_primitive::<Float64Type>().value(0), 52.52);
    assert_eq!(*to_batch("lat,n\n52.520,1\n", &auto(), &[])["lat"].data_type(), DataType::Float64);
    assert_mentions(&to_csv(input, &auto(), &["y = lat"]).unwrap_err().to_string(), &["52.52 with", "52520 with"]);
}

#[test]
fn no_data_is_taken_for_a_title_or_a_header() {
    let unnamed_last = "name,city,\nann,Paris,\nbob,Rome,vip\ncy,Oslo,new\ndi,Bern,old\n";
    for input in [unnamed_last, "note\nplain\nleft;right\n", "name,2019,2020\nann,5,6\n", ",0,1,2\n0,5,6,7\n"] {
        assert_copies(input, &auto(), input);
    }
    for (input, line) in [
        ("note\nplain\nleft;right\nup;down\n", 3),
        ("name,\nann,30\nbob,40\n", 2),
        ("name,age,\nbob,unknown,vip\ncy,3,new\n", 2),
    ] {
        assert_stops(input, &["`skip_rows = 0` takes line 1", &format!("`skip_rows = {}` line {line}", line - 1)]);
        assert_copies(input, &auto().skip_rows(0), input);
    }
    assert_stops("x,z\n1,2\n3,4\n\np,q,r\n1,2,3\n4,5,6\n7,8,9\n", &["`skip_rows = 4`"]);
    assert_stops("1.5,2,cat\n2.5,3,dog\n", &["line 1 holds numbers", "`no_header`", "`skip_rows = 0`"]);
    let titled = to_csv("Staff\n\nname;city\nann;Paris\n", &auto(), &[]).unwrap();
    assert_eq!(titled.0, "name,city\nann,Paris\n");
}

#[test]
fn the_first_column_under_a_short_header_holds_row_names() {
    for input in [
        "\"len\"\t\"wid\"\n\"r1\"\t10\t1\n\"r2\"\t20\t2\n",
        "\"len\",\"wid\"\n\"r1\",10,1\n\"r2\",20,2\n",
        "len;wid\nr1;10;1\nr2;20;2\n",
    ] {
        assert_eq!(to_csv(input, &auto(), &["y = len + wid"]).unwrap().0, ",len,wid,y\nr1,10,1,11\nr2,20,2,22\n");
    }
    for gaps in ["len\twid\nr1\t10\t\nr2\t20\t\n", "len,wid\nr1,10,\nr2,20,\n"] {
        assert_stops(gaps, &["`row_names = true`", "`row_names = false`"]);
        assert_copies(gaps, &auto().row_names(true), ",len,wid\nr1,10,\nr2,20,\n");
        assert_copies(gaps, &auto().row_names(false), "len,wid\nr1,10\nr2,20\n");
    }
    assert_stops("id\tx\n1\t10\t5\n2\t20\t6\n", &["`row_names = true`"]);
    assert_copies("a,b\n1,10,\n2,20,\n", &auto(), "a,b\n1,10\n2,20\n");
}

#[test]
fn quotes_do_not_join_rows_unasked() {
    let inches = "id\tsize\n1\t5\" pipe\n2\t\"big\n3\tsmall\n4\t12\"\n";
    assert_stops(inches, &["line 3", "`no_quotes`", "`escape = quote`"]);
    assert_eq!(to_batch(inches, &auto().no_quotes(true), &[]).num_rows(), 4);
    assert_eq!(to_batch(inches, &auto().escape('"'), &[]).num_rows(), 2);
    for real in ["id,text\n1,\"Hello\nthanks, Bob\"\n", "id,text\n1,\"a\n2,b\"\n3,\"c, d\"\n"] {
        assert_copies(real, &auto(), real);
    }
}

#[test]
fn backslashes_escape_quotes_if_that_is_said() {
    let rows = [r#"7,"a 7\" screen""#, r#"9,"say \"hi\", then go""#, r#"1,"\", x""#, r#"2,"C:\\ \d, \\""#];
    for row in &rows[..3] {
        assert_stops(&format!("n,label\n{row}\n"), &["line 2", r"`escape = backslash`"]);
    }
    let batch = to_batch(format!("n,label\n{}\n", rows.join("\n")), &auto().escape('\\'), &[]);
    let labels = [r#"a 7" screen"#, r#"say "hi", then go"#, r#"", x"#, r"C:\ \d, \"];
    assert!(batch["label"].as_string::<i32>().iter().eq(labels.map(Some)));
    assert_copies("path,n\n\"C:\\a, b\\\",1\n", &auto(), "path,n\n\"C:\\a, b\\\",1\n");
}

#[test]
fn a_row_of_totals_is_not_data_unless_that_is_said() {
    let above = "item;amount;n\na;10,25;1\nb;30,5;5\n";
    for footer in ["Total;40,75;6", "GESAMT:;1;", "合計;40,75;", "Total sales;40,75;3", ";40,75;3", "Итого;$4;\nNote;;"]
    {
        let (input, lines) = (format!("{above}{footer}\n"), footer.lines().count());
        assert_stops(&input, &["line 4", &format!("`skip_footer = {lines}`"), "`skip_footer = 0`"]);
        assert_eq!(to_batch(&input, &auto().skip_footer(lines as u64), &[]).num_rows(), 2);
        assert_eq!(to_batch(&input, &auto().skip_footer(0), &[]).num_rows(), 2 + lines);
    }
    assert_stops(&format!("{above};;\nSource: us;;\n"), &["line 5", "`skip_footer = 1`"]);
    assert_stops("n,item\n10,a\n30,b\n40,\n", &["totals"]);
    let long: String = (0..150_000).map(|row| format!("a,{row}\n")).collect();
    assert_stops(&format!("item,n\n{long},{}\n", 150_000_u64 * 149_999 / 2), &["line 150002"]);
    for data in
        ["k,n\na,1\nb,2\nc,3\n", "k,n\na,1\nb,2\n,7\n", "k,n\n1,5\n2,6\n3,\n", "k,n\na,1\nb,2\nTotal Recall,9\n"]
    {
        assert_copies(data, &auto(), data);
    }
}

#[test]
fn width_has_a_limit() {
    for input in [",".repeat(MAX_COLUMNS), format!("Title\na{}\n", ";b".repeat(MAX_COLUMNS))] {
        let error = to_csv(input, &auto(), &[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert_mentions(&error.to_string(), &[&format!("{MAX_COLUMNS} columns")]);
    }
}
