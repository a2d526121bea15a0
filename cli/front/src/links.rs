//! Opening the user's files without following a link that an app has planted.

use std::{
    fs::{self, File},
    path::{Component, Path, PathBuf},
};

use agentcomp_protocol::{Error, ErrorKind, Result, bail, runtime};
use agentcomp_sandbox::{home, lent};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

const MAX_LINKS: usize = 40;

/// Where a path leads, and through which links.
pub struct Route {
    pub end: PathBuf,
    links: Vec<PathBuf>,
}

impl Route {
    pub fn to(path: &Path) -> Result<Self> {
        let whole = std::path::absolute(path).map_err(Error::cannot(format_args!("find {path:?}")))?;
        let parts =
            |path: &Path| path.components().rev().map(|part| PathBuf::from(part.as_os_str())).collect::<Vec<_>>();
        let (mut route, mut ahead) = (Self { end: PathBuf::new(), links: vec![] }, parts(&whole));
        while let Some(part) = ahead.pop() {
            match part.components().next() {
                Some(Component::ParentDir) => drop(route.end.pop()),
                Some(Component::CurDir) => {}
                _ => route.end.push(part),
            }
            if let Ok(target) = fs::read_link(&route.end) {
                if route.links.len() == MAX_LINKS {
                    bail!(Usage, "the links in {} go round in a circle", path.display());
                }
                route.links.push(route.end.clone());
                route.end.pop();
                ahead.extend(parts(&target));
            }
        }
        Ok(route)
    }

    /// Refuses a link where apps can write, and tells whether the route ends in such a place.
    pub fn check<'a>(&self, also: impl Iterator<Item = &'a PathBuf>) -> Result<bool> {
        if self.links.is_empty() && self.end.metadata().map_or(true, |found| found.is_file() || found.is_dir()) {
            return Ok(true);
        }
        let mut exposed: Vec<_> =
            also.cloned().chain(home::state_folder().ok().and_then(|state| state.canonicalize().ok())).collect();
        exposed.extend(runtime::shares()?);
        let is_exposed = |path: &PathBuf| exposed.iter().any(|folder| path.starts_with(folder));
        match self.links.iter().find(|link| is_exposed(link) || lent::may_be_planted(link)) {
            Some(link) => bail!(
                Failed,
                "{} is a link that an app may have made, so it is not followed; name the real path",
                link.display()
            ),
            None => Ok(is_exposed(&self.end)),
        }
    }
}

pub fn open(path: &Path, flags: OFlags, mode: u32) -> Result<File> {
    let (route, flags, mode) = (Route::to(path)?, flags | OFlags::CLOEXEC | OFlags::NOCTTY, Mode::from_raw_mode(mode));
    let failed = |cause: rustix::io::Errno| {
        ErrorKind::Failed.error(format!("cannot open {}: {}", path.display(), std::io::Error::from(cause)))
    };
    // A link outlasts the session that planted it, and writing through one destroys a file.
    if flags.contains(OFlags::CREATE) && path.is_symlink() && !path.starts_with("/dev") && !path.starts_with("/proc") {
        return Err(refusal(path));
    }
    if !route.check([].iter())? {
        return rustix::fs::open(path, flags, mode).map(File::from).map_err(failed);
    }
    // An app could swap in a link or a FIFO since the check.
    let file = File::from(
        rustix::fs::openat2(CWD, &route.end, flags | OFlags::NONBLOCK, mode, ResolveFlags::NO_SYMLINKS)
            .map_err(failed)?,
    );
    if !file.metadata().is_ok_and(|found| found.is_file() || found.is_dir()) {
        bail!(
            Failed,
            "{} is not a plain file, and it is in a folder that apps can write; name another",
            path.display()
        );
    }
    Ok(file)
}

pub fn refusal(link: &Path) -> Error {
    ErrorKind::Failed.error(format!(
        "{} is a link, and nothing is written through one; remove it, or name another file",
        link.display()
    ))
}
