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

/// What outlasts sessions, each a folder of folders in [`state_folder`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Documents,
    Profiles,
}

impl Store {
    pub fn folder(self) -> Result<PathBuf> {
        Ok(state_folder()?.join(if self == Self::Documents { "documents" } else { "profiles" }))
    }

    /// Its folders, in order of name.
    pub fn list(self) -> Result<Vec<PathBuf>> {
        let mut folders: Vec<_> = children(&self.folder()?).filter(|path| path.is_dir()).collect();
        folders.sort();
        Ok(folders)
    }
}

/// Deletes one of the folders that a store lists, unless a session is using it.
pub fn delete(folder: &Path) -> Result<()> {
    allow_access(folder);
    let lease = Lease::abandoned(folder).ok_or_else(|| in_use(folder))?;
    let _ = fs::remove_file(unreported_mark(folder));
    remove_tree(lease.path()).map_err(cannot(format_args!("delete {}", folder.display())))
}

fn in_use(profile: &Path) -> Error {
    let name = profile.file_name().unwrap_or_default();
    Error::Busy(format!("the profile {name:?} is in use by another session; `list` shows which, so `stop` that first"))
}

pub struct Home {
    lease: Lease,
    /// Whether all of it lasts.
    is_profile: bool,
}

impl Home {
    /// The lasting home with this name, which is made if need be.
    pub fn profile(name: &str) -> Result<Self> {
        let path = Store::Profiles.folder()?.join(name);
        let lease = Lease::claim(&path).map_err(cannot(format_args!("open {}", path.display())))?;
        Ok(Self { lease: lease.ok_or_else(|| in_use(&path))?, is_profile: true })
    }

    /// A new, empty home for the session with this name.
    pub fn create(session: &str) -> Result<Self> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
        let path = state_folder()?.join("homes").join(format!("{session}{SEPARATOR}{time}"));
        let what = format!("make a home in {} (set XDG_STATE_HOME to a folder of your own)", path.display());
        Lease::claim(&path)
            .and_then(|lease| lease.ok_or(std::io::ErrorKind::AlreadyExists.into()))
            .map(|lease| Self { lease, is_profile: false })
            .map_err(cannot(what))
    }

    pub fn path(&self) -> &Path {
        self.lease.path()
    }

    /// Deletes the hidden folders, where settings and caches are. If a file is left, the home
    /// moves among the kept documents, and its new path is returned. No app may still be running.
    pub fn retire(self) -> Result<Option<PathBuf>> {
        if self.is_profile {
            return Ok(None);
        }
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
            return remove_tree(home).map(|()| None).map_err(failed());
        }
        let documents = Store::Documents.folder()?;
        let kept = documents.join(home.file_name().unwrap_or_default());
        fs::create_dir_all(documents).and_then(|()| fs::rename(home, &kept)).map_err(failed())?;
        Ok(Some(kept))
    }
}

/// Retires the homes of sessions that died without doing so.
pub fn rescue() -> Result<()> {
    let Ok(homes) = state_folder().map(|state| state.join("homes")) else { return Ok(()) };
    // One rescue at a time, so that whoever comes second finds the first one's result.
    let Ok(turn) = fs::File::open(state_folder()?) else { return Ok(()) };
    turn.lock().map_err(cannot("lock the state folder"))?;
    for lease in children(&homes).filter_map(|path| Lease::abandoned(&path)) {
        // A home that cannot be moved stays where it is, and must not keep other sessions from starting.
        if let Ok(Some(kept)) = (Home { lease, is_profile: false }).retire() {
            fs::write(unreported_mark(&kept), "").map_err(cannot("mark the kept documents"))?;
        }
    }
    Ok(())
}

/// An empty file beside documents that were rescued, until `stop` has said where they are.
fn unreported_mark(kept: &Path) -> PathBuf {
    kept.with_added_extension("unreported")
}

/// The newest folder of documents that a session with this name left.
pub fn last_kept(session: &str) -> Option<PathBuf> {
    let start = format!("{session}{SEPARATOR}");
    Store::Documents
        .list()
        .ok()?
        .into_iter()
        .rfind(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start)))
}

/// The same, but only once, and only if that session crashed.
pub fn take_unreported(session: &str) -> Option<PathBuf> {
    last_kept(session).filter(|kept| fs::remove_file(unreported_mark(kept)).is_ok())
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
