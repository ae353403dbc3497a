//! `twinpath table`, from end to end.

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const INPUT: &str = "id,a,b\n007,1,0.5\n008,3,NA\n";
const RESULT: &str = "id,a,b,c\n007,1,0.5,0.75\n008,3,NA,\n";
const EXPRESSION: &str = "c = a / sum(a) + b";

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.csv"), INPUT).unwrap();
    folder
}

fn command(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinpath"));
    command.current_dir(folder).arg("table").args(arguments).env_remove("TWINPATH_BACKEND");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn pipe(folder: &TempDir, arguments: &[&str], input: &[u8]) -> (i32, Vec<u8>, String) {
    let mut child = command(folder, arguments).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
}

fn run(folder: &TempDir, arguments: &[&str]) -> (i32, String, String) {
    let (status, stdout, stderr) = pipe(folder, arguments, b"");
    (status, String::from_utf8(stdout).unwrap(), stderr)
}

#[test]
fn the_result_goes_to_standard_output_or_to_a_file_that_may_be_the_input() {
    let folder = folder();
    assert_eq!(run(&folder, &["in.csv", "-e", EXPRESSION]), (0, RESULT.into(), String::new()));
    for (name, start) in
        [("t.CSV", "id,a"), ("t.Tsv", "id\ta"), ("t.PARQUET", "PAR1"), ("t.arrow", "ARROW1"), ("t.feather", "ARROW1")]
    {
        assert_eq!(run(&folder, &["in.csv", "-o", name]), (0, String::new(), String::new()));
        assert_eq!(run(&folder, &[name, "-e", EXPRESSION, "-o", name, "--threads", "1"]).0, 0);
        assert!(fs::read(folder.path().join(name)).unwrap().starts_with(start.as_bytes()), "{name}");
        assert_eq!(run(&folder, &[name]).1.replace("NA", ""), RESULT.replace("NA", ""), "{name}");
    }
}

#[test]
fn nulls_are_found_in_columns_of_text_too() {
    let arguments = ["-", "-e", "missing = isnull(name)", "-e", "n = coalesce(n, 0) % 4"];
    let (status, output, message) = pipe(&folder(), &arguments, b"name,n\nAda,NA\n,7\n");
    assert_eq!((status, &output[..]), (0, &b"name,n,missing\nAda,0,false\n,3,true\n"[..]), "{message}");
}

#[test]
fn an_overflow_names_its_row_in_the_file_and_leaves_the_output_as_it_was() {
    let folder = folder();
    // Long enough to be read in several pieces.
    let rows = format!("a,b\n{}5000000000,5000000000\n", "1000000000,1000000000\n".repeat(300_000));
    fs::write(folder.path().join("long.csv"), rows).unwrap();
    for (expression, output) in [("c = a * b", "in.csv"), ("c = a * b", "new.arrow"), ("c = max(a * b)", "in.csv")] {
        let (status, _, message) = run(&folder, &["long.csv", "-e", expression, "-o", output]);
        assert_eq!(status, 1);
        assert!(message.starts_with("error: column `c`: `a * b` fails in row 300001 (index 300000): "), "{message}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("in.csv")).unwrap(), INPUT);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn every_format_goes_through_a_pipe() {
    let folder = folder();
    for format in ["tsv", "parquet", "arrow", "arrows"] {
        let (_, converted, _) = pipe(&folder, &["-", "--output-format", format], b"a\n1\n3\n");
        assert_eq!(
            pipe(&folder, &["-", "-e", "b = a / max(a) > 0.5", "-o", "-"], &converted).1,
            b"a,b\n1,false\n3,true\n"
        );
    }
}

#[test]
fn each_flag_for_csv_takes_effect() {
    for (input, flags, expected) in [
        (&b"a:b\n1:2\n"[..], "--delimiter :", "a,b,c\n1,2,1\n"),
        (b"a\tb;d\n1\t2;3\n", "--delimiter tab", "a,b;d,c\n1,2;3,1\n"),
        (b"a;b\n1,234;x\n", "--decimal ,", "a,b,c\n1.234,x,1.234\n"),
        (b"a,b\n1,\xe4\n", "--encoding windows-1251", "a,b,c\n1,д,1\n"),
        (b"x,y\na,b\nkg,m\n1,2\nend,3\n", "--skip-rows 1 --skip-after-header 1 --skip-footer 1", "a,b,c\n1,2,1\n"),
        (
            b"a,b\n-9,\"\n,\n-,x\n",
            "--null -9 --null - --no-quotes --keep-empty-rows",
            "a,b,c\n-9,\"\"\"\",\n,,\n-,x,\n",
        ),
        (b"1\n", "--no-header -e a=column_1", "column_1,a,c\n1,1,1\n"),
        (b"a;b\n0,5;1,2\n", "--text b", "a,b,c\n0.5,\"1,2\",0.5\n"),
        (b"a,b\n1,=1\n", "--verbatim", "a,b,c\n1,=1,1\n"),
        (b"a;b\n1;2,5\n", "--output-decimal .", "a,b,c\n1,2.5,1\n"),
        (b"a,b\n-0.5,=1\n", "--for-spreadsheet --output-delimiter ; --output-decimal ,", "a;b;c\n-0,5;'=1;-0,5\n"),
    ] {
        let arguments: Vec<_> = ["-"].into_iter().chain(flags.split(' ')).chain(["-e", "c = a"]).collect();
        assert_eq!(pipe(&folder(), &arguments, input), (0, expected.into(), String::new()), "{flags}");
    }
}

#[test]
fn the_flag_that_an_error_names_settles_it() {
    for (input, flags, expected) in [
        (&b"k,a\nx,10\ny,30\nTotal,40\n"[..], "--skip-footer 1", "k,a,c\nx,10,10\ny,30,30\n"),
        (b"k,a\nx,10\nTotal,40\n", "--skip-footer 0", "k,a,c\nx,10,10\nTotal,40,40\n"),
        (b"k,a\nZo\xeb,1\n", "--encoding windows-1252", "k,a,c\nZoë,1,1\n"),
        (b"a,k\n7,\"7\\\" tv\"\n", "--escape backslash", "a,k,c\n7,\"7\"\" tv\",7\n"),
        (b"a\tk\n1\t\"x\n2\t5\"\n", "--no-quotes", "a,k,c\n1,\"\"\"x\",1\n2,\"5\"\"\",2\n"),
        (b"a\tk\n1\t\"x\n2\t5\"\n", "--escape quote", "a,k,c\n1,\"x\n2\t5\",1\n"),
        (b"a\tk\nr\t1\t\n", "--row-names true", ",a,k,c\nr,1,,1\n"),
        (b"k\ta\nr\t1\t\n", "--row-names false", "k,a,c\nr,1,1\n"),
        (b"a,k\n1,x\n2\n", "--pad-short-rows", "a,k,c\n1,x,1\n2,,2\n"),
        (b"a\n100000000000000000000\n", "--float a", "a,c\n100000000000000000000,1e+20\n"),
        (b"a;k\n1,234;x\n", "--decimal ,", "a,k,c\n1.234,x,1.234\n"),
        (b"a,\n1,x\n2,y\n", "--skip-rows 0", "a,,c\n1,x,1\n2,y,2\n"),
    ] {
        let (status, stdout, stderr) = pipe(&folder(), &["-", "-e", "c = a"], input);
        assert!(status == 1 && stdout.is_empty() && stderr.replace(['\'', '"'], "").contains(flags), "{stderr}");
        let arguments: Vec<_> = ["-", "-e", "c = a"].into_iter().chain(flags.split_whitespace()).collect();
        assert_eq!(pipe(&folder(), &arguments, input), (0, expected.into(), String::new()), "{flags}");
    }
}

#[test]
fn a_failure_says_why_and_leaves_the_output_as_it_was() {
    let folder = folder();
    fs::write(folder.path().join("bad.csv"), "Title\na,b\n1,2\nmany,3\n").unwrap();
    fs::write(folder.path().join("text.parquet"), INPUT).unwrap();
    for (arguments, status, said) in [
        (&["in.csv", "-e", "c = idd"][..], 1, "did you mean `id`?"),
        (&["in.csv", "-e", "c = id == \"007\""], 1, "text cannot be compared"),
        (&["in.csv", "-e", "a + b"], 1, "NAME = "),
        (&["bad.csv", "-e", "c = a"], 1, "cannot read bad.csv: column `a`: \"many\" in row 2 (line 4) is not a number"),
        (&["bad.csv", "-e", "c = a"], 1, "warning: bad.csv: line 2 is taken as the header"),
        (&["missing.csv"], 1, "cannot read missing.csv"),
        (&["."], 1, "it is a folder"),
        (&["in.csv", "--output-delimiter", ";"], 1, "write another file"),
        (&["text.parquet"], 1, "neither a Parquet nor an Arrow file"),
        (&["in.csv", "--delimiter", "ab"], 2, "one character"),
        (&["in.csv", "--decimal", ";"], 2, "write . or ,"),
        (&["in.csv", "--output-format", "parquet", "--for-spreadsheet"], 2, "for CSV and TSV output"),
        (&[], 2, "<IN>"),
    ] {
        let (actual, stdout, stderr) = run(&folder, &[arguments, &["-o", "in.csv"]].concat());
        assert!((actual, &*stdout) == (status, "") && stderr.contains(said), "{arguments:?}: {actual}, {stderr}");
        assert_eq!(fs::read_to_string(folder.path().join("in.csv")).unwrap(), INPUT);
    }
    let (status, _, stderr) = run(&folder, &["in.csv", "-o", "out.xlsx"]);
    assert!(status == 1 && stderr.contains(".parquet"), "{stderr}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn timings_name_the_backend_and_the_phases() {
    let (_, stdout, stderr) = run(&folder(), &["in.csv", "-e", EXPRESSION, "--timings", "--memory-limit", "16MiB"]);
    assert!(stdout == RESULT && stderr.starts_with("backend  cpu"), "{stderr}");
    for phase in ["read", "convert", "compute", "write", "total"] {
        assert!(stderr.lines().any(|line| line.starts_with(phase) && !line.ends_with(" 0.000 ms")), "{stderr}");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = folder();
    let rows = (0..40_000_u64).map(|row| format!("{}\n", row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16));
    fs::write(folder.path().join("long.csv"), format!("a\n{}", rows.collect::<String>())).unwrap();
    for format in ["csv", "parquet", "arrow"] {
        let mut child = command(&folder, &["long.csv", "-e", "b = a + 1", "--output-format", format]).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), String::new()),
            "{format}"
        );
    }
}
