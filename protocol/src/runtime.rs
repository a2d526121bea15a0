//! Where sessions and their sockets are found.

use std::{
    env, fs, io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{
            fs::{DirBuilderExt, MetadataExt},
            net::UnixStream,
        },
    },
    path::PathBuf,
};

use rustix::process::Pid;

use crate::{Error, Result, bail};

/// The control socket's name in its session's folder.
pub const CONTROL_SOCKET: &str = "control";

const SHARES: &str = "shares";

/// The name of the session that is the human's own desktop.
pub const DESKTOP: &str = "desktop";

const MAX_NAME: usize = 64;

/// `what` is what it names: a session or a profile.
pub fn check_name(name: &str, what: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name.len() > MAX_NAME || !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(plain) {
        bail!(
            Usage,
            "{name:?} cannot name a {what}; use up to {MAX_NAME} letters, digits, '-', '_' and '.', \
             starting with a letter or a digit"
        );
    }
    Ok(())
}

/// For a session that is to run apps.
pub fn check_own_name(name: &str) -> Result<()> {
    if name == DESKTOP {
        bail!(
            Usage,
            "{DESKTOP:?} names the human's own desktop, where no app is started; give the session another name"
        );
    }
    check_name(name, "session")
}

/// The folder that an XDG variable names. The specification has us ignore a relative one.
pub fn xdg_folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Not in TMPDIR, which differs between shells that should find the same sessions.
pub fn fallback_folder() -> PathBuf {
    format!("/tmp/agentcomp-{}", rustix::process::geteuid().as_raw()).into()
}

/// The private folder that holds one folder for each session. It is made if need be.
pub fn folder() -> Result<PathBuf> {
    let uid = rustix::process::geteuid().as_raw();
    // In a container or after `su`, the variable often names a folder that is missing or another user's.
    let is_ours = |folder: &PathBuf| folder.metadata().is_ok_and(|found| found.uid() == uid);
    // A session then gives its programs one within the fallback, and they have to find it again.
    let path = match xdg_folder("XDG_RUNTIME_DIR")
        .filter(|folder| is_ours(folder) && !folder.starts_with(fallback_folder()))
    {
        Some(runtime) => runtime.join("agentcomp"),
        None => fallback_folder(),
    };
    let shown = path.display();
    match fs::DirBuilder::new().mode(0o700).create(&path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            bail!(Failed, "cannot make {shown}: {cause}; set XDG_RUNTIME_DIR to a folder of your own, or unset it")
        }
        _ => {}
    }
    let found = fs::symlink_metadata(&path).map_err(Error::cannot(format_args!("read {shown}")))?;
    if !found.is_dir() || found.uid() != uid || found.mode() & 0o077 != 0 {
        bail!(Failed, "{shown} is not a private folder of yours; remove it, or set XDG_RUNTIME_DIR to one that is");
    }
    Ok(path)
}

/// The folder of the session with this name, whether it runs or not.
pub fn session_folder(name: &str) -> Result<PathBuf> {
    check_name(name, "session")?;
    Ok(folder()?.join(name))
}

/// The names that have a session folder, in order.
pub fn session_names() -> Result<Vec<String>> {
    let entries = fs::read_dir(folder()?).map_err(Error::cannot("list the sessions"))?;
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| check_name(name, "session").is_ok()).collect();
    names.sort();
    Ok(names)
}

/// Notes a session's writable shares in its folder, where they can be read even if it is frozen.
pub fn note_shares(session: &std::path::Path, shares: &std::collections::BTreeSet<PathBuf>) -> Result<()> {
    let list = serde_json::to_vec(shares).map_err(Error::cannot("note the shares"))?;
    fs::write(session.join(SHARES), list).map_err(Error::cannot("note the shares"))
}

/// The writable shares of all sessions.
pub fn shares() -> Result<Vec<PathBuf>> {
    let root = folder()?;
    let of = |name: &String| serde_json::from_slice::<Vec<PathBuf>>(&fs::read(root.join(name).join(SHARES)).ok()?).ok();
    Ok(session_names()?.iter().filter_map(of).flatten().collect())
}

/// A path to a socket in an open folder. It fits a socket address however long the real one is.
pub fn socket_path(folder: BorrowedFd, name: &str) -> PathBuf {
    format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into()
}

/// The process at the other end, if our pid namespace has it.
pub fn process_behind(stream: &UnixStream) -> Option<Pid> {
    let (mut peer, mut length) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: both pointers are to live values, of the size that is stated. Rustix cannot hold a pid of 0.
    unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    Pid::from_raw(peer.pid)
}
