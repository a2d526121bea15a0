//! The apps' home. It is on disk from the start, so that a crash loses no document.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use crate::{
    Error, Lease, Result, cannot,
    folders::{allow_access, children, holds, is_hidden, remove},
    outside,
};

/// Between a session's name and its start time in a folder's name. No name holds it.
const SEPARATOR: char = '@';

/// What the name of a sandbox's root has after that of its home.
const ROOT_ENDING: &str = "root";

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
    remove(lease.path()).map_err(cannot(format_args!("delete {}", folder.display())))
}

fn in_use(profile: &Path) -> Error {
    let name = profile.file_name().unwrap_or_default();
    Error::Busy(format!("the profile {name:?} is in use by another session; `list` shows which, so `stop` that first"))
}

/// The folders on disk that a session's apps write in.
pub struct Home {
    lease: Lease,
    /// Whether all of it lasts.
    is_profile: bool,
    /// The sandbox's `/`.
    root: Lease,
}

impl Home {
    /// A new, empty home for the session with this name, or else the lasting one of a profile, which is made if need be.
    pub fn create(session: &str, profile: Option<&str>) -> Result<Self> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
        let path = state_folder()?.join("homes").join(format!("{session}{SEPARATOR}{time}"));
        let fresh = |path: &Path| {
            let what = format!("make a home in {} (set XDG_STATE_HOME to a folder of your own)", path.display());
            Lease::claim(path)
                .and_then(|lease| lease.ok_or(std::io::ErrorKind::AlreadyExists.into()))
                .map_err(cannot(what))
        };
        let lease = match profile {
            Some(name) => {
                let path = Store::Profiles.folder()?.join(name);
                Lease::claim(&path)
                    .map_err(cannot(format_args!("open {}", path.display())))?
                    .ok_or_else(|| in_use(&path))?
            }
            None => fresh(&path)?,
        };
        Ok(Self { lease, is_profile: profile.is_some(), root: fresh(&path.with_added_extension(ROOT_ENDING))? })
    }

    pub fn path(&self) -> &Path {
        self.lease.path()
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Moves what the apps saved among the kept documents, and returns where, if they saved anything. No app may still be running.
    pub fn retire(self) -> Result<Option<PathBuf>> {
        if !self.is_profile {
            keep(self.path())?;
        }
        keep(self.root())
    }
}

/// Retires a home or a root. Both go into one folder of documents, the home first.
fn keep(folder: &Path) -> Result<Option<PathBuf>> {
    let is_root = folder.extension().is_some_and(|ending| ending == ROOT_ENDING);
    let kept = Store::Documents
        .folder()?
        .join(if is_root { folder.file_stem() } else { folder.file_name() }.unwrap_or_default());
    let moved = if is_root { outside::keep(folder, &kept) } else { keep_home(folder, &kept) };
    moved.map_err(cannot(format_args!("tidy {}, where the apps' documents still are", folder.display())))?;
    Ok(kept.exists().then_some(kept))
}

/// What is hidden at the top of a home is its apps' own: settings, caches, and histories with all that was typed.
fn keep_home(home: &Path, kept: &Path) -> std::io::Result<()> {
    allow_access(home);
    // Whatever cannot be deleted is kept, which is the safe side.
    children(home).filter(|path| is_hidden(path)).for_each(|path| drop(remove(&path)));
    if !holds(home, |_| true) {
        return remove(home);
    }
    fs::create_dir_all(kept.parent().unwrap_or(kept)).and_then(|()| fs::rename(home, kept))
}

/// Retires the homes of sessions that died without doing so.
pub fn rescue() -> Result<()> {
    let Ok(homes) = state_folder().map(|state| state.join("homes")) else { return Ok(()) };
    // One rescue at a time, so that whoever comes second finds the first one's result.
    let Ok(turn) = fs::File::open(state_folder()?) else { return Ok(()) };
    turn.lock().map_err(cannot("lock the state folder"))?;
    for lease in BTreeSet::from_iter(children(&homes)).iter().filter_map(|path| Lease::abandoned(path)) {
        // A root waits for its home, whose lease may outlast its own by a moment.
        if lease.path().extension().is_some_and(|ending| ending == ROOT_ENDING)
            && lease.path().with_extension("").exists()
        {
            continue;
        }
        // A home that cannot be moved stays where it is, and must not keep other sessions from starting.
        if let Ok(Some(kept)) = keep(lease.path()) {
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
