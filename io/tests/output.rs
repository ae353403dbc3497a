//! Files that appear whole or not at all.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;

use twinpath_io::OutputFile;

#[test]
fn only_a_commit_replaces_a_file_through_its_link_and_with_its_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    symlink("file", &link).unwrap();
    for (commits, content) in [(false, "old"), (true, "new")] {
        let mut output = OutputFile::create(&link).unwrap();
        output.write_all(b"new").unwrap();
        if commits {
            output.commit().unwrap()
        } else {
            drop(output)
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

/// As Linux stores it: the owner and the user 4321 may read and write, and the group and others nothing.
#[cfg(target_os = "linux")]
fn acl() -> Vec<u8> {
    let entries = [(1_u32, 6, u32::MAX), (2, 6, 4321), (4, 0, u32::MAX), (0x10, 6, u32::MAX), (0x20, 0, u32::MAX)];
    let words = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
    [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn a_replaced_file_neither_loses_an_acl_nor_gains_one() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const ACCESS: &str = "system.posix_acl_access";

    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (listed, plain) = (folder.path().join("listed"), folder.path().join("plain"));
    let replace = |file: &std::path::Path| {
        OutputFile::create(file).unwrap().commit().unwrap();
        let mut value = [0; 100];
        let acl = getxattr(file, ACCESS, &mut value[..]).ok().map(|len| value[..len].to_vec());
        (acl, fs::metadata(file).unwrap().permissions().mode() & 0o777)
    };
    for file in [&listed, &plain] {
        fs::write(file, "old").unwrap();
        fs::set_permissions(file, Permissions::from_mode(0o640)).unwrap();
    }
    match setxattr(&listed, ACCESS, &acl(), XattrFlags::empty()) {
        Err(rustix::io::Errno::NOTSUP) => return eprintln!("skipped: this file system has no ACLs"),
        result => result.unwrap(),
    }
    assert_eq!(replace(&listed), (Some(acl()), 0o660));
    setxattr(folder.path(), "system.posix_acl_default", &acl(), XattrFlags::empty()).unwrap();
    assert_eq!(replace(&plain), (None, 0o640));
}

#[test]
fn a_new_file_has_the_usual_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (usual, own) = (folder.path().join("usual"), folder.path().join("own"));
    fs::write(&usual, "").unwrap();
    OutputFile::create(&own).unwrap().commit().unwrap();
    assert_eq!(fs::metadata(own).unwrap().permissions(), fs::metadata(usual).unwrap().permissions());
}

#[test]
fn a_fifo_is_written_and_stays() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&fifo).unwrap());
        let mut output = OutputFile::create(&fifo).unwrap();
        output.write_all(b"data").unwrap();
        output.commit().unwrap();
        assert_eq!(reader.join().unwrap(), "data");
    });
    assert!(fs::metadata(&fifo).unwrap().file_type().is_fifo());
}
