//! What apps have saved outside their home and the shares, as in `/tmp`.
//!
//! The sandbox's `/` is a folder on disk. It also holds our mount points, and the temporary files of the few
//! programs that ignore `TMPDIR`.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use crate::{
    folders::{allow_access, children, holds, is_hidden, remove},
    init::COPY_MODE,
};

/// How the names of Java's own folders in `/tmp` begin.
const JAVAS: &str = "hsperfdata_";

/// A mount point is empty.
fn is_document(found: &Metadata) -> bool {
    found.is_file() && found.len() > 0 && found.mode() & 0o7777 != COPY_MODE
}

/// Moves the documents in a sandbox's root into a folder, which is made if there are any, and deletes the rest.
pub fn keep(root: &Path, kept: &Path) -> io::Result<()> {
    allow_access(root);
    let tmp = root.join("tmp");
    if tmp.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        allow_access(&tmp);
        let is_javas =
            |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(JAVAS.as_bytes()));
        // Whatever cannot be deleted is kept, which is the safe side.
        children(&tmp)
            .filter(|path| is_hidden(path) || is_javas(path) || !holds(path, is_document))
            .for_each(|path| drop(remove(&path)));
    }
    for path in children(root).filter(|path| !is_hidden(path) && holds(path, is_document)) {
        // The home may have had something of the same name.
        let first = kept.join(path.file_name().unwrap_or_default());
        let mut names =
            [first.clone()].into_iter().chain((1..).map(|number| first.with_added_extension(number.to_string())));
        fs::create_dir_all(kept)?;
        if path.is_dir() {
            allow_access(&path);
        }
        fs::rename(&path, names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default())?;
    }
    remove(root)
}
