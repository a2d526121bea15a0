//! What the human has pointed at. A note stays until an agent has acknowledged it.

use std::{fs, path::PathBuf};

use agentcomp_protocol::{Error, Rect, Result, bail, runtime, text::characters};
use rusqlite::{Row, TransactionBehavior, params};
use serde::Serialize;

use super::{Entry, Journal, audit, failure};

const LONGEST_NOTE: usize = 20_000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Note {
    pub id: i64,
    /// In milliseconds since the Unix epoch.
    pub time: i64,
    pub text: String,
    #[serde(rename = "box")]
    pub region: Rect,
    /// The controls and the terminal's text in that box, one on each line.
    pub under: String,
    /// A PNG.
    #[serde(skip)]
    pub picture: Vec<u8>,
}

/// Whether a session has notes. It is a file, so that a step can ask without touching the database.
pub struct Waiting(Option<PathBuf>);

impl Waiting {
    pub fn of(session: &str) -> Self {
        Self(super::folder().ok().map(|folder| folder.join("waiting").join(session)))
    }

    pub fn is_set(&self) -> bool {
        self.0.as_ref().is_some_and(|mark| mark.exists())
    }
}

impl Journal {
    fn mark(&self, session: &str) -> Result<PathBuf> {
        runtime::check_name(session, "session").map(|()| self.folder.join("waiting").join(session))
    }

    /// Returns its id once it is on disk.
    pub fn add_note(&mut self, session: &str, Note { text, region, under, picture, .. }: &Note) -> Result<i64> {
        let (mark, length) = (self.mark(session)?, text.chars().count());
        if text.trim().is_empty() || length > LONGEST_NOTE {
            bail!(Usage, "a note has 1 to {LONGEST_NOTE} characters, and not {}", text.trim().chars().count());
        }
        let change = self.database.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failure)?;
        let values =
            params![session, super::now(), text, region.x, region.y, region.width, region.height, under, picture];
        change.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).map_err(failure)?;
        let id = change.last_insert_rowid();
        audit::insert(
            &change,
            &Entry::new(session, "human", "note", &format!("left note {id} ({})", characters(length))),
        )
        .map_err(failure)?;
        // Before the commit, so that no note is ever without it.
        fs::write(mark, "").map_err(Error::cannot("save the note, maybe since the disk is full"))?;
        change.commit().map(|()| id).map_err(failure)
    }

    /// The oldest ones.
    pub fn notes(&self, session: &str, limit: u32) -> Result<Vec<Note>> {
        let note = |row: &Row| {
            let region = Rect::new(row.get("x")?, row.get("y")?, row.get("width")?, row.get("height")?);
            Ok(Note {
                id: row.get("id")?,
                time: row.get("time")?,
                text: row.get("text")?,
                region,
                under: row.get("under")?,
                picture: row.get("picture")?,
            })
        };
        let mut query =
            self.database.prepare("SELECT * FROM notes WHERE session = ? ORDER BY id LIMIT ?").map_err(failure)?;
        query.query_map(params![session, limit], note).and_then(Iterator::collect).map_err(failure)
    }

    /// How many each session has.
    pub fn note_counts(&self) -> Result<Vec<(String, u32)>> {
        let mut query =
            self.database.prepare("SELECT session, count(*) FROM notes GROUP BY session").map_err(failure)?;
        query.query_map([], |row| row.try_into()).and_then(Iterator::collect).map_err(failure)
    }

    /// Deletes these notes of a session, and returns how many others it has.
    pub fn acknowledge(&mut self, session: &str, ids: &[i64]) -> Result<u32> {
        let mark = self.mark(session)?;
        let mut work = || {
            let change = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for id in ids {
                if change.execute("DELETE FROM notes WHERE session = ? AND id = ?", params![session, id])? > 0 {
                    audit::insert(&change, &Entry::new(session, "agent", "note", &format!("acknowledged note {id}")))?;
                }
            }
            change.commit()?;
            // The mark goes only after them, and while nobody can add one.
            let lock = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let left = lock.query_row("SELECT count(*) FROM notes WHERE session = ?", [session], |row| row.get(0))?;
            let _ = (left == 0).then(|| fs::remove_file(&mark));
            Ok(left)
        };
        work().map_err(failure)
    }
}
