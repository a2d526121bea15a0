//! The apps' home. It is on disk from the start, so that a crash loses no document.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::{Error, Lease, Result, cannot};

/// Between a session's name and its start time in a folder's name. No name holds it.
const SEPARATOR: char = '@';

/// Our folder for what outlasts a session.
pub fn state_folder() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    match chosen.or_else(|| Some(env::home_dir()?.join(".local/state"))) {
        Some(state) => Ok(state.join("agentcomp")),
        None => Err(Error::Policy("there is no home folder to keep documents in; set XDG_STATE_HOME".into())),
    }
}

pub struct Home(Lease);

impl Home {
    /// A new, empty home for the session with this name.
    pub fn create(session: &str) -> Result<Self> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
        let path = state_folder()?.join("homes").join(format!("{session}{SEPARATOR}{time}"));
        let what = format!("make a home in {} (set XDG_STATE_HOME to a folder of your own)", path.display());
        Lease::claim(&path)
            .and_then(|lease| lease.ok_or(std::io::ErrorKind::AlreadyExists.into()))
            .map(Self)
            .map_err(cannot(what))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Deletes the hidden folders, where settings and caches are. If a file is left, the home
    /// moves among the kept documents, and its new path is returned. No app may still be running.
    pub fn retire(self) -> Result<Option<PathBuf>> {
        let home = self.path();
        let failed = || cannot(format!("tidy {}, where the apps' documents still are", home.display()));
        allow_access(home);
        for entry in fs::read_dir(home).map_err(failed())?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_type().is_ok_and(|t| t.is_dir()) {
                // Whatever cannot be deleted is kept, which is the safe side.
                let _ = remove_tree(&entry.path());
            }
        }
        if !holds_files(home) {
            return fs::remove_dir_all(home).map(|()| None).map_err(failed());
        }
        let documents = state_folder()?.join("documents");
        let kept = documents.join(home.file_name().unwrap_or_default());
        fs::create_dir_all(documents).and_then(|()| fs::rename(home, &kept)).map_err(failed())?;
        Ok(Some(kept))
    }
}

/// Retires the homes of sessions that died without doing so.
pub fn rescue() -> Result<()> {
    let abandoned = children(&state_folder()?.join("homes")).filter_map(|path| Lease::abandoned(&path));
    abandoned.map(Home).try_for_each(|home| home.retire().map(drop))
}

/// The newest folder of documents that a session with this name left.
pub fn last_kept(session: &str) -> Option<PathBuf> {
    let start = format!("{session}{SEPARATOR}");
    let is_its = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start));
    children(&state_folder().ok()?.join("documents")).filter(is_its).max()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn allow_access(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
}

/// Also removes folders that were made read-only, as Go's module cache is. It follows no link.
fn remove_tree(root: &Path) -> std::io::Result<()> {
    fs::remove_dir_all(root).or_else(|_| {
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            allow_access(&folder);
            folders.extend(children(&folder).filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir())));
        }
        fs::remove_dir_all(root)
    })
}

/// Whether there is anything but empty folders. What cannot be read counts as something.
fn holds_files(root: &Path) -> bool {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let Ok(entries) = fs::read_dir(folder) else { return true };
        for entry in entries {
            match entry {
                Ok(entry) if entry.file_type().is_ok_and(|kind| kind.is_dir()) => folders.push(entry.path()),
                _ => return true,
            }
        }
    }
    false
}
