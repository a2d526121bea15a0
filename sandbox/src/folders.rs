//! Looking through and removing folders that apps have filled.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub fn allow_access(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
}

/// Also removes folders that were made read-only, as Go's module cache is. It follows no link.
pub fn remove(path: &Path) -> std::io::Result<()> {
    let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let mut folders = Vec::from_iter(Some(path.to_owned()).filter(is_folder));
    if folders.is_empty() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        while let Some(folder) = folders.pop() {
            allow_access(&folder);
            folders.extend(children(&folder).filter(is_folder));
        }
        fs::remove_dir_all(path)
    })
}

/// Whether a path is or holds a file that `counts`. What cannot be read counts too.
pub fn holds(path: &Path, counts: fn(&fs::Metadata) -> bool) -> bool {
    let mut unseen = vec![path.to_owned()];
    while let Some(path) = unseen.pop() {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => match fs::read_dir(path) {
                Ok(entries) => unseen.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => return true,
            },
            Ok(found) if !counts(&found) => {}
            _ => return true,
        }
    }
    false
}
