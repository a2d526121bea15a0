//! When apps could write each folder that has been shared. A link that dates from then may be an app's.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use crate::{Result, cannot, home::state_folder};

/// Of more spans than this, the oldest are joined.
const MAX_SPANS: usize = 256;

/// The end of a span whose session has not ended.
const OPEN: u64 = u64::MAX;

/// One session's time with a folder, in seconds since the Unix epoch. It is kept as the name of an empty file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    from: u64,
    until: u64,
    pid: u64,
}

impl Span {
    fn file(self, record: &Path) -> PathBuf {
        record.join(format!("{}-{}-{}", self.from, self.until, self.pid))
    }

    /// Another session may have done the same just now.
    fn replace(self, record: &Path, new: Self) {
        let _ = fs::rename(self.file(record), new.file(record));
    }
}

fn record_of(share: &Path) -> Result<PathBuf> {
    Ok(state_folder()?.join("shared").join(format!("{:08x}", crc32fast::hash(share.as_os_str().as_encoded_bytes()))))
}

fn spans(record: &Path) -> BTreeSet<Span> {
    let parse = |file: fs::DirEntry| {
        let numbers = Vec::from_iter(file.file_name().to_str()?.split('-').map_while(|part| part.parse().ok()));
        let [from, until, pid] = numbers[..] else { return None };
        Some(Span { from, until, pid })
    };
    fs::read_dir(record).into_iter().flatten().flatten().filter_map(parse).collect()
}

/// Notes that a session with these writable shares begins or has ended.
pub fn note(shares: &BTreeSet<PathBuf>, has_ended: bool) -> Result<()> {
    for share in shares {
        let record = record_of(share)?;
        update(&record, has_ended).map_err(cannot(format_args!("write in {}", record.display())))?;
    }
    Ok(())
}

fn update(record: &Path, has_ended: bool) -> io::Result<()> {
    let (now, pid) = (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(), std::process::id().into());
    let (open, closed): (Vec<_>, Vec<_>) = spans(record).into_iter().partition(|span| span.until == OPEN);
    // A session that crashed could not close its own.
    for span in open.into_iter().filter(|span| span.pid == pid || !Path::new(&format!("/proc/{}", span.pid)).exists()) {
        span.replace(record, Span { until: now, ..span });
    }
    if let [oldest, next, ..] = closed[..]
        && closed.len() > MAX_SPANS
    {
        oldest.replace(record, Span { until: oldest.until.max(next.until), ..oldest });
        let _ = fs::remove_file(next.file(record));
    }
    if !has_ended {
        fs::create_dir_all(record)?;
        // The clock of file times may be a tick behind.
        File::create(Span { from: now.saturating_sub(1), until: OPEN, pid }.file(record))?;
    }
    Ok(())
}

/// Whether a link was made or moved while apps could write where it is.
pub fn may_be_planted(link: &Path) -> bool {
    let made = link.symlink_metadata().map_or(0, |found| found.ctime().unsigned_abs());
    let records = link.ancestors().filter_map(|folder| record_of(folder).ok());
    records.flat_map(|record| spans(&record)).any(|span| (span.from..=span.until).contains(&made))
}
