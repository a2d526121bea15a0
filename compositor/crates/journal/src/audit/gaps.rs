//! Entries that could not be written, as on a full disk.
//!
//! Their count is kept in the name of an empty file, which takes no block, until the log can say so itself.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::Entry;

const START: &str = "gap@";

/// Each mark's file, session, count and time.
fn marks(folder: &Path) -> impl Iterator<Item = (PathBuf, String, usize, i64)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|file| {
        let name = file.file_name().into_string().ok()?;
        let [session, count, time] = Vec::from_iter(name.strip_prefix(START)?.split('@'))[..] else { return None };
        Some((file.path(), session.into(), count.parse().ok()?, time.parse().ok()?))
    })
}

pub fn mark(folder: &Path, lost: &[Entry]) {
    for run in lost.chunk_by(|a, b| a.session == b.session) {
        let file = |count, time| folder.join(format!("{START}{}@{count}@{time}", run[0].session));
        let _ = match marks(folder).find(|mark| mark.1 == run[0].session) {
            Some((old, _, count, time)) => fs::rename(old, file(count.saturating_add(run.len()), time)),
            None => fs::create_dir_all(folder).and_then(|()| File::create(file(run.len(), run[0].time))).map(drop),
        };
    }
}

/// The entry for each gap, with the file to remove once that is written.
pub fn pending(folder: &Path) -> Vec<(PathBuf, Entry)> {
    let entry = |(file, session, count, time): (_, String, _, _)| {
        let detail = format!("{count} entries could not be written; the disk may have been full");
        (file, Entry { time, ..Entry::new(&session, "agentcomp", "gap", &detail) })
    };
    marks(folder).map(entry).collect()
}
