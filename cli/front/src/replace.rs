//! Writing one of the user's files as `cp` does, except that a write that fails leaves what was there.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Seek},
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
};

use rustix::{
    fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, fallocate, linkat, openat, renameat, unlinkat},
    io::Errno,
};

/// Gives a file in a folder the contents that `fill` writes. A new file gets `mode`, less the umask, and an old
/// one keeps its own. It follows no link, and only writes plain files.
pub fn replace(
    folder: &File,
    name: &OsStr,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let (flags, mode) = (
        OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC,
        Mode::from_raw_mode(mode),
    );
    let old = match openat(folder, name, flags, Mode::empty()).map(File::from) {
        Ok(old) if old.metadata()?.is_file() => Some(old),
        Err(Errno::NOENT) => None,
        Ok(_) | Err(Errno::LOOP | Errno::NXIO) => return Err(io::Error::other("it is a link or a special file")),
        Err(cause) => return Err(cause.into()),
    };
    // The draft has no name, so not even a kill leaves it behind. Not every folder can hold such a file.
    let draft_in =
        |folder: &File| openat(folder, ".", OFlags::RDWR | OFlags::TMPFILE | OFlags::CLOEXEC, mode).map(File::from);
    let (mut draft, is_beside) = match draft_in(folder) {
        Ok(draft) => (draft, true),
        Err(_) => (rustix::fs::memfd_create(c"agentcomp", rustix::fs::MemfdFlags::CLOEXEC)?.into(), false),
    };
    fill(&mut draft)?;
    let (found, own) = (old.as_ref().map(File::metadata).transpose()?, draft.metadata()?);
    // Another name or another owner would be lost with the old file.
    let is_like = |found: &fs::Metadata| found.nlink() == 1 && (found.uid(), found.gid()) == (own.uid(), own.gid());
    let source = format!("/proc/self/fd/{}", draft.as_raw_fd());
    let link = |name: &OsStr| linkat(CWD, &source, folder, name, AtFlags::SYMLINK_FOLLOW);
    match found {
        None if is_beside => Ok(link(name)?),
        Some(found) if is_beside && is_like(&found) => {
            let interim = format!(".agentcomp-{}", std::process::id());
            draft.set_permissions(fs::Permissions::from_mode(found.mode() & 0o777))?;
            link(interim.as_ref())?;
            Ok(renameat(folder, &interim, folder, name).inspect_err(|_| {
                let _ = unlinkat(folder, &interim, AtFlags::empty());
            })?)
        }
        _ => {
            let mut file = old.map_or_else(
                || openat(folder, name, flags | OFlags::CREATE | OFlags::EXCL, mode).map(File::from),
                Ok,
            )?;
            // A full disk shows here, before any old byte is lost.
            if fallocate(&file, FallocateFlags::KEEP_SIZE, 0, own.len()) == Err(Errno::NOSPC) {
                return Err(Errno::NOSPC.into());
            }
            draft.rewind()?;
            io::copy(&mut draft, &mut file).and_then(|length| file.set_len(length))
        }
    }
}
