//! Who did what, and when. It never has typed text.

mod gaps;

use std::{
    sync::{
        Arc,
        mpsc::{self, Sender},
    },
    thread::{self, JoinHandle},
};

use agentcomp_protocol::{Result, text::clipped};
use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::Serialize;

use super::{Journal, failure};

/// Older ones are deleted.
const MAX_ENTRIES: i64 = 100_000;
const LONGEST_DETAIL: usize = 400;
const BACKLOG: usize = 10_000;

#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// In milliseconds since the Unix epoch.
    pub time: i64,
    /// Empty for what holds for all sessions, as a pause does.
    pub session: String,
    /// `agent`, `human`, `app` or `agentcomp`.
    pub actor: String,
    pub kind: String,
    pub detail: String,
}

impl Entry {
    pub fn new(session: &str, actor: &str, kind: &str, detail: &str) -> Self {
        Self {
            time: super::now(),
            session: session.into(),
            actor: actor.into(),
            kind: kind.into(),
            detail: clipped(detail, LONGEST_DETAIL).into(),
        }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            time: row.get("time")?,
            session: row.get("session")?,
            actor: row.get("actor")?,
            kind: row.get("kind")?,
            detail: row.get("detail")?,
        })
    }
}

pub(crate) fn insert(
    database: &Connection,
    Entry { time, session, actor, kind, detail }: &Entry,
) -> rusqlite::Result<()> {
    database.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", params![session, time, actor, kind, detail])?;
    database.execute("DELETE FROM audit WHERE id <= ?", [database.last_insert_rowid() - MAX_ENTRIES]).map(drop)
}

impl Journal {
    /// They outlast a crash of ours, but the newest may not outlast the machine's.
    fn record(&mut self, entries: &[Entry]) -> Result<()> {
        self.database.pragma_update(None, "synchronous", "NORMAL").map_err(failure)?;
        let written = self.database.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|change| {
            let gaps = gaps::pending(&self.folder);
            gaps.iter().map(|(_, gap)| gap).chain(entries).try_for_each(|entry| insert(&change, entry))?;
            change.commit().map(|()| gaps.iter().for_each(|(mark, _)| drop(std::fs::remove_file(mark))))
        });
        written.and(self.database.pragma_update(None, "synchronous", "FULL")).map_err(failure)
    }

    /// The newest ones, oldest first.
    pub fn entries(&self, session: Option<&str>, limit: u32) -> Result<Vec<Entry>> {
        let mut entries = self.select("SELECT * FROM (SELECT * FROM audit WHERE ?1 IS NULL OR session IN (?1, '') ORDER BY id DESC LIMIT ?2) ORDER BY time, id", params![session, limit])?;
        let gaps = gaps::pending(&self.folder).into_iter().map(|(_, gap)| gap);
        entries.extend(gaps.filter(|gap| session.is_none_or(|session| [session, ""].contains(&&gap.session[..]))));
        Ok(entries)
    }

    /// For each name, how its last session ended, newest first.
    pub fn ends(&self, limit: u32) -> Result<Vec<Entry>> {
        self.select("SELECT *, max(id) AS last FROM audit WHERE kind IN ('end', 'crash') GROUP BY session ORDER BY last DESC LIMIT ?", params![limit])
    }

    fn select(&self, query: &str, values: &[&dyn rusqlite::ToSql]) -> Result<Vec<Entry>> {
        self.database
            .prepare(query)
            .and_then(|mut query| query.query_map(values, Entry::from_row)?.collect())
            .map_err(failure)
    }
}

/// Writes entries, opening the journal if need be. If that fails, the log will show a gap in their place.
pub fn record(journal: &mut Option<Journal>, entries: &[Entry]) -> Result<()> {
    let written = journal.take().map_or_else(Journal::open, Ok).and_then(|open| journal.insert(open).record(entries));
    written.inspect_err(|_| drop(super::folder().map(|folder| gaps::mark(&folder, entries))))
}

/// Records on a thread, so that nobody waits for the disk.
pub struct Scribe {
    /// A bounded channel would take the memory for its whole backlog at once. So each entry has a count of `waiting`.
    entries: Sender<(Entry, Arc<()>)>,
    waiting: Arc<()>,
    thread: JoinHandle<()>,
    /// How many did not fit the backlog.
    lost: u64,
}

impl Scribe {
    /// `complain` is told of the first error of each run of them.
    pub fn start(complain: impl Fn(&str) + Send + 'static) -> std::io::Result<Self> {
        let (entries, queue) = mpsc::channel();
        let work = move || {
            let (mut journal, mut was_failing) = (None, false);
            while let Ok(first) = queue.recv() {
                let batch: Vec<_> =
                    [first].into_iter().chain(queue.try_iter().take(BACKLOG)).map(|(entry, _)| entry).collect();
                let written = record(&mut journal, &batch);
                written
                    .as_ref()
                    .err()
                    .filter(|_| !was_failing)
                    .inspect(|error| complain(&format!("the audit log has a gap: {error}")));
                was_failing = written.is_err();
            }
        };
        Ok(Self { entries, waiting: Arc::default(), thread: thread::Builder::new().spawn(work)?, lost: 0 })
    }

    pub fn add(&mut self, entry: Entry) {
        let gap = || {
            Entry::new(&entry.session, "agentcomp", "gap", &format!("{} entries came too fast to be kept", self.lost))
        };
        if self.lost > 0 && self.send(gap()) {
            self.lost = 0;
        }
        self.lost += u64::from(!self.send(entry));
    }

    fn send(&self, entry: Entry) -> bool {
        Arc::strong_count(&self.waiting) <= BACKLOG && self.entries.send((entry, self.waiting.clone())).is_ok()
    }

    /// Returns once all is written.
    pub fn finish(self) {
        drop(self.entries);
        let _ = self.thread.join();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_entries_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::open_in(folder.path().into()).unwrap();
        journal
            .record(&Vec::from_iter(
                (0..MAX_ENTRIES + 5).map(|number| Entry::new("a", "agent", "step", &number.to_string())),
            ))
            .unwrap();
        let kept = journal.entries(None, u32::MAX).unwrap();
        assert_eq!((kept.len() as i64, &kept[0].detail[..]), (MAX_ENTRIES, "5"));
    }
}
