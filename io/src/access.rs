//! Giving a file the access rights of the one that it replaces.

use std::fs::File;
use std::io;

pub(crate) fn carry_over(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only a member may give it to a group. Otherwise it stays the writer's.
        let group = Some(metadata.gid());
        let _ = fchown(new, Some(metadata.uid()), group).or_else(|_| fchown(new, None, group));
        let group_matters = metadata.mode() >> 3 & 7 != metadata.mode() & 7;
        if group_matters && new.metadata()?.gid() != metadata.gid() {
            let message = "its group is not one of yours, so replacing it would change who has access; remove it \
                           first, or write another file";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
    }
    #[cfg(target_os = "linux")]
    copy_attributes(old, new)?;
    // Some file systems give all files the same permissions, and refuse any call to set them.
    if new.metadata()?.permissions() == metadata.permissions() {
        return Ok(());
    }
    new.set_permissions(metadata.permissions())
}

/// ACLs are among the extended attributes.
#[cfg(target_os = "linux")]
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    /// Linux's limit on a list of names, and on a value.
    const MOST_BYTES: usize = 64 << 10;
    let (mut names, mut value) = (vec![0; MOST_BYTES], vec![0; MOST_BYTES]);
    let len = match flistxattr(old, &mut names[..]) {
        Err(Errno::NOTSUP) => return Ok(()),
        listed => listed?,
    };
    // The folder may have handed one down that the old file lacks.
    match fremovexattr(new, "system.posix_acl_access") {
        Err(Errno::NODATA | Errno::NOTSUP) => {}
        removed => removed?,
    }
    for name in names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|len| fsetxattr(new, name, &value[..len], XattrFlags::empty()));
        // Others, such as a security label, may be the system's alone to set.
        if let Err(error) = copied
            && name.starts_with(b"system.")
        {
            return Err(io::Error::other(format!("its ACL cannot be kept ({error}); remove the file first")));
        }
    }
    Ok(())
}
