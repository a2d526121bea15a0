//! The host's side of a copy out of a session. The archive is an app's word, so all of it is put at or below the
//! destination, whatever it says.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, PipeReader, Read, Write},
    path::{Component, Path, PathBuf},
};

use agentcomp_front::{links, replace::replace};
use agentcomp_protocol::{Error, ErrorKind, Result, bail};
use agentcomp_sandbox::{autorun, shares};
use rustix::fs::{Mode, OFlags, mkdirat, openat};

#[derive(Default)]
pub struct Tally {
    pub files: u64,
    pub bytes: u64,
    /// Links and special files.
    pub skipped: Vec<String>,
    /// What would have run as the user.
    pub withheld: Vec<String>,
}

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const MAX_LISTED: usize = 100;

/// Where a copy goes, and what within that it must not write. What the user has named is their own choice.
struct Destination {
    /// With no links in it.
    path: PathBuf,
    parent: File,
    runs: BTreeSet<PathBuf>,
    is_home: bool,
}

impl Destination {
    fn new(to: &Path) -> Result<Self> {
        let route = links::Route::to(to)?;
        route.check([].iter())?;
        let Some(parent) = route.end.parent() else { bail!(Usage, "name a file or a folder to copy to") };
        // The folder itself may be one that runs, such as a repository's hooks.
        let searched = [&route.end, parent].into_iter().filter(|_| route.end.is_dir());
        let runs = searched.flat_map(autorun::within).collect();
        let parent = links::open(parent, OFlags::RDONLY | OFlags::DIRECTORY, 0)?;
        let is_home = std::env::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .is_some_and(|home| home.starts_with(&route.end));
        Ok(Self { path: route.end, parent, runs, is_home })
    }

    fn would_run(&self, below: &Path) -> bool {
        let path = self.path.join(below);
        !below.as_os_str().is_empty()
            && (autorun::covers(below)
                || path.ancestors().any(|outer| self.runs.contains(outer))
                || (self.is_home && shares::runs_from(&path).is_some()))
    }

    /// Opens a folder of the copy, making each level if need be.
    fn descend(&self, path: &Path, mode: u32) -> io::Result<File> {
        path.iter().try_fold(self.parent.try_clone()?, |folder, name| {
            let _ = mkdirat(&folder, name, Mode::from_raw_mode(mode | 0o700));
            Ok(openat(&folder, name, FOLDER, Mode::empty())?.into())
        })
    }
}

pub fn unpack(pipe: PipeReader, to: &Path) -> Result<Tally> {
    // Such as a device, a FIFO or `/dev/stdout`.
    let is_special = to.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) || to.starts_with("/dev/fd");
    let destination = (!is_special).then(|| Destination::new(to)).transpose()?;
    let (mut archive, mut tally) = (tar::Archive::new(pipe), Tally::default());
    for entry in archive.entries().map_err(Error::cannot("copy"))? {
        let mut entry = entry.map_err(Error::cannot("read from the pipe"))?;
        let path = entry.path().map_err(Error::cannot("copy"))?.into_owned();
        let below: PathBuf = path.components().skip(1).collect();
        if below.components().any(|part| !matches!(part, Component::Normal(_))) {
            bail!(Failed, "the session named a file outside the copy, {path:?}");
        }
        let (kind, size, mode) =
            (entry.header().entry_type(), entry.size(), entry.header().mode().unwrap_or(0) & 0o777);
        let mut pour = |file: &mut dyn Write| match io::copy(&mut entry, file)? == size {
            true => Ok(()),
            false => Err(io::Error::from(io::ErrorKind::BrokenPipe)),
        };
        let list = |names: &mut Vec<String>| {
            let is_new = names.len() < MAX_LISTED && names.last().is_none_or(|last| !path.starts_with(last));
            names.extend(is_new.then(|| path.components().collect::<PathBuf>().to_string_lossy().into()));
        };
        let written = match &destination {
            _ if !kind.is_file() && !kind.is_dir() => {
                list(&mut tally.skipped);
                continue;
            }
            None if kind.is_dir() => bail!(Usage, "{} is no folder, so a folder cannot be copied to it", to.display()),
            None => pour(&mut links::open(to, OFlags::WRONLY, 0)?),
            Some(destination) if destination.would_run(&below) => {
                list(&mut tally.withheld);
                continue;
            }
            Some(destination) => {
                let place = Path::new(destination.path.file_name().unwrap_or_default()).join(&below);
                match (kind.is_dir(), place.parent(), place.file_name()) {
                    (false, Some(folder), Some(name)) => destination
                        .descend(folder, 0o777)
                        .and_then(|folder| replace(&folder, name, mode, |draft| pour(draft))),
                    _ => destination.descend(&place, mode).map(drop),
                }
            }
        };
        written.map_err(|cause| {
            let place: PathBuf = to.join(&below).components().collect();
            ErrorKind::Failed.error(format!("cannot write {}: {cause}; no link is followed there", place.display()))
        })?;
        if kind.is_file() {
            (tally.files, tally.bytes) = (tally.files + 1, tally.bytes + size);
        }
    }
    // The padding after the last entry.
    let _ = io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink());
    Ok(tally)
}
