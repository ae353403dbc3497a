//! The binary, from end to end.

use std::fs;
use std::io::Write;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use twinpath::io::write_array;

fn folder() -> TempDir {
    let (cpu, folder) = (twinpath::cpu(), tempfile::tempdir().unwrap());
    let path = |name| folder.path().join(name);
    write_array(path("a.npy"), cpu.upload(&[3.0_f32, 4.0]).unwrap()).unwrap();
    write_array(path("m.npy"), cpu.upload(&[[1_u8, 2, 3], [4, 5, 6]]).unwrap()).unwrap();
    write_array(path("odd.npy"), cpu.upload(&[1.0, f64::NAN, f64::INFINITY]).unwrap()).unwrap();
    fs::write(path("cut.npy"), &fs::read(path("a.npy")).unwrap()[..130]).unwrap();
    folder
}

/// `line` is split at spaces.
fn twinpath(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinpath"));
    command.current_dir(folder).args(line.split(' ')).env_remove("TWINPATH_BACKEND").env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn finish(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn printed(folder: &TempDir, line: &str) -> String {
    let (status, stdout, stderr) = finish(&mut twinpath(folder, line));
    assert_eq!(status, 0, "{line}: {stderr}");
    stdout
}

#[test]
fn results_are_printed_or_written_over_an_input() {
    let folder = folder();
    for (line, expected) in [
        ("eval sqrt(sum(a*b)) a=a.npy b=a.npy", "5.0\n"),
        ("--threads 1 eval -a a=a.npy --backend cpu", "[-3.0, -4.0]\n"),
        ("eval --memory-limit 1MiB -2**2", "-4\n"),
        ("matvec m.npy a.npy --transpose", "[19.0, 26.0, 33.0]\n"),
        ("eval -o a.npy -h*2 h=a.npy", ""),
        ("eval --a a=a.npy", "[-6.0, -8.0]\n"),
    ] {
        assert_eq!(printed(&folder, line), expected, "{line}");
    }
}

#[test]
fn stats_and_devices_give_valid_json() {
    let folder = folder();
    let parsed = |line| serde_json::from_str::<Value>(&printed(&folder, line)).unwrap();
    let stats = parsed("stats odd.npy --json");
    let figures = ["shape", "dtype", "count", "nan", "min", "max", "std"].map(|key| &stats[key]);
    assert_eq!(json!(figures), json!([[3], "f64", 2, 1, 1.0, "Infinity", null]));
    assert!(printed(&folder, "stats m.npy").contains("max    6\nmean   3.5\n"));
    let devices = parsed("devices --json --threads 3");
    assert_eq!(devices["devices"][0]["threads"], 3);
    assert!(devices["cuda_error"].is_string());
}

#[test]
fn selftest_and_timings_keep_notes_off_standard_output() {
    let family = twinpath::conformance::families()[0].name();
    let (status, stdout, stderr) = finish(&mut twinpath(&folder(), &format!("selftest {family} --timings")));
    assert!(status == 0 && stdout.starts_with(family) && stdout.contains("ok, "), "{stdout}{stderr}");
    assert!(["no usable GPU", "backend  cpu", "\ncompute", "\ntotal"].iter().all(|part| stderr.contains(part)));
}

#[test]
fn bad_input_names_its_cause_and_touches_nothing() {
    let folder = folder();
    let before = fs::read(folder.path().join("a.npy")).unwrap();
    for (line, expected, cause) in [
        ("eval a+m a=a.npy m=m.npy -o a.npy", 1, "do not broadcast"),
        ("eval a a=cut.npy -o new.npy", 1, "cut off"),
        ("eval aa a=a.npy -o new.npy", 1, "did you mean `a`"),
        ("eval a a=a.npy -o new.txt", 1, ".npy"),
        ("eval a a=a.npy -o no/new.npy", 1, "does not exist"),
        ("eval a a=a.npy -o a.npy --backend cuda", 1, "error: "),
        ("matvec m.npy a.npy -o a.npy", 1, "needs 3 elements, not 2"),
        ("stats missing.npy", 1, "missing.npy"),
        ("stats a.npy --memory-limit 4", 1, "memory limit"),
        ("stats a.npy --memory-limit lots", 2, "512MiB"),
        ("stats a.npy --threads 0", 2, "--threads"),
        ("stats a.npy --backend gpu", 2, "not a backend"),
        ("eval a a.npy", 2, "a=data.npy"),
        ("eval a a=a.npy a=m.npy", 2, "two inputs"),
        ("eval --timigs", 2, "no such flag"),
        ("selftest nothing", 2, "possible values"),
    ] {
        let (status, stdout, stderr) = finish(&mut twinpath(&folder, line));
        assert!(status == expected && stdout.is_empty() && stderr.contains(cause), "{line}: {status} {stderr}");
    }
    assert_eq!(fs::read(folder.path().join("a.npy")).unwrap(), before);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}

#[test]
fn the_flag_overrides_the_environment() {
    let status = |line| finish(twinpath(&folder(), line).env("TWINPATH_BACKEND", "abacus")).0;
    assert_eq!([status("eval 1"), status("eval 1 --backend cpu")], [2, 0]);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_it_quietly() {
    for line in ["stats a.npy", "eval a a=a.npy -o /dev/stdout"] {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(finish(twinpath(&folder(), line).stdout(writer)), (0, String::new(), String::new()));
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_and_its_header_is_not_trusted() {
    let folder = folder();
    let good = fs::read(folder.path().join("a.npy")).unwrap();
    let mut lying = good.clone();
    let shape = good.windows(4).position(|part| part == b"(2,)").unwrap();
    lying[shape..shape + 19].copy_from_slice(b"(999999999999999,)}");
    for (bytes, expected) in [(good, "7.0"), (lying, "but it holds 8")] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&bytes).unwrap();
        drop(writer);
        let (_, stdout, stderr) = finish(twinpath(&folder, "eval sum(a) a=/dev/stdin").stdin(reader));
        assert!(stdout.contains(expected) || stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn volumes_keep_their_geometry_and_their_bits_under_a_limit() {
    let folder = folder();
    let voxels: Vec<_> = (0..40 * 30 * 20_u32).map(|index| (index * index % 251) as u8).collect();
    let header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 20 30 40\nspacings: 0.5 1 2\nencoding: raw\n\n";
    fs::write(folder.path().join("v.nrrd"), [header.as_bytes(), &voxels].concat()).unwrap();
    for line in [
        "volume gaussian v.nrrd --sigma 1 --physical -o whole.nii.gz",
        "volume gaussian v.nrrd --sigma 0.5,1,2 --memory-limit 32KiB -o slabs.nhdr --nrrd-encoding text",
        "eval a-b a=whole.nii.gz b=slabs.nhdr -o difference.nrrd",
        "volume slice whole.nii.gz --axis x --window -5,300 -o x.png",
    ] {
        assert_eq!(finish(&mut twinpath(&folder, line)), (0, String::new(), String::new()), "{line}");
    }
    let stats: Value = serde_json::from_str(&printed(&folder, "stats difference.nrrd --json")).unwrap();
    let found = ["dtype", "spacing", "min", "max"].map(|key| stats[key].clone());
    assert_eq!(found, [json!("f32"), json!([2.0, 1.0, 0.5]), json!(0.0), json!(0.0)]);
    assert_eq!(fs::read(folder.path().join("x.png")).unwrap()[16..24], [0, 0, 0, 30, 0, 0, 0, 80]);

    printed(&folder, "eval 7 -o one.npy");
    for (line, status, part) in [
        ("volume gaussian one.npy --sigma 1 -o no.nrrd", 1, "it has no spatial axes"),
        ("volume gaussian v.nrrd --sigma -1 -o no.nrrd", 2, "sigma cannot be negative"),
        ("volume gaussian m.npy --sigma 1 --physical -o no.nrrd", 1, "m.npy has none"),
        ("volume gaussian v.nrrd --sigma 1 --memory-limit 1KiB -o no.nrrd", 1, "the least slab, 9 planes"),
        ("volume slice v.nrrd --index 40 -o no.png", 1, "has 40 planes along z"),
        ("volume slice v.nrrd -o no.nrrd", 1, "extension is .png"),
        ("eval a+b a=v.nrrd b=m.npy -o no.nrrd", 1, "40×30×20"),
    ] {
        let (found, _, stderr) = finish(&mut twinpath(&folder, line));
        assert!(found == status && stderr.contains(part), "{line}: {found}, {stderr}");
        assert!(!folder.path().join("no.nrrd").exists());
    }
}

#[test]
fn lowpass_and_highpass_part_two_waves() {
    let folder = folder();
    // A mean of 10, a wave of 0.25 cycles a voxel along x, and one of 0.5 along z.
    let header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4 1 2\nspacings: 0.5 1 2\nencoding: text\n\n";
    fs::write(folder.path().join("v.nrrd"), format!("{header}15 13 11 13 9 7 5 7\n")).unwrap();
    for (command, expected) in [
        ("lowpass", "[[[12.0, 10.0,  8.0, 10.0]],\n\n [[12.0, 10.0,  8.0, 10.0]]]\n"),
        ("highpass", "[[[ 3.0,  3.0,  3.0,  3.0]],\n\n [[-3.0, -3.0, -3.0, -3.0]]]\n"),
    ] {
        printed(&folder, &format!("volume {command} v.nrrd --cutoff 0.25 -o out.nii"));
        assert_eq!(printed(&folder, "eval a a=out.nii"), expected);
        let stats: Value = serde_json::from_str(&printed(&folder, "stats out.nii --json")).unwrap();
        assert_eq!([&stats["dtype"], &stats["spacing"]], [&json!("f32"), &json!([2.0, 1.0, 0.5])]);
    }
    for (cutoff, status, part) in [("-0.1", 2, "0 or more"), ("nan", 2, "finite"), ("20", 0, "above 0.866")] {
        let (found, _, stderr) =
            finish(&mut twinpath(&folder, &format!("volume lowpass v.nrrd --cutoff {cutoff} -o o.npy")));
        assert!(found == status && stderr.contains(part), "{cutoff}: {found}, {stderr}");
    }
}

#[cfg(feature = "cuda")]
#[test]
fn the_cache_is_shown_and_cleared_of_our_entries_alone() {
    let folder = folder();
    let run = |line, cache: &std::path::Path| finish(twinpath(&folder, line).env("TWINPATH_CACHE_DIR", cache));
    let (entry, shown) = (folder.path().join(format!("{:032x}.twinpath-kernel", 7)), folder.path().display());
    fs::write(&entry, "").unwrap();
    assert_eq!(run("cache path", folder.path()), (0, format!("{shown}\n"), String::new()));
    assert_eq!(run("cache clear", folder.path()), (0, format!("removed 1 kernel from {shown}\n"), String::new()));
    assert_eq!((entry.exists(), folder.path().read_dir().unwrap().count()), (false, 4));
    assert_eq!(run("cache clear", &folder.path().join("absent")).0, 0);
    assert_eq!((run("cache clear", &folder.path().join("a.npy")).0, run("cache", folder.path()).0), (1, 2));
}
