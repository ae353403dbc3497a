//! A full disk or a kill in the middle of a write, for each kind of output.
//!
//! A limit on the size of files stands in for the disk. Past it a write fails, or by default the process dies on the spot.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use twinpath::io::write_array;

/// Each command, with the files that it writes.
const WRITERS: &[(&str, &[&str])] = &[
    ("eval a+1 a=in.npy -o out.npy", &["out.npy"]),
    ("eval a+1 a=in.npy -o in.npy", &["in.npy"]),
    ("eval a a=in.npy -o out.nrrd", &["out.nrrd"]),
    ("eval a a=in.npy -o out.nrrd --nrrd-encoding gzip", &["out.nrrd"]),
    ("eval a a=in.npy -o out.nrrd --nrrd-encoding text", &["out.nrrd"]),
    ("eval a a=in.npy -o out.nhdr", &["out.nhdr", "out.raw"]),
    ("eval a a=in.npy -o out.nhdr --nrrd-encoding gzip", &["out.nhdr", "out.raw.gz"]),
    ("eval a a=in.npy -o out.nhdr --nrrd-encoding text", &["out.nhdr", "out.txt"]),
    ("eval a a=in.npy -o out.nii", &["out.nii"]),
    ("eval a a=in.npy -o out.nii.gz", &["out.nii.gz"]),
    ("matvec in.npy row.npy -o out.npy", &["out.npy"]),
    ("volume gaussian in.npy --sigma 1 -o out.nrrd", &["out.nrrd"]),
    ("volume lowpass in.npy --cutoff 0.2 -o out.nii", &["out.nii"]),
    ("volume slice in.npy -o out.png", &["out.png"]),
    ("table in.csv -e b=a/3 -o out.csv", &["out.csv"]),
    ("table in.csv -e b=a/3 -o out.parquet", &["out.parquet"]),
    ("table in.csv -e b=a/3 -o out.arrow", &["out.arrow"]),
    ("table in.csv -e b=a/3 -o out.arrows", &["out.arrows"]),
];

fn folder(side: usize) -> TempDir {
    let (cpu, folder) = (twinpath::cpu(), tempfile::tempdir().unwrap());
    write_array(folder.path().join("in.npy"), cpu.uniform((side, side), 0.0_f32..1.0, 1).unwrap()).unwrap();
    write_array(folder.path().join("row.npy"), cpu.uniform(side, 0.0_f32..1.0, 2).unwrap()).unwrap();
    let rows: String = (0..side).map(|row| format!("{row}\n")).collect();
    fs::write(folder.path().join("in.csv"), format!("a\n{rows}")).unwrap();
    folder
}

/// What a file holds before it is replaced. A data file may be replaced only if the old header names it.
fn old(outputs: &[&str]) -> String {
    format!("NRRD0004\ndata file: {}\n", outputs[outputs.len() - 1])
}

fn twinpath(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinpath"));
    command.current_dir(folder).args(line.split(' ')).env("TWINPATH_BACKEND", "cpu").stdin(Stdio::null());
    command
}

fn limited(mut command: Command, bytes: u64, on_excess: libc::sighandler_t) -> Command {
    let limit = move || {
        // SAFETY: these calls are allowed between fork and exec, and the pointers are valid.
        unsafe {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(libc::SIGXFSZ, on_excess);
        }
        Ok(())
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(limit) };
    command
}

fn contents(folder: &TempDir) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

/// Where a file system has no nameless files, a killed process leaves its temporary one.
fn contents_after_a_kill(folder: &TempDir) -> BTreeMap<OsString, Vec<u8>> {
    if OpenOptions::new().write(true).custom_flags(libc::O_TMPFILE).open(folder).is_err() {
        let left = contents(folder).into_keys().filter(|name| name.to_string_lossy().starts_with(".twinpath-"));
        left.for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());
    }
    contents(folder)
}

#[test]
fn a_full_disk_or_death_at_any_point_changes_nothing() {
    for (line, outputs) in WRITERS {
        let folder = folder(64);
        assert!(twinpath(&folder, line).status().unwrap().success(), "{line}");
        let paths = outputs.iter().map(|name| folder.path().join(name));
        let size = paths.clone().map(|path| fs::metadata(path).unwrap().len()).max().unwrap();
        for (bytes, has_old_files) in [(0, true), (size / 2, true), (size - 1, true), (size / 2, false)] {
            for path in paths.clone().filter(|path| !path.ends_with("in.npy")) {
                if has_old_files { fs::write(path, old(outputs)) } else { fs::remove_file(path) }.unwrap();
            }
            let (before, case) = (contents(&folder), format!("{line}, at {bytes} of {size} bytes"));
            let full = limited(twinpath(&folder, line), bytes, libc::SIG_IGN).output().unwrap();
            let message = String::from_utf8(full.stderr).unwrap();
            let is_explained = message.starts_with(&format!("error: cannot write {}", outputs[0]));
            assert!(
                full.status.code() == Some(1) && is_explained && message.contains("too large"),
                "{case}: {message}"
            );
            assert!(contents(&folder) == before, "{case}");

            let dead = limited(twinpath(&folder, line), bytes, libc::SIG_DFL).status().unwrap();
            assert_eq!(dead.signal(), Some(libc::SIGXFSZ), "{case}");
            assert!(contents_after_a_kill(&folder) == before, "{case}");
        }
    }
}

/// Makes every wait for the disk fail, as a disk does that has lost the data.
fn with_failing_disk(mut command: Command) -> Command {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        // The number of the system call.
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_fsync as u32, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::EIO as u32, 0),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: these calls are allowed between fork and exec, and the program outlives them.
        let is_installed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, u64::from(libc::SECCOMP_MODE_FILTER), &raw const program) == 0
        };
        if is_installed { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(install) };
    command
}

#[test]
fn an_old_file_stays_until_the_new_one_is_on_the_disk() {
    for (line, _) in WRITERS {
        let folder = folder(4);
        assert!(twinpath(&folder, line).status().unwrap().success(), "{line}");
        write_array(folder.path().join("in.npy"), twinpath::cpu().full((4, 4), 7.0_f32).unwrap()).unwrap();
        fs::write(folder.path().join("in.csv"), "a\n7\n").unwrap();
        let before = contents(&folder);
        let output = with_failing_disk(twinpath(&folder, line)).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.contains("(os error 5)"), "{line}: {message}");
        assert!(contents(&folder) == before, "{line}");
    }
}

/// Whether a process has put more than a header into a file that has no name yet, or only a temporary one.
fn is_writing(process: u32) -> bool {
    let is_output = |entry: fs::DirEntry| {
        let is_temporary = fs::read_link(entry.path()).is_ok_and(|name| name.to_string_lossy().contains(".twinpath-"));
        fs::metadata(entry.path()).is_ok_and(|file| file.len() > 1000 && (is_temporary || file.nlink() == 0))
    };
    fs::read_dir(format!("/proc/{process}/fd")).is_ok_and(|entries| entries.flatten().any(is_output))
}

/// Only text takes long enough to be caught at it.
#[test]
fn a_kill_in_the_middle_changes_nothing() {
    for (line, outputs) in WRITERS.iter().filter(|(line, _)| line.ends_with("text")) {
        let folder = folder(1500);
        let is_caught = |_| {
            outputs.iter().for_each(|name| fs::write(folder.path().join(name), old(outputs)).unwrap());
            let (before, mut child) = (contents(&folder), twinpath(&folder, line).spawn().unwrap());
            while !is_writing(child.id()) {
                if child.try_wait().unwrap().is_some() {
                    return false;
                }
            }
            child.kill().unwrap();
            let was_killed = child.wait().unwrap().signal() == Some(libc::SIGKILL);
            assert!(!was_killed || contents_after_a_kill(&folder) == before, "{line}");
            was_killed
        };
        assert!((0..10).any(is_caught), "{line} always ended before it could be killed");
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let folder = folder(4);
    for line in [
        "devices",
        "devices --json",
        "stats in.npy",
        "eval a a=in.npy",
        "eval a a=in.npy -o /dev/stdout",
        "matvec in.npy row.npy",
        "count -k cat",
        "table in.csv -e b=a/3",
        "table in.csv -e b=a/3 --output-format parquet",
        "table in.csv -e b=a/3 --output-format arrow",
        "volume slice in.npy -o /dev/stdout",
    ] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = twinpath(&folder, line).stdout(full).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.contains("No space left"), "{line}: {message}");
    }
}
