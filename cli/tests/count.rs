//! `twinpath count`, from end to end.

use std::fs;
use std::io::Write;
use std::process::Command;

use flate2::write::GzEncoder;
use tempfile::TempDir;

/// Runs in a folder that holds `files`, with the one named `stdin` as standard input. `line` is split at spaces.
fn run(files: &[(&str, &[u8])], line: &str) -> (i32, String, String) {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in [("stdin", &[][..])].iter().chain(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinpath"));
    command.current_dir(&folder).arg("count").args(line.split(' ')).env_remove("TWINPATH_BACKEND");
    let output = command.stdin(fs::File::open(folder.path().join("stdin")).unwrap()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[track_caller]
fn assert_prints(files: &[(&str, &[u8])], line: &str, expected: &str) {
    assert_eq!(run(files, line), (0, expected.into(), String::new()), "{line}");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 0).unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn the_flags_choose_the_rule_and_the_output() {
    let text = [("stdin", &b"Cat cat, cat don't x-ray"[..])];
    for (line, expected) in [
        ("-k dog,cat,,dog -k Cat", "dog\t0\ncat\t3\nCat\t3\n"),
        ("-k cat --case-sensitive - --chunk-size 1 --streams 4", "cat\t2\n"),
        ("-k cat,don't --split whitespace", "cat\t2\ndon't\t1\n"),
        ("-k don't,x-ray,x --word-chars -'", "don't\t1\nx-ray\t1\nx\t0\n"),
        ("-k cat,do --width 3", "cat\t2\ndo\t1\n"),
        ("-k x,cat --json", "{\n  \"x\": 1,\n  \"cat\": 3\n}\n"),
        ("-k cat,x,猫 --chart", &format!("cat  3  {}\nx    1  {}▍\n猫   0\n", "█".repeat(40), "█".repeat(13))),
    ] {
        assert_prints(&text, line, expected);
    }
    assert_prints(&[], "-k cat", "cat\t0\n");
}

#[test]
fn files_are_read_as_people_save_them() {
    let (text, list) = ("\u{feff}Café dog\r\ncafé\r\ndog", "\u{feff}café\r\n\r\n  dog\t\r\ncafé\rdog");
    let savers: [fn(&str) -> Vec<u8>; 6] = [
        |text| zstd(text.as_bytes()),
        |text| text.into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| gzip(&utf16(text, u16::to_le_bytes)),
        |text| [gzip(&text.as_bytes()[..7]), gzip(&text.as_bytes()[7..])].concat(),
    ];
    for save in savers {
        for flags in ["", " --encoding latin1", " --split whitespace --chunk-size 1"] {
            let files = [("text", &save(text)[..]), ("list", &save(list))];
            assert_prints(&files, &format!("-f list text{flags}"), "café\t2\ndog\t2\n");
        }
    }
    assert_prints(&[("stdin", b"CAF\xc9"), ("list", b"caf\xe9")], "-f list --encoding latin1", "café\t1\n");
    let unmarked = utf16("кот", u16::to_le_bytes);
    assert_prints(&[("stdin", &unmarked), ("list", &unmarked)], "-f list --encoding utf-16le", "кот\t1\n");
}

#[test]
fn the_end_of_a_file_ends_a_word() {
    let files = [("in/a", &b"cat"[..]), ("in/b", b""), ("in/deep/.c", b"s cat"), ("d", &gzip(b"s")), ("stdin", b"cat")];
    assert_prints(&files, "-k cat,cats,s in d -", "cat\t3\ncats\t0\ns\t2\n");
}

#[test]
fn threads_share_large_files() {
    let lines = format!("cat {} dog\n", "x".repeat(1000)).repeat(9000);
    let slots = b"cat\0\0\0dogdog".repeat(800_000);
    let files = [
        ("text/plain", &["\u{feff}", &lines, "cat"].concat().into_bytes()[..]),
        ("text/one-line", &lines.replace('\n', " ").into_bytes()),
        ("text/wide", &utf16(&format!("\u{feff}{}", &lines[..lines.len() / 2]), u16::to_le_bytes)),
        ("text/small.gz", &gzip(b"dog")),
        ("slots", &slots),
    ];
    assert_prints(&files, "-k cat,dog text --threads 3", "cat\t22501\ndog\t22501\n");
    assert_prints(&files, "-k cat,dog,dogdog slots --width 6 --threads 3", "cat\t800000\ndog\t0\ndogdog\t800000\n");
    let (status, _, message) = run(&files, "-k cat slots --width 7 --threads 3");
    assert!(status == 1 && message.contains("its 9600000 bytes: 4 are left over"), "{message}");
}

#[track_caller]
fn assert_stops(files: &[(&str, &[u8])], line: &str, parts: &[&str]) {
    let (status, stdout, stderr) = run(files, line);
    assert!(status == 1 && stdout.is_empty() && parts.iter().all(|part| stderr.contains(part)), "{line}: {stderr}");
}

#[test]
fn what_is_not_text_stops_the_count_and_the_advice_works() {
    let files = [
        ("good", "café".as_bytes()),
        ("latin", b"cat\ncaf\xe9 cat\x80cat"),
        ("wide", &utf16("cat cat", u16::to_le_bytes)),
        ("nul", b"cat\0cat"),
        ("cut", b"cat \xe2\x80"),
        ("slots", b"cat\0caf\xe9"),
    ];
    for (name, place) in [("latin", "line 2"), ("wide", "line 1"), ("nul", "line 1"), ("cut", "line 1")] {
        let cause = format!("cannot read {name}: {place} is not text in UTF-8; name its encoding with --encoding,");
        assert_stops(&files, &format!("-k cat good {name}"), &[&cause, "--encoding utf-8"]);
    }
    assert_stops(&files, "-k cat wide --encoding latin1", &["is not text in windows-1252"]);
    assert_stops(&files, "-k cat latin --encoding euc-kr", &["line 2 is not text in EUC-KR"]);
    assert_stops(&files, "-k cat nul --encoding utf-16le", &["is not text in UTF-16LE"]);
    assert_stops(&files, "-k cat slots --width 4", &["check the width", "--encoding utf-8"]);
    assert_stops(&files, "-k c good --width 1", &["crosses the end of a slot", "--encoding utf-8"]);
    for (line, expected) in [
        ("-k café latin --encoding latin1", "café\t1\n"),
        ("-k cat wide --encoding utf-16le", "cat\t2\n"),
        ("-k cat latin nul cut --encoding utf-8", "cat\t6\n"),
        ("-k cat latin nul cut --encoding utf-8 --split whitespace", "cat\t6\n"),
        ("-k cat,caf slots --width 4 --encoding utf-8", "cat\t1\ncaf\t1\n"),
    ] {
        assert_prints(&files, line, expected);
    }
    // A replacement character that the file really holds is text.
    assert_prints(&[("stdin", &utf16("\u{feff}cat \u{fffd} cat", u16::to_be_bytes))], "-k cat", "cat\t2\n");
}

#[test]
fn a_phrase_crosses_lines_and_the_pieces_of_a_file_but_not_its_end() {
    let list = ("list", &b"New York\nyork new york\n"[..]);
    assert_prints(
        &[list, ("a", b"New\r\n York new"), ("b", b"york")],
        "-f list a b",
        "New York\t1\nyork new york\t0\n",
    );
    // Two pieces. Wherever they meet, both phrases lie across it.
    let text = format!("new{0}\n\x1b[1myork{0}\n", " ".repeat(200)).repeat(21_000);
    for flow in ["--threads 1", "--threads 2", "--threads 2 --chunk-size 100KiB"] {
        let expected = "New York\t21000\nyork new york\t20999\n";
        assert_prints(&[list, ("a", text.as_bytes())], &format!("-f list a {flow}"), expected);
    }
}

#[test]
fn a_fault_is_found_in_any_piece_of_a_large_file() {
    let text = [format!("{}\n", "x".repeat(999)).repeat(9000).as_bytes(), b"caf\xe9"].concat();
    for threads in [1, 2] {
        assert_stops(
            &[("a", &text)],
            &format!("-k cat a --threads {threads}"),
            &["a: the part near byte ", "--encoding"],
        );
    }
}

#[test]
fn packed_files_are_read_whole_or_refused() {
    let (packed, skipped_frame) = (zstd(b"cat "), b"\x50\x2a\x4d\x18\x01\0\0\0x");
    assert_prints(&[("stdin", &[&skipped_frame[..], &packed, &packed].concat())], "-k cat", "cat\t2\n");
    assert_prints(&[("stdin", &[gzip(b"cat"), vec![0; 500]].concat())], "-k cat", "cat\t1\n");
    for (bytes, cause) in [
        (&packed[..packed.len() - 1], "incomplete"),
        (&[&gzip(b"cat")[..], b"and a plain cat"].concat(), "the gzip data is damaged"),
        (b"\xfd7zXZ\0\0\x04", "it is xz"),
        (b"BZh91AY&SY", "it is bzip2"),
        (b"PK\x03\x04cat", "it is a zip archive"),
    ] {
        for flags in ["", " --encoding utf-8", " --encoding latin1"] {
            assert_stops(&[("a", bytes)], &format!("-k cat a{flags}"), &["cannot read a: ", cause]);
        }
    }
}

#[test]
fn a_list_is_never_garbled_by_the_texts_encoding() {
    for (list, text, encoding) in [("café", &b"caf\xe9"[..], "latin1"), ("cats", b"c\0a\0t\0s\0", "utf-16le")] {
        let (files, line) = ([("stdin", text), ("list", list.as_bytes())], format!("-f list --encoding {encoding}"));
        assert_stops(&files, &line, &["it reads as UTF-8", "--list-encoding utf-8"]);
        assert_prints(&files, &format!("{line} --list-encoding utf-8"), &format!("{list}\t1\n"));
    }
    assert_prints(&[("stdin", "café".as_bytes()), ("list", b"caf\xe9")], "-f list --list-encoding latin1", "café\t1\n");
    assert_stops(&[("list", b"caf\xe9")], "-f list --encoding utf-8", &["line 1 is not text"]);
}

#[cfg(unix)]
#[test]
fn links_in_a_folder_are_followed_unless_they_lead_back() {
    let root = TempDir::new().unwrap();
    let at = |name: &str| root.path().join(name);
    ["in", "far", "empty"].into_iter().for_each(|name| fs::create_dir(at(name)).unwrap());
    for (name, word) in [("one", "a"), ("far/two", "b"), ("in/three", "c")] {
        fs::write(at(name), word).unwrap();
    }
    let link = |name, target| std::os::unix::fs::symlink(target, at(name)).unwrap();
    for (name, target) in
        [("in/1", "../one"), ("in/2", "../far"), ("in/latest", "three"), ("in/loop", "."), ("in/up", "..")]
    {
        link(name, target);
    }
    let line = |folder| format!("-k a,b,c {}", at(folder).display());
    assert_prints(&[], &line("in"), "a\t1\nb\t1\nc\t1\n");
    assert_stops(&[], &line("empty"), &["holds no files"]);
    link("in/broken", "gone");
    assert_stops(&[], &line("in"), &["in/broken: No such file"]);
}

#[test]
fn bad_input_is_named_and_prints_no_counts() {
    let cut = gzip(&b"cat ".repeat(1000));
    let files = [
        ("a", &b"cat\0ca"[..]),
        ("blank", b" \n"),
        ("latin", b"a\n\xe9"),
        ("cut", &cut[..30]),
        ("wide", b"\xff\xfe\0\0"),
    ];
    for (line, expected, part) in [
        ("-k cat a gone", 1, "cannot read gone: "),
        ("-f gone a", 1, "cannot read gone: "),
        ("-f blank a", 1, "the list of keywords is empty"),
        ("-f latin a", 1, "cannot read latin: line 2 is not text in UTF-8; name its encoding with --encoding"),
        ("-k cat a --width 3 --encoding latin1", 2, "slots are always UTF-8"),
        ("-k cat a a --width 4", 1, "cannot read a: slots of 4 bytes do not divide its 6 bytes"),
        ("-k cat cut", 1, "cannot read cut: "),
        ("-k cat wide", 1, "it is UTF-32"),
        ("a", 2, "--keywords"),
        ("-f -", 2, "standard input cannot give both"),
        ("-k cat --encoding klingon", 2, "`klingon` is no known encoding"),
        ("-k cat --streams 0", 2, "--streams"),
        ("-k cat --chunk-size 0", 2, "--chunk-size"),
        ("-k cat --width 0", 2, "--width"),
    ] {
        let (status, stdout, stderr) = run(&files, line);
        assert!(status == expected && stdout.is_empty() && stderr.contains(part), "{line}: {status}, {stderr}");
    }
}
