//! Writing over the input.

use std::fs;

use arrow_ipc::CompressionType;
use twinpath_core::Result;
use twinpath_io::{CsvOptions, TableWriter};

use crate::binary::{assorted, ipc_file, ipc_stream};
use crate::{assert_mentions, columns, cpu};

/// What the file holds afterwards. After an error it must be as it was.
fn rewritten(name: &str, input: &[u8], options: &CsvOptions, expressions: &[&str]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, input).unwrap();
    let output = TableWriter::create(folder.path().join(".").join(name))?;
    let outcome = options.open(&path)?.transform(&cpu(), &columns(expressions), output);
    let bytes = fs::read(path).unwrap();
    assert!(outcome.is_ok() || bytes == input);
    outcome.map(|_| bytes)
}

#[test]
fn only_the_computed_cells_of_a_csv_file_change() {
    let auto = CsvOptions::new;
    // What is in braces is new.
    for (text, options) in [
        ("\u{feff}Name;x;Ort{;y}\r\nMüller;2,50;Köln{;5,0}\r\n=A1;1.003,5;52.520{;2007,0}\r\n", auto()),
        ("sep=|\nReport\n\n\"x\" | n{|y}\n 1.5 |\"a\nb\"{|3.0} \n|\n\nNA|c{|}\n\x1a", auto()),
        ("k,x{,y}\n,kg\na,1{,2}\nTotal,1\n\nSource: us", auto().skip_after_header(1).skip_footer(2)),
        ("x,z,w{,y},\r1,a,b{,2},\r2{,,,4}\r# note\r3,c{,,6}", auto().pad_short_rows(true)),
        ("\"x\",\"z\"{,y}\n\"1\",\"\"{,\"2\"}\n", auto()),
        ("x\tz{\ty}\nr1\t1\t5{\t2}\nr2\t2\t6{\t4}\n", auto()),
        ("x,z{,y}\n1,\"7\\\" screen\"{,2}\n", auto().escape('\\')),
        ("x;z{;y}\n", auto()),
    ] {
        let input: String = text.split(['{', '}']).step_by(2).collect();
        let output = rewritten("t.csv", input.as_bytes(), &options, &["y = x * 2"]).unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), text.replace(['{', '}'], ""));
        assert_eq!(rewritten("t.csv", input.as_bytes(), &options, &[]).unwrap(), input.as_bytes());
    }
    let replaced =
        |input: &str, options, expression| rewritten("t.tsv", input.as_bytes(), &options, &[expression]).unwrap();
    assert_eq!(replaced("a; x ;b\n007; 3 ;1,5\n", auto(), "x = x / 2"), b"a; x ;b\n007; 1,5 ;1,5\n");
    assert_eq!(replaced("x\n1\nNA\n", auto(), "x = -x"), b"x\n-1\n\"\"\n");
    assert_eq!(replaced("1;2.5\n", auto().no_header(true), "y = column_1 / 2"), b"1;2.5;0.5\n");
}

#[test]
fn its_encoding_stays_or_nothing_is_written() {
    let (before, after, add) = ("n\tx\r\nŁódź\t1\r\n", "n\tx\ty\r\nŁódź\t1\t2\r\n", &["y = x * 2"]);
    let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes));
    assert_eq!(rewritten("t.csv", &utf16(before), &CsvOptions::new(), add).unwrap(), utf16(after));
    let polish = |text| encoding_rs::WINDOWS_1250.encode(text).0.into_owned();
    let named = |name: &str| CsvOptions::new().encoding(name.parse().unwrap());
    assert_eq!(rewritten("t.csv", &polish(before), &named("windows-1250"), add).unwrap(), polish(after));
    for (encoding, expression) in [("windows-1250", "北京 = x"), ("shift_jis", "y = x")] {
        let error = rewritten("t.csv", b"x\n1\n", &named(encoding), &[expression]).unwrap_err();
        assert_mentions(&error.to_string(), &["another file"]);
    }
}

#[test]
fn an_arrow_file_keeps_its_kind_and_its_codec() {
    let batches = [assorted(500)];
    let stream = rewritten("t.arrow", &ipc_stream(&batches), &CsvOptions::new(), &["y = x"]).unwrap();
    assert!(stream.starts_with(&[0xff; 4]));
    let packed = rewritten("t.arrow", &ipc_file(&batches, Some(CompressionType::ZSTD)), &CsvOptions::new(), &["y = x"]);
    assert!(packed.unwrap().windows(4).any(|bytes| bytes == b"\x28\xb5\x2f\xfd"));
}
