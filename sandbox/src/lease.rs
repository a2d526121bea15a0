//! A folder that belongs to one process at a time.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::{DirBuilderExt, MetadataExt},
    },
    path::{Path, PathBuf},
};

/// The kernel ends the lease when its holder dies, so a folder that can be leased is nobody's.
#[derive(Debug)]
pub struct Lease {
    path: PathBuf,
    folder: File,
}

impl Lease {
    /// Leases the folder, making it if need be. `None` means that another process has it.
    pub fn claim(path: &Path) -> io::Result<Option<Self>> {
        Self::take(path, true)
    }

    /// Leases a folder that its holder left behind.
    pub fn abandoned(path: &Path) -> Option<Self> {
        Self::take(path, false).ok().flatten()
    }

    fn take(path: &Path, create: bool) -> io::Result<Option<Self>> {
        let parent = path.parent().unwrap_or(path);
        let mut private = DirBuilder::new();
        private.recursive(true).mode(0o700);
        if create {
            private.create(parent)?;
        }
        // Held for a moment, so that a folder is never seen between being made and being leased.
        let turn = File::open(parent)?;
        turn.lock()?;
        loop {
            if create {
                private.create(path)?;
            }
            let folder = match File::open(path) {
                Err(cause) if create && cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Ok(()) => {}
            }
            // Its last holder may have removed or moved it just before letting go.
            let inode = folder.metadata()?.ino();
            if path.metadata().is_ok_and(|found| found.ino() == inode) {
                return Ok(Some(Self { path: path.canonicalize()?, folder }));
            }
        }
    }

    /// The folder's path, with no links in it.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl AsFd for Lease {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.folder.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_one_holder_at_a_time() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("a/b");
        assert!(Lease::abandoned(&path).is_none());
        let first = Lease::claim(&path).unwrap().unwrap();
        assert!(Lease::claim(&path).unwrap().is_none());
        assert!(Lease::abandoned(&path).is_none());
        drop(first);
        assert!(Lease::abandoned(&path).is_some());
    }
}
